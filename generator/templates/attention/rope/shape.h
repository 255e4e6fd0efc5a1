// The sizes of a rotary embedding, and the checks on them.

#ifndef RVVK_ROPE_SHAPE_H
#define RVVK_ROPE_SHAPE_H

#include "rvvk_strided_rows.h"

static inline size_t rvvk_rotary_size(const rvvk_rope *rope) {
  return rope->rotary_size ? rope->rotary_size : rope->head_size;
}

static inline bool rvvk_bad_rope(const rvvk_rope *rope) {
  return !rope || (unsigned)rope->pairing > RVVK_ROPE_HALVES ||
         rope->rotary_size > rope->head_size || rvvk_rotary_size(rope) % 2 != 0;
}

// Checks the operands of a call that is not empty.
static inline rvvk_status rvvk_check_rope(const rvvk_rope *rope, size_t tokens, size_t heads,
                                          const float *table, const float *x, size_t x_stride,
                                          const float *y, size_t y_stride) {
  if (rvvk_too_many(heads, rope->head_size)) {
    return RVVK_TOO_LARGE;
  }
  const rvvk_status status =
      rvvk_check_rows_in_and_out(tokens, heads * rope->head_size, x, x_stride, y, y_stride);
  return status == RVVK_OK && (!table || (x == y && x_stride != y_stride && tokens > 1))
             ? RVVK_INVALID_ARGUMENT
             : status;
}

#endif  // RVVK_ROPE_SHAPE_H
