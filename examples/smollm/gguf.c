#define _POSIX_C_SOURCE 200809L

#include "gguf.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fail.h"

enum { U8, I8, U16, I16, U32, I32, F32, BOOL, STRING, ARRAY, U64, I64, F64, VALUE_TYPES };
enum { DEFAULT_ALIGNMENT = 32, LEAST_RECORD_BYTES = 13 };

static const size_t scalar_bytes[VALUE_TYPES] = {
    [U8] = 1,  [I8] = 1,   [U16] = 2, [I16] = 2, [U32] = 4, [I32] = 4,
    [F32] = 4, [BOOL] = 1, [U64] = 8, [I64] = 8, [F64] = 8,
};

typedef struct {
  const Gguf *file;
  size_t place;
} Reader;

static void require_room(const Reader *reader, uint64_t count, size_t size) {
  const Gguf *file = reader->file;
  if (reader->place > file->size || count > (file->size - reader->place) / size) {
    fail("%s: the file is truncated; download it again", file->path);
  }
}

static const char *advance(Reader *reader, uint64_t count, size_t size) {
  require_room(reader, count, size);
  const char *start = reader->file->bytes + reader->place;
  reader->place += count * size;
  return start;
}

static uint64_t read_unsigned(Reader *reader, size_t bytes) {
  uint64_t value = 0;
  memcpy(&value, advance(reader, 1, bytes), bytes);
  return value;
}

static GgufString read_string(Reader *reader) {
  const uint64_t length = read_unsigned(reader, 8);
  return (GgufString){advance(reader, length, 1), length < INT_MAX ? (int)length : INT_MAX};
}

static GgufEntry read_entry(Reader *reader) {
  GgufEntry entry = {.key = read_string(reader)};
  entry.type = (uint32_t)read_unsigned(reader, 4);
  entry.place = reader->place;
  const uint64_t type = entry.type == ARRAY ? read_unsigned(reader, 4) : entry.type;
  const uint64_t count = entry.type == ARRAY ? read_unsigned(reader, 8) : 1;
  if (type == STRING) {
    for (uint64_t i = 0; i < count; i++) {
      read_string(reader);
    }
  } else if (type < VALUE_TYPES && scalar_bytes[type] > 0) {
    advance(reader, count, scalar_bytes[type]);
  } else {
    fail("%s: %.*s has a value of unsupported type %" PRIu64, reader->file->path, entry.key.length,
         entry.key.text, type);
  }
  return entry;
}

static GgufTensor read_tensor(Reader *reader) {
  GgufTensor tensor = {.name = read_string(reader), .shape = {1, 1, 1, 1}};
  const uint64_t rank = read_unsigned(reader, 4);
  if (rank > 4) {
    fail("%s: %.*s has over 4 dimensions", reader->file->path, tensor.name.length,
         tensor.name.text);
  }
  for (uint64_t i = 0; i < rank; i++) {
    tensor.shape[i] = read_unsigned(reader, 8);
  }
  tensor.type = (uint32_t)read_unsigned(reader, 4);
  tensor.offset = read_unsigned(reader, 8);
  return tensor;
}

static Gguf map_file(const char *path) {
  struct stat status;
  const int descriptor = open(path, O_RDONLY);
  if (descriptor < 0 || fstat(descriptor, &status) != 0) {
    fail("%s: %s", path, strerror(errno));
  }
  if (!S_ISREG(status.st_mode) || status.st_size == 0) {
    fail("%s: not a GGUF file", path);
  }
  const size_t size = (size_t)status.st_size;
  char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (bytes == MAP_FAILED) {
    fail("%s: %s", path, strerror(errno));
  }
  close(descriptor);
  return (Gguf){.path = path, .bytes = bytes, .size = size};
}

static bool starts_with(const Gguf *file, const char *text) {
  return file->size >= strlen(text) && memcmp(file->bytes, text, strlen(text)) == 0;
}

static void read_signature(Reader *reader) {
  const Gguf *file = reader->file;
  if (starts_with(file, "version https://git-lfs")) {
    fail("%s: a Git LFS pointer, not the model; run `git lfs pull`", file->path);
  }
  if (!starts_with(file, "GGUF")) {
    fail("%s: not a GGUF file", file->path);
  }
  advance(reader, 4, 1);
  const uint64_t version = read_unsigned(reader, 4);
  if (version != 2 && version != 3) {
    fail("%s: GGUF version %" PRIu64 " is unsupported; it must be 2 or 3, and little-endian",
         file->path, version);
  }
}

