// The checks on a caller's rows.

#ifndef RVVK_STRIDED_ROWS_H
#define RVVK_STRIDED_ROWS_H

#include "rvvk_extents.h"

// Of rows that are read, which may overlap. There is at least one.
static inline rvvk_status rvvk_check_input_rows(size_t rows, size_t n, const float *x,
                                                size_t stride) {
  if (rvvk_too_many(rows, n) || rvvk_too_many(rows - 1, stride)) {
    return RVVK_TOO_LARGE;
  }
  return x ? RVVK_OK : RVVK_INVALID_ARGUMENT;
}

// Of as many rows that are read from x and written to y.
static inline rvvk_status rvvk_check_rows_in_and_out(size_t rows, size_t n, const float *x,
                                                     size_t x_stride, const float *y,
                                                     size_t y_stride) {
  rvvk_status status = rvvk_check_input_rows(rows, n, x, x_stride);
  if (status == RVVK_OK) {
    status = rvvk_check_input_rows(rows, n, y, y_stride);
  }
  return status == RVVK_OK && rows > 1 && y_stride < n ? RVVK_INVALID_ARGUMENT : status;
}

#endif  // RVVK_STRIDED_ROWS_H
