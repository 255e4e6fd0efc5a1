// 2D convolution in double precision, by its definition. It needs nothing from the harness.

#ifndef CONV_REFERENCE_H
#define CONV_REFERENCE_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

struct conv_axis {
  size_t input, output, kernel, stride;
  size_t dilation;    // from tap to tap, so 1 is dense
  ptrdiff_t padding;  // before the first input
};

// Channels first: x is NCHW, the weights OIHW and y NCHW. Channels last: NHWC, OHWI and NHWC.
// The I of the weights is in_channels / groups.
struct conv_problem {
  bool channels_last;
  size_t batch, groups, in_channels, out_channels;
  struct conv_axis height, width;
};

// The input under a tap. In the padding it is at least `axis->input`, by wrapping round if need be.
static inline size_t conv_input_at(const struct conv_axis *axis, size_t output, size_t tap) {
  return (output * axis->stride) + (tap * axis->dilation) - (size_t)axis->padding;
}

// `inner` is the dimension of channels, which the layout puts first or last.
static inline size_t conv_index(const struct conv_problem *p, size_t outer, size_t inner,
                                size_t inners, size_t position, size_t positions) {
  return (outer * inners * positions) +
         (p->channels_last ? (position * inners) + inner : (inner * positions) + position);
}

// Adds one output's terms to `*sum`, and their magnitudes to `*magnitude`.
static inline void conv_add_terms(const struct conv_problem *p, const double *x,
                                  const double *weights, size_t image, size_t channel, size_t pixel,
                                  double *sum, double *magnitude) {
  const size_t inputs = p->in_channels / p->groups;
  const size_t first = channel / (p->out_channels / p->groups) * inputs;
  const size_t taps = p->height.kernel * p->width.kernel;
  for (size_t tap = 0; tap < taps; tap++) {
    const size_t row = conv_input_at(&p->height, pixel / p->width.output, tap / p->width.kernel);
    const size_t column = conv_input_at(&p->width, pixel % p->width.output, tap % p->width.kernel);
    for (size_t i = 0; row < p->height.input && column < p->width.input && i < inputs; i++) {
      const size_t at =
          conv_index(p, image, first + i, p->in_channels, (row * p->width.input) + column,
                     p->height.input * p->width.input);
      const double term = x[at] * weights[conv_index(p, channel, i, inputs, tap, taps)];
      *sum += term;
      *magnitude += fabs(term);
    }
  }
}

// `bias` may be NULL. `magnitudes`, unless NULL, gets the sum of the absolute terms of each output.
static inline void conv_reference(const struct conv_problem *p, const double *x,
                                  const double *weights, const double *bias, double *y,
                                  double *magnitudes) {
  const size_t pixels = p->height.output * p->width.output;
  for (size_t plane = 0; plane < p->batch * p->out_channels; plane++) {
    const size_t image = plane / p->out_channels;
    const size_t channel = plane % p->out_channels;
    for (size_t pixel = 0; pixel < pixels; pixel++) {
      double sum = bias ? bias[channel] : 0;
      double magnitude = fabs(sum);
      conv_add_terms(p, x, weights, image, channel, pixel, &sum, &magnitude);
      const size_t at = conv_index(p, image, channel, p->out_channels, pixel, pixels);
      y[at] = sum;
      if (magnitudes) {
        magnitudes[at] = magnitude;
      }
    }
  }
}

#endif  // CONV_REFERENCE_H
