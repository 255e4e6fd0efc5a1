// Attention's loop nest, and the steps that a variant or the portable C supplies to it.

#ifndef RVVK_ATTENTION_NEST_H
#define RVVK_ATTENTION_NEST_H

#include "rvvk_kv_cache.h"

enum { RVVK_ATTENTION_TILE_ROWS = 8 };  // at most

// A few rows of floats times part of a block of the cache: queries times keys, or weights times
// values. Each sum is taken in order, so its bits depend on neither the tile nor VLEN.
typedef struct {
  size_t rows, depth, columns;
  const float *a[RVVK_ATTENTION_TILE_ROWS];
  const void *b;
  size_t b_stride;
  float *c[RVVK_ATTENTION_TILE_ROWS];
  bool adds;  // c += a b, and otherwise c = scale a b
  float scale;
} rvvk_attention_tile;

typedef struct {
  size_t element_size, tile_rows;
  void (*multiply)(const rvvk_attention_tile *tile);
  // Where the mask is -inf, so is the result, whatever the score.
  void (*add_mask)(size_t n, float *scores, const float *mask);
  // Raises *largest to the largest score, turns each into e^(score - *largest), and returns their
  // sum.
  float (*weigh)(size_t n, float *scores, float *largest);
  // Multiplies y, leaves no -0, and returns whether all of it is finite.
  bool (*rescale)(size_t n, float *y, float factor);
} rvvk_attention_steps;

// How many heads of queries read each head of the cache, by which a tile is chosen.
static inline size_t rvvk_attention_rows(const rvvk_attention *attention) {
  return attention && attention->kv_heads
             ? attention->queries * (attention->heads / attention->kv_heads)
             : 0;
}

RVVK_HIDDEN size_t rvvk_attention_scratch_bytes(const rvvk_attention *attention);

RVVK_HIDDEN rvvk_status rvvk_attend(const rvvk_attention_steps *steps,
                                    const rvvk_attention *attention, const float *q,
                                    size_t q_stride, const void *cache, float *y, size_t y_stride,
                                    const rvvk_work *work);

#endif  // RVVK_ATTENTION_NEST_H
