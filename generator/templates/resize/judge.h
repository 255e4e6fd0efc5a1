// What both bilinear checks expect of an output.

#ifndef RESIZE_JUDGE_H
#define RESIZE_JUDGE_H

#include "kernel.h"
#include "postops/edges.h"
#include "postops/reference.h"
#include "shared/magnitudes.h"

// The corners run top left, top right, bottom left, bottom right. `out` lacks only what they give.
static inline void expect_blend(const rvvk_postops *post, const double corners[4], double across,
                                double down, struct output out) {
  const double top = corners[0] + (across * (corners[1] - corners[0]));
  const double bottom = corners[2] + (across * (corners[3] - corners[2]));
  double largest = 0;
  for (int i = 0; i < 4; i++) {
    largest = fabs(corners[i]) > largest ? fabs(corners[i]) : largest;
  }
  out.exact = top + (down * (bottom - top));
  out.tolerance = 7 * ulp_of(largest);
  expect_average(post, out);
}

// The output before the call, which `sum` reads and the gaps keep.
static inline double old_value(size_t index) { return (double)(index % 13) - 6; }

static inline element *old_output(size_t count) {
  element *y = guarded_elements(count);
  for (size_t i = 0; i < count; i++) {
    y[i] = i < 13 ? element_of(old_value(i)) : y[i - 13];
  }
  return y;
}

#endif  // RESIZE_JUDGE_H
