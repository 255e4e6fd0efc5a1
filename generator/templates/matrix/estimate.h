// Chooses among a kernel's micro-kernels by an estimate of the call. Tuning has fitted the costs.

#ifndef RVVK_ESTIMATE_H
#define RVVK_ESTIMATE_H

#include "rvvk_internal.h"

typedef struct {
  size_t rows, edge_rows;  // the edge tile serves if no more are left over
  size_t columns, lanes;   // in the tile, and in one register
  float per_tile, per_step, per_edge_step;
  float per_product, per_weight, per_activation, per_load;
} rvvk_tile_cost;

// The last strip takes a group of registers, whose size is a power of two.
RVVK_INLINE size_t rvvk_padded_columns(const rvvk_tile_cost *tile, size_t n) {
  const size_t left = n % tile->columns;
  size_t group = left > 0 ? tile->lanes : 0;
  while (group < left) {
    group *= 2;
  }
  return n - left + RVVK_MIN(group, tile->columns);
}

RVVK_INLINE float rvvk_estimate(const rvvk_tile_cost *tile, size_t m, size_t n, size_t k) {
  const size_t strips = (n + tile->columns - 1) / tile->columns;
  const size_t tiles = (m + tile->rows - 1) / tile->rows;
  const size_t edge = m % tile->rows - 1 < tile->edge_rows;
  const float column = (float)m * tile->per_product + (float)tiles * tile->per_load;
  const float down = (float)(tiles - edge) * tile->per_step + (float)edge * tile->per_edge_step;
  const float step = (float)strips * down + (float)n * tile->per_weight +
                     (float)m * tile->per_activation + (float)rvvk_padded_columns(tile, n) * column;
  return (float)(strips * tiles) * tile->per_tile + (float)k * step;
}

// The tiles are constants, so once this is unrolled it divides by none.
RVVK_INLINE size_t rvvk_cheapest(const rvvk_tile_cost *tiles, size_t count, size_t m, size_t n,
                                 size_t k) {
  size_t best = 0;
  float least = rvvk_estimate(tiles, m, n, k);
#pragma GCC unroll 8
  for (size_t i = 1; i < count; i++) {
    const float estimate = rvvk_estimate(tiles + i, m, n, k);
    if (estimate < least) {
      least = estimate;
      best = i;
    }
  }
  return best;
}

#endif  // RVVK_ESTIMATE_H
