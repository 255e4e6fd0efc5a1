// Calls with and without scratch, under the limit on the stack that goes with each.

#ifndef MATRIX_SCRATCH_H
#define MATRIX_SCRATCH_H

#include "kernel.h"

// With `bytes` of scratch, which must be enough. It is dirty, as the last call would leave it.
static inline rvvk_work work_with_scratch(size_t bytes, size_t parts) {
  limit_stack(STACK_BYTES_WITH_SCRATCH);
  return (rvvk_work){memset(guarded_aligned(bytes), 0xff, bytes), bytes, 0, parts};
}

// With no scratch, or with none of its bytes.
static inline rvvk_work work_without_scratch(size_t parts) {
  limit_stack(STACK_BYTES);
  return (rvvk_work){random_below(2) ? guarded_aligned(0) : NULL, 0, 0, parts};
}

#endif  // MATRIX_SCRATCH_H
