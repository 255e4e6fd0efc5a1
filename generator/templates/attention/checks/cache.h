// A cache as the manual describes it, written without the kernels' own header.

#ifndef ATTENTION_CACHE_H
#define ATTENTION_CACHE_H

#include "kernel.h"

#if ELEMENT_BITS == 16
#define cache_size rvvk_f16_kv_cache_size
#define cache_init rvvk_f16_kv_cache_init
#else
#define cache_size rvvk_f32_kv_cache_size
#define cache_init rvvk_f32_kv_cache_init
#endif

enum { HEADER_BYTES = 64, BLOCK = 64 };

struct cache {
  size_t kv_heads, head_size, capacity, bytes;
  char *start;
};

// Every token starts as NaN.
static inline struct cache new_cache(size_t kv_heads, size_t head_size, size_t capacity) {
  const size_t bytes = cache_size(kv_heads, head_size, capacity);
  const size_t blocks = (capacity + BLOCK - 1) / BLOCK;
  if (bytes != HEADER_BYTES + (blocks * BLOCK * kv_heads * head_size * 2 * sizeof(element))) {
    fail("asks for %zu bytes for a cache of %zu tokens", bytes, capacity);
  }
  char *start = memset(guarded_aligned(bytes), 0xff, bytes);
  if (cache_init(kv_heads, head_size, capacity, start) != RVVK_OK) {
    fail("refuses to make a cache of %zu tokens", capacity);
  }
  return (struct cache){kv_heads, head_size, capacity, bytes, start};
}

static inline element *block_of(const struct cache *cache, size_t head, size_t token) {
  element *blocks = (element *)(cache->start + HEADER_BYTES);
  return blocks + (((token / BLOCK * cache->kv_heads) + head) * 2 * BLOCK * cache->head_size);
}

// Its elements lie BLOCK apart.
static inline element *key_of(const struct cache *cache, size_t head, size_t token) {
  return block_of(cache, head, token) + (token % BLOCK);
}

static inline element *value_row_of(const struct cache *cache, size_t head, size_t token) {
  return block_of(cache, head, token) + ((BLOCK + (token % BLOCK)) * cache->head_size);
}

#endif  // ATTENTION_CACHE_H
