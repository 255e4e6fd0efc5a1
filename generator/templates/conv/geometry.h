// The sizes of a convolution.

#ifndef RVVK_GEOMETRY_H
#define RVVK_GEOMETRY_H

#include "rvvk_packed.h"
#include "rvvk_windows.h"

// The inputs of one output: K of the matrix product.
static inline size_t rvvk_patch_size(const rvvk_convolution *conv) {
  return conv->height.kernel * conv->width.kernel * (conv->in_channels / conv->groups);
}

// Whether each output lies over the input of the same index, and no other.
static inline bool rvvk_is_pointwise(const rvvk_conv_axis *axis) {
  return axis->kernel == 1 && axis->stride == 1 && axis->padding == 0 &&
         axis->input == axis->output;
}

// The outputs whose windows have no tap in the padding.
static inline rvvk_range rvvk_outputs_inside(const rvvk_conv_axis *axis) {
  const size_t begin = rvvk_first_reaching(axis, 0, 0, 0, axis->output);
  return (rvvk_range){
      begin, rvvk_first_reaching(axis, axis->kernel - 1, axis->input, begin, axis->output)};
}

static inline bool rvvk_too_many_of(size_t a, size_t b, size_t c, size_t d) {
  return rvvk_too_many(a, b) || rvvk_too_many(a * b, c) || rvvk_too_many(a * b * c, d);
}

static inline rvvk_status rvvk_check_convolution(const rvvk_convolution *conv) {
  if (conv == NULL || (unsigned)conv->layout > RVVK_NHWC || conv->groups == 0 ||
      conv->in_channels % conv->groups != 0 || conv->out_channels % conv->groups != 0) {
    return RVVK_INVALID_ARGUMENT;
  }
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  const rvvk_status down = rvvk_check_axis(h), across = rvvk_check_axis(w);
  if (down != RVVK_OK || across != RVVK_OK) {
    return across == RVVK_INVALID_ARGUMENT || down == RVVK_OK ? across : down;
  }
  const bool too_large =
      (conv->batch | conv->groups | conv->in_channels | conv->out_channels) > INT32_MAX ||
      rvvk_too_many_of(h->input, w->input, conv->in_channels, conv->batch) ||
      rvvk_too_many_of(h->output, w->output, conv->out_channels, conv->batch) ||
      rvvk_too_many_of(h->kernel, w->kernel, conv->in_channels / conv->groups, conv->out_channels);
  return too_large ? RVVK_TOO_LARGE : RVVK_OK;
}

static inline size_t rvvk_output_size(const rvvk_convolution *conv) {
  return conv->batch * conv->out_channels * conv->height.output * conv->width.output;
}

#ifdef RVVK_HAS_WORK
// Only a tensor without elements may be NULL.
static inline rvvk_status rvvk_check_call(const rvvk_convolution *conv, const void *x,
                                          const void *weights, const void *y,
                                          const rvvk_work *work) {
  const rvvk_status status =
      rvvk_bad_work(work) ? RVVK_INVALID_ARGUMENT : rvvk_check_convolution(conv);
  if (status != RVVK_OK || rvvk_output_size(conv) == 0) {
    return status;
  }
  const bool reads_x = conv->in_channels > 0 && conv->height.input > 0 && conv->width.input > 0;
  return (reads_x && x == NULL) || weights == NULL || y == NULL ? RVVK_INVALID_ARGUMENT : RVVK_OK;
}
#endif

#endif  // RVVK_GEOMETRY_H
