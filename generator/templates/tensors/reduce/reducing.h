// Checks a reduction, and chooses what the lanes of a vector hold.

#ifndef RVVK_REDUCING_H
#define RVVK_REDUCING_H

#include "rvvk_internal.h"

enum { RVVK_TOTALS = 512 };

// What one pass leaves for the next.
typedef union {
  double sums[RVVK_TOTALS];
  float extremes[RVVK_TOTALS];
} rvvk_totals;

// Output i of `count` takes in x[i * x_stride + k * step], for each k below `length`.
typedef struct {
  size_t count, length;
  const float *x;
  size_t x_stride, step;
  float *y;  // or null, to leave the results in `totals`
  size_t y_stride;
  double scale;  // of a sum, on its way to y
  rvvk_totals *totals;
  bool resumes;  // from `totals`
} rvvk_reduce_pass;

typedef struct {
  // With an output in each lane.
  void (*across)(const rvvk_reduce_pass *pass);
  // An output at a time. The step is 1, y is contiguous, and there are no totals.
  void (*along)(const rvvk_reduce_pass *pass);
} rvvk_reducer;

typedef struct {
  rvvk_reducer sum, max, min;
  size_t lanes;     // of `across`
  size_t long_row;  // from which `along` is the faster
} rvvk_reducers;

RVVK_HIDDEN rvvk_status rvvk_reduce_by_passes(const rvvk_reducers *reducers,
                                              rvvk_reduction reduction, size_t outer, size_t length,
                                              size_t inner, const float *x, float *y,
                                              const rvvk_work *work);

#endif  // RVVK_REDUCING_H
