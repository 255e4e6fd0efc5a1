// The blocks that IME's products and convolutions are cut into, and the scratch that those take.

#ifndef RVVK_IME_SCRATCH_H
#define RVVK_IME_SCRATCH_H

#include "rvvk_format.h"

enum {
  RVVK_IME_LARGEST_GROUP = 8,  // of rows that share a register
  RVVK_IME_WIDEST_STRIP = 64,  // of columns that are rearranged together
  RVVK_IME_STEPS = 32,         // rearranged operands have room for a multiple of these
  RVVK_IME_MOST_ROWS = 256,
  RVVK_IME_MOST_STRIP_BYTES = 96 * 1024,  // of its weights, sums and outputs
  RVVK_IME_MOST_A_BYTES = 512 * 1024,
  RVVK_IME_GATHERED_BYTES = 9 * 1024,  // of a convolution's patches, on their way to being A
  // To align the scratch, and for the tiles, which load a few registers beyond their operands.
  RVVK_IME_SLACK = RVVK_PACKED_ALIGNMENT + 512,
};

// For int8 operands: a block of A, a block of weights, sums, and outputs that await post-ops. It is
// enough for one tile of any variant, however small the product.
static inline size_t rvvk_ime_scratch_size(size_t m, size_t k) {
  const size_t rows = rvvk_round_up(RVVK_MIN(m, RVVK_IME_MOST_ROWS), RVVK_IME_LARGEST_GROUP);
  const size_t steps =
      rvvk_round_up(RVVK_MIN(RVVK_MAX(k, 1), RVVK_IME_MOST_A_BYTES), RVVK_IME_STEPS);
  const size_t strip = RVVK_IME_WIDEST_STRIP * (steps + rows * 2 * RVVK_SUM_SIZE);
  return RVVK_MIN(rows * steps, RVVK_IME_MOST_A_BYTES) +
         RVVK_MIN(strip, RVVK_IME_MOST_STRIP_BYTES) + RVVK_IME_SLACK;
}

#endif  // RVVK_IME_SCRATCH_H
