// What IME's products and convolutions have in common: their tiling, and their loops.

#ifndef RVVK_IME_BLOCKS_H
#define RVVK_IME_BLOCKS_H

#include "rvvk_driver.h"
#include "rvvk_ime_scratch.h"

// Runs of `length` bytes of a convolution's input: for each of some pixels, some lines of its
// window.
typedef struct {
  const void *from;
  void *to;
  size_t length;
  size_t lines, from_line, to_line;  // how many, and the bytes from each to the next
  size_t pixels, from_pixel, to_pixel;
} rvvk_ime_runs;

typedef struct {
  rvvk_tiling tiles;
  // Rearranges so many steps of each row. `to_stride` is the bytes from a group of rows to the
  // next.
  void (*narrow)(const void *a, size_t a_stride, size_t rows, size_t steps, void *to,
                 size_t to_stride);
  void (*copy_runs)(const rvvk_ime_runs *runs);  // only for a convolution
  size_t group;                                  // the rows that share a register: 4 or 8
  size_t row_bytes, column_bytes;                // that a slice takes, once rearranged
  // What the kernel's query asks for, and what to take without it.
  size_t scratch_size, stack_size;
} rvvk_ime_tiling;

// The steps in a slice, by which K is counted.
static inline size_t rvvk_ime_slice(const rvvk_format *format) {
  return RVVK_MAX(format->weights->block_steps, RVVK_IME_STEPS);
}

static inline const rvvk_ime_tiling *rvvk_ime_tiling_of(const rvvk_plan *plan) {
  return (const rvvk_ime_tiling *)plan->tiling;
}

// Gives a plan that has its weights and its epilogue all but `prepare_a`. That must rearrange as
// many steps at a time as this returns. The last `reserved` bytes of scratch are left to the
// caller.
RVVK_HIDDEN size_t rvvk_plan_ime_blocks(rvvk_plan *plan, size_t reserved);

// Points the block at the scratch for A, laid out for `a_depth` steps, and returns that.
static inline char *rvvk_point_at_ime_a(const rvvk_plan *plan, rvvk_block *block, size_t a_depth) {
  char *a = plan->scratch + plan->a_at;
  block->a = a;
  block->a_stride = rvvk_divide_up(a_depth, plan->a_steps) * plan->a_bytes;
  return a;
}

#endif  // RVVK_IME_BLOCKS_H
