// The layout of a cache of keys and values, which is the same on every target.
//
// After the header come blocks of 64 tokens. A block holds, head by head, the keys as
// [head_size][64] and then the values as [64][head_size]. So neither product needs a reduction, and
// no token's place depends on the capacity.

#ifndef RVVK_KV_CACHE_H
#define RVVK_KV_CACHE_H

#include "rvvk_extents.h"

enum { RVVK_KV_VERSION_1 = 0x31564b52 };  // "RKV1"
enum { RVVK_KV_HEADER_BYTES = 64, RVVK_KV_BLOCK = 64 };

typedef struct {
  uint32_t version, element_size;
  uint64_t kv_heads, head_size, capacity;
} rvvk_kv_header;

typedef struct {
  size_t element_size, kv_heads, head_size, capacity;
} rvvk_kv_shape;

static inline size_t rvvk_kv_size(size_t element_size, size_t kv_heads, size_t head_size,
                                  size_t capacity) {
  const size_t blocks = capacity / RVVK_KV_BLOCK + (capacity % RVVK_KV_BLOCK != 0);
  if (rvvk_too_many(kv_heads, head_size) || rvvk_too_many(blocks, RVVK_KV_BLOCK) ||
      rvvk_too_many(kv_heads * head_size, blocks * RVVK_KV_BLOCK)) {
    return 0;
  }
  return RVVK_KV_HEADER_BYTES + blocks * RVVK_KV_BLOCK * kv_heads * head_size * 2 * element_size;
}

static inline bool rvvk_kv_is_misplaced(const void *cache) {
  return !cache || (uintptr_t)cache % sizeof(float) != 0;
}

static inline rvvk_status rvvk_kv_read_shape(const void *cache, size_t element_size,
                                             rvvk_kv_shape *shape) {
  if (rvvk_kv_is_misplaced(cache)) {
    return RVVK_INVALID_ARGUMENT;
  }
  rvvk_kv_header header;
  memcpy(&header, cache, sizeof header);
  *shape = (rvvk_kv_shape){element_size, (size_t)header.kv_heads, (size_t)header.head_size,
                           (size_t)header.capacity};
  const bool is_ours = header.version == RVVK_KV_VERSION_1 && header.element_size == element_size;
  return is_ours && rvvk_kv_size(element_size, shape->kv_heads, shape->head_size, shape->capacity)
             ? RVVK_OK
             : RVVK_BAD_WEIGHTS;
}

// Where a token's key starts, in bytes. Its elements lie RVVK_KV_BLOCK apart.
static inline size_t rvvk_kv_key_offset(const rvvk_kv_shape *shape, size_t head, size_t token) {
  const size_t block = token / RVVK_KV_BLOCK * shape->kv_heads + head;
  return RVVK_KV_HEADER_BYTES +
         (2 * block * RVVK_KV_BLOCK * shape->head_size + token % RVVK_KV_BLOCK) *
             shape->element_size;
}

// Where a token's value starts, in bytes.
static inline size_t rvvk_kv_value_offset(const rvvk_kv_shape *shape, size_t head, size_t token) {
  const size_t block = token / RVVK_KV_BLOCK * shape->kv_heads + head;
  return RVVK_KV_HEADER_BYTES + ((2 * block + 1) * RVVK_KV_BLOCK + token % RVVK_KV_BLOCK) *
                                    shape->head_size * shape->element_size;
}

#endif  // RVVK_KV_CACHE_H
