// What checks of kernels with post-ops expect for bad arguments, and at the ends of the range.

#ifndef POSTOPS_EDGES_H
#define POSTOPS_EDGES_H

#include "postops/reference.h"

// Fails unless a call gave the status `wanted` and left `y`, which held 7, alone.
// Users' checks call this. Ours use EXPECT_WITH.
static inline void expect_status(const char *problem, rvvk_status got, rvvk_status wanted,
                                 const element *y) {
  if (got != wanted || value_of(*y) != 7) {
    fail("for %s, gives status %d and an output of %g, not status %d and no output", problem,
         (int)got, value_of(*y), (int)wanted);
  }
}

// For an average of finite inputs, which has no reason to pass the largest number as a chain may.
static inline void expect_average(const rvvk_postops *post, struct output out) {
  if (!post && isinf(out.got) && isfinite(out.exact)) {
    fail("gives %g at element %zu, not %.9g", out.got, out.index, out.exact);
  }
  expect_output(post, out);
}

#endif  // POSTOPS_EDGES_H
