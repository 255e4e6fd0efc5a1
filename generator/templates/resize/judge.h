// What both bilinear checks expect of an output.

#ifndef RESIZE_JUDGE_H
#define RESIZE_JUDGE_H

#include "kernel.h"
#include "postops/edges.h"
#include "postops/reference.h"
#include "shared/magnitudes.h"

static inline double between(double first, double second, double weight) {
  return weight == 0 ? first : weight == 1 ? second : ((1 - weight) * first) + (weight * second);
}

// Among ordinary inputs, where the conventions apply, a few that are not finite.
static inline element *inputs_among(enum magnitudes magnitudes, size_t count) {
  static const double wild[] = {INFINITY, INFINITY, -INFINITY, NAN};
  element *x = elements_among(magnitudes, count);
  for (size_t i = 0; magnitudes == ORDINARY && conventions_apply() && i < count; i++) {
    x[i] = random_below(12) ? x[i] : element_of(wild[random_below(4)]);
  }
  return x;
}

// The corners run top left, top right, bottom left, bottom right. `out` lacks only what they give.
static inline void expect_blend(const rvvk_postops *post, const double corners[4], double across,
                                double down, struct output out) {
  const double top = between(corners[0], corners[1], across);
  const double bottom = between(corners[2], corners[3], across);
  double largest = 0;
  for (int i = 0; i < 4; i++) {
    largest = isfinite(corners[i]) ? fmax(fabs(corners[i]), largest) : largest;
  }
  out.exact = between(top, bottom, down);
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
