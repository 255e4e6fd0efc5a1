// Buffers that notice an access outside them.

#include <stdalign.h>
#include <string.h>

#include "job.h"
#include "platform.h"

enum { CANARY_BYTES = 256, CANARY = 0xa5 };

static struct buffer {
  unsigned char *pages;
  size_t mapped;
  size_t offset;
  size_t bytes;
  bool is_scratch;
} buffers[MAX_BUFFERS];
static size_t buffer_count;
static bool guarding_starts;

static size_t canaries_in(size_t room) { return room < CANARY_BYTES ? room : CANARY_BYTES; }

static void *allocate(size_t bytes, size_t alignment) {
  const size_t page = platform_page_size();
  const size_t mapped = (bytes + CANARY_BYTES + page - 1) / page * page;
  unsigned char *pages = buffer_count < MAX_BUFFERS ? platform_map(mapped) : NULL;
  if (!pages) {
    fail("the harness has no memory for a buffer of %zu bytes", bytes);
  }
  const size_t offset = guarding_starts ? 0 : (mapped - bytes) / alignment * alignment;
  buffers[buffer_count++] = (struct buffer){pages, mapped, offset, bytes, false};
  memset(pages + offset - canaries_in(offset), CANARY, canaries_in(offset));
  memset(pages + offset + bytes, CANARY, canaries_in(mapped - offset - bytes));
  return pages + offset;
}

void *guarded(size_t bytes) { return allocate(bytes, 1); }

void *guarded_aligned(size_t bytes) { return allocate(bytes, alignof(max_align_t)); }

void *guarded_scratch(size_t bytes) {
  void *scratch = guarded_aligned(bytes);
  buffers[buffer_count - 1].is_scratch = true;
  return scratch;
}

const unsigned char *buffer_at(size_t index, size_t *bytes) {
  if (index >= buffer_count) {
    return NULL;
  }
  *bytes = buffers[index].is_scratch ? 0 : buffers[index].bytes;
  return buffers[index].pages + buffers[index].offset;
}

void guard_starts(bool starts) { guarding_starts = starts; }

uintptr_t end_of_buffer(const void *start) {
  for (size_t i = 0; i < buffer_count; i++) {
    const uintptr_t first = (uintptr_t)(buffers[i].pages + buffers[i].offset);
    if ((uintptr_t)start - first < buffers[i].bytes) {
      return first + buffers[i].bytes;
    }
  }
  return (uintptr_t)start;
}

static bool intact(const unsigned char *canaries, size_t count) {
  static unsigned char whole[CANARY_BYTES];
  if (!whole[0]) {
    memset(whole, CANARY, sizeof whole);
  }
  return memcmp(canaries, whole, count) == 0;
}

void release_buffers(void) {
  while (buffer_count > 0) {
    const struct buffer *buffer = &buffers[--buffer_count];
    const unsigned char *start = buffer->pages + buffer->offset;
    const size_t before = canaries_in(buffer->offset);
    const size_t after = canaries_in(buffer->mapped - buffer->offset - buffer->bytes);
    if (!intact(start - before, before) || !intact(start + buffer->bytes, after)) {
      fail("wrote outside a buffer of %zu bytes", buffer->bytes);
    }
    platform_unmap(buffer->pages, buffer->mapped);
  }
}
