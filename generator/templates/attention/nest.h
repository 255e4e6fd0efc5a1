// Attention's loop nest, and the steps that a variant or the portable C supplies to it.

#ifndef RVVK_ATTENTION_NEST_H
#define RVVK_ATTENTION_NEST_H

#include "rvvk_kv_cache.h"

enum { RVVK_ATTENTION_TILE_ROWS = 8 };  // at most

// The indices along one side of part of the cache. Where they are tokens, each block lies `jump`
// elements beyond the place that would follow the one before.
typedef struct {
  size_t begin, end, jump;
} rvvk_attention_side;

// This header's helpers are macros, since GCC 14 will not inline plain functions into vector ones.
#define RVVK_JUMPS_BEFORE(side, index) ((index) / RVVK_KV_BLOCK * (side).jump)

// Where the evenly spaced indices from this one on end.
#define RVVK_END_OF_RUN(side, index) \
  ((side).jump ? RVVK_MIN(((index) | (RVVK_KV_BLOCK - 1)) + 1, (side).end) : (side).end)

// A few rows of floats times part of the cache: queries times keys, or weights times values. Each
// sum is taken in order, so its bits depend on neither the tile nor VLEN.
typedef struct {
  size_t rows;
  rvvk_attention_side depth, columns;  // neither is empty
  const float *const *a;
  const void *b;
  size_t b_stride;
  float *const *c;
  const float *factors;  // null, or what each row's sums are multiplied by at the end
  bool adds;             // the sums start from c, and otherwise from 0
  bool is_output;        // only with factors: no -0 is left, and the results are tested
} rvvk_attention_tile;

// A tile's scores for some tokens of one span. A row's scores start at the span's first token.
typedef struct {
  size_t rows, span;
  rvvk_range tokens;
  float *const *scores;
  const float *const *masks;  // each is null, or starts at token 0
  const rvvk_range *seen;     // it may end before it begins
  float *largest, *sums;
} rvvk_attention_scores;

// The nearest place to `token` among the tile's scores. A row's weights are 0 outside the places of
// the ends of what it sees.
#define RVVK_PLACE_OF(tile, token) \
  (RVVK_MIN(RVVK_MAX(token, (tile).tokens.begin), (tile).tokens.end) - (tile).span)

typedef struct {
  size_t element_size, tile_rows;
  // Returns false if an output is not finite.
  bool (*multiply)(const rvvk_attention_tile *tile);
  // Adds each row's mask to its scores. Where the mask is -inf, so is the result, whatever the
  // score. Then raises `largest` to the largest score, turns each into e^(score - largest), and
  // leaves their sum in `sums`.
  void (*weigh)(const rvvk_attention_scores *tile);
  void (*rescale)(size_t n, float *y, float factor);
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