static size_t aligned(const Gguf *file, uint64_t place) {
  const char *key = "general.alignment";
  const uint64_t alignment = gguf_has(file, key) ? gguf_integer(file, key) : DEFAULT_ALIGNMENT;
  if (alignment == 0 || alignment % 8 != 0 || alignment > UINT32_MAX) {
    fail("%s: %s is %" PRIu64 "; it must be a multiple of 8", file->path, key, alignment);
  }
  return (place + alignment - 1) / alignment * alignment;
}

Gguf gguf_open(const char *path) {
  Gguf file = map_file(path);
  Reader reader = {&file, 0};
  read_signature(&reader);
  file.tensor_count = read_unsigned(&reader, 8);
  file.entry_count = read_unsigned(&reader, 8);
  require_room(&reader, file.tensor_count, LEAST_RECORD_BYTES);
  require_room(&reader, file.entry_count, LEAST_RECORD_BYTES);
  file.entries = allocate(file.entry_count, sizeof *file.entries);
  for (size_t i = 0; i < file.entry_count; i++) {
    file.entries[i] = read_entry(&reader);
  }
  file.tensors = allocate(file.tensor_count, sizeof *file.tensors);
  for (size_t i = 0; i < file.tensor_count; i++) {
    file.tensors[i] = read_tensor(&reader);
  }
  file.data_start = aligned(&file, reader.place);
  return file;
}

void gguf_close(Gguf *file) {
  munmap(file->bytes, file->size);
  free(file->entries);
  free(file->tensors);
}

bool gguf_starts_with(GgufString string, const char *text) {
  return (size_t)string.length >= strlen(text) && memcmp(string.text, text, strlen(text)) == 0;
}

bool gguf_equals(GgufString string, const char *text) {
  return (size_t)string.length == strlen(text) && gguf_starts_with(string, text);
}

static GgufEntry *find_entry(const Gguf *file, const char *key) {
  for (size_t i = 0; i < file->entry_count; i++) {
    if (gguf_equals(file->entries[i].key, key)) {
      return &file->entries[i];
    }
  }
  return NULL;
}

bool gguf_has(const Gguf *file, const char *key) { return find_entry(file, key) != NULL; }

void gguf_ignore(const Gguf *file, const char *key) {
  GgufEntry *entry = find_entry(file, key);
  if (entry) {
    entry->is_taken = true;
  }
}

// `types` has a bit for each that will do.
static const GgufEntry *require_entry(const Gguf *file, const char *key, unsigned types) {
  GgufEntry *entry = find_entry(file, key);
  if (!entry || !(types >> entry->type & 1)) {
    fail("%s: %s %s", file->path, key, entry ? "has the wrong type" : "is missing");
  }
  entry->is_taken = true;
  return entry;
}

uint64_t gguf_integer(const Gguf *file, const char *key) {
  const GgufEntry *entry = require_entry(file, key, 1U << U32 | 1U << I32 | 1U << U64 | 1U << I64);
  return read_unsigned(&(Reader){file, entry->place}, scalar_bytes[entry->type]);
}

bool gguf_bool(const Gguf *file, const char *key) {
  return file->bytes[require_entry(file, key, 1U << BOOL)->place] != 0;
}

float gguf_float(const Gguf *file, const char *key) {
  float value = 0;
  memcpy(&value, file->bytes + require_entry(file, key, 1U << F32)->place, sizeof value);
  return value;
}

GgufString gguf_string(const Gguf *file, const char *key) {
  return read_string(&(Reader){file, require_entry(file, key, 1U << STRING)->place});
}

GgufTensor *gguf_tensor(const Gguf *file, const char *name) {
  for (size_t i = 0; i < file->tensor_count; i++) {
    if (gguf_equals(file->tensors[i].name, name)) {
      return &file->tensors[i];
    }
  }
  return NULL;
}

const void *gguf_take(const Gguf *file, GgufTensor *tensor, size_t bytes) {
  Reader reader = {file, file->data_start};
  advance(&reader, tensor->offset, 1);
  if (aligned(file, reader.place) != reader.place) {
    fail("%s: %.*s is not aligned", file->path, tensor->name.length, tensor->name.text);
  }
  tensor->is_taken = true;
  return advance(&reader, bytes, 1);
}
