// The arguments of a convolution.

#ifndef RVVK_CONVOLUTION_H
#define RVVK_CONVOLUTION_H

#include "rvvk_conv_filter.h"
#include "rvvk_driver.h"

// Some channels of some pixels of the input, bound for the patches. With `from` NULL they are
// padding.
typedef struct {
  void *to;
  size_t to_stride;  // from pixel to pixel
  const void *from;
  size_t pixels, pixel_stride, channels, channel_stride;
  const void *padding;  // one element of it
} rvvk_patch_copy;

// With them come the functions that know its element type.
typedef struct {
  const rvvk_format *format;
  const rvvk_convolution *conv;
  const void *x, *packed;
  void *y;
  const rvvk_postops *post;
  const rvvk_work *work;
  rvvk_finisher *finish;
  void (*copy)(const rvvk_patch_copy *copy);
  // Writes `length` zeros, but for `count` values from `first` on. It is NULL where elements are
  // bytes, and the padding is the first byte of the weights' last section.
  void (*pad)(void *to, size_t length, size_t first, const void *values, size_t count);
  // Stores a column of a block as a run of one channel, through `tail`.
  void (*store_channel)(size_t n, const void *values, size_t stride, void *run,
                        const rvvk_tail *tail, size_t index, size_t channel);
  // Unless NULL, for groups of one input. Its lanes are outputs that each have their own.
  const rvvk_tiling *merged;
} rvvk_conv_call;

// The product of one group, by which a winner is chosen before the arguments are checked.
static inline size_t rvvk_conv_m(const rvvk_convolution *conv) {
  return conv ? conv->height.output * conv->width.output : 0;
}
static inline size_t rvvk_conv_n(const rvvk_convolution *conv) {
  return conv && conv->groups ? conv->out_channels / conv->groups : 0;
}
static inline size_t rvvk_conv_k(const rvvk_convolution *conv) {
  return conv && conv->groups ? rvvk_patch_size(conv) : 0;
}

RVVK_HIDDEN rvvk_status rvvk_run_convolution(const rvvk_conv_call *call, const rvvk_tiling *tiling);

#endif  // RVVK_CONVOLUTION_H
