// What pooling means, in double precision. Needs only the types of rvvk.h.

#ifndef POOL_REFERENCE_H
#define POOL_REFERENCE_H

#include <math.h>
#include <stdbool.h>

#include "rvvk.h"

// Axis 0, 1 or 2 of the problem, as if that had three dimensions.
static inline rvvk_pool_axis pool_axis(const rvvk_pooling *pooling, size_t axis) {
  const size_t missing = 3 - pooling->dimensions;
  return axis < missing ? (rvvk_pool_axis){1, 1, 1, 1, 1, 0} : pooling->axes[axis - missing];
}

static inline size_t pool_inputs(const rvvk_pooling *p) {
  return p->batch * p->channels * pool_axis(p, 0).input * pool_axis(p, 1).input *
         pool_axis(p, 2).input;
}

static inline size_t pool_outputs(const rvvk_pooling *p) {
  return p->batch * p->channels * pool_axis(p, 0).output * pool_axis(p, 1).output *
         pool_axis(p, 2).output;
}

// Where a tap lies. One in the left padding wraps around, and so lies beyond the input too.
static inline size_t pool_tap(const rvvk_pool_axis *axis, size_t output, size_t tap) {
  return (output * axis->stride) + (tap * axis->dilation) - (size_t)axis->padding;
}

// How many of a window's taps an average divides by, along one axis, in a mode that counts padding.
static inline size_t pool_counted(rvvk_pool_mode mode, const rvvk_pool_axis *axis, size_t output) {
  const ptrdiff_t end = (ptrdiff_t)axis->input + (axis->padding > 0 ? axis->padding : 0);
  size_t count = axis->kernel;
  while (mode == RVVK_POOL_AVERAGE_PADDED_EVENLY && count > 0 &&
         (ptrdiff_t)pool_tap(axis, output, count - 1) >= end) {
    count--;
  }
  return count;
}

// One output, from one channel of one image, whose pixels lie `step` apart.
static inline double pool_window(rvvk_pool_mode mode, const rvvk_pool_axis axes[3],
                                 const size_t output[3], const double *x, size_t step,
                                 double lowest) {
  double total = mode == RVVK_POOL_MAX ? -INFINITY : 0;
  size_t inside = 0;
  for (size_t i = 0; i < axes[0].kernel; i++) {
    const size_t d = pool_tap(&axes[0], output[0], i);
    for (size_t j = 0; j < axes[1].kernel && d < axes[0].input; j++) {
      const size_t h = pool_tap(&axes[1], output[1], j);
      for (size_t k = 0; k < axes[2].kernel && h < axes[1].input; k++) {
        const size_t w = pool_tap(&axes[2], output[2], k);
        if (w < axes[2].input) {
          const double value = x[((((d * axes[1].input) + h) * axes[2].input) + w) * step];
          const bool takes_max = mode == RVVK_POOL_MAX && !isunordered(total, value);
          total = takes_max ? fmax(total, value) : total + value;
          inside++;
        }
      }
    }
  }
  if (inside == 0) {
    return mode == RVVK_POOL_MAX ? lowest : 0;
  }
  const size_t all = pool_counted(mode, &axes[0], output[0]) *
                     pool_counted(mode, &axes[1], output[1]) *
                     pool_counted(mode, &axes[2], output[2]);
  return mode == RVVK_POOL_MAX ? total : total / (double)(mode == RVVK_POOL_AVERAGE ? inside : all);
}

// `lowest` is the max of a window that lies wholly in the padding.
static inline void pool_reference(const rvvk_pooling *pooling, const double *x, double *y,
                                  double lowest) {
  const rvvk_pool_axis axes[] = {pool_axis(pooling, 0), pool_axis(pooling, 1),
                                 pool_axis(pooling, 2)};
  const size_t volume = axes[0].input * axes[1].input * axes[2].input;
  const size_t step = pooling->layout == RVVK_NHWC ? pooling->channels : 1;
  const size_t pixels = axes[0].output * axes[1].output * axes[2].output;
  const size_t count = pool_outputs(pooling);
  for (size_t i = 0; i < count; i++) {
    const size_t pixel = i / step % pixels;
    const size_t output[] = {pixel / axes[2].output / axes[1].output,
                             pixel / axes[2].output % axes[1].output, pixel % axes[2].output};
    const double *image = x + (i / step / pixels * volume * step) + (i % step);
    y[i] = pool_window(pooling->mode, axes, output, image, step, lowest);
  }
}

#endif  // POOL_REFERENCE_H
