// Matrix products by a variant that narrows the activations.

#ifndef RVVK_NARROWED_H
#define RVVK_NARROWED_H

#include "rvvk_product.h"

enum {
  RVVK_WIDENED_STEPS = 32,  // weights are widened so many steps at a time
  RVVK_MOST_NARROWED_ROWS = 64,
};

typedef struct {
  rvvk_tiling tiles;
  // Narrows so many steps of each row. `to_stride` is the number of blocks in a narrowed row.
  void (*narrow)(const void *a, size_t a_stride, size_t rows, size_t steps, void *to,
                 size_t to_stride);
  size_t block_steps, block_bytes;  // of one narrowed row
  // Widened weights lie a vector of the tile after another. Their bytes for RVVK_WIDENED_STEPS of
  // one column, and a multiple of which columns they have room for.
  size_t widened_bytes, widened_columns;
  size_t widest;  // the columns in a strip
  size_t scratch_size,
      stack_size;  // what the product's query asks for, and what to take without it
} rvvk_narrowed_tiling;

RVVK_HIDDEN rvvk_status rvvk_run_narrowed_product(const rvvk_product *product,
                                                  const rvvk_narrowed_tiling *tiling);

#endif  // RVVK_NARROWED_H
