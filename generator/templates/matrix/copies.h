// Copies of A, for rows that the caches would serve badly where they lie.
//
// A tile that goes by passes finds a pass of each of its rows side by side, and so reads one
// stream. Any other finds whole rows, staggered.

#ifndef RVVK_COPIES_H
#define RVVK_COPIES_H

#include "rvvk_tiles.h"

// Whether to copy so many rows that lie `stride` bytes apart, for so many columns.
RVVK_INLINE bool rvvk_should_copy(const rvvk_tiling *tiling, size_t rows, size_t stride,
                                  size_t columns) {
  enum { NEAR = 4 * RVVK_CACHE_LINE, WAY_BYTES = 8192, WAYS_FOR_A = 3, STREAMS = 7, REUSE = 4 };
  enum { BYTES_IN_L2 = 384 * 1024 };
  if (stride <= NEAR || tiling->copy == NULL) {
    return false;
  }
  const bool is_in_dram = rows * stride > BYTES_IN_L2;
  rows = RVVK_MIN(rows, tiling->rows);
  // Every so many rows fall in one set of L1, and evict each other at every step.
  for (size_t every = 1; every * WAYS_FOR_A < rows; every++) {
    if ((every * stride + RVVK_CACHE_LINE / 2) % WAY_BYTES < RVVK_CACHE_LINE) {
      return true;
    }
  }
  // A prefetcher follows only so many rows beside the weights. The others miss once for each strip,
  // and from DRAM once is too often.
  return rows > STREAMS && tiling->pass_bytes > 0 &&
         (is_in_dram || columns >= REUSE * tiling->vectors * tiling->lanes);
}

// The room for a copy of so many rows of so many bytes.
static inline size_t rvvk_copy_size(size_t rows, size_t bytes) {
  return rows * rvvk_staggered(bytes) + RVVK_CACHE_LINE;
}

// A tile's rows start at the number of its first times `stride`, and lie `gap` apart.
typedef struct {
  char *start;
  size_t rows, bytes, stride, gap;
} rvvk_copy;

static inline rvvk_copy rvvk_begin_copy(const rvvk_tiling *tiling, char *room, size_t rows,
                                        size_t bytes) {
  char *start = room + -(uintptr_t)room % RVVK_CACHE_LINE;
  const size_t stride = rvvk_staggered(bytes), pass = tiling->pass_bytes;
  return pass > 0 ? (rvvk_copy){start, rows, bytes, stride - stride % RVVK_CACHE_LINE, pass}
                  : (rvvk_copy){start, rows, bytes, stride, stride};
}

// Returns where the row's copy starts.
static inline char *rvvk_copy_row(const rvvk_tiling *tiling, const rvvk_copy *copy, size_t row,
                                  const void *from) {
  const size_t within = row % tiling->rows, first = row - within;
  const size_t pass = RVVK_MIN(tiling->rows, copy->rows - first) * tiling->pass_bytes;
  char *to = copy->start + first * copy->stride + within * copy->gap;
  tiling->copy(from, copy->bytes, to, pass > 0 ? pass : RVVK_CACHE_LINE);
  return to;
}

#endif  // RVVK_COPIES_H
