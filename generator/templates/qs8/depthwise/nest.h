// The loops around the tiles of an int8 depthwise convolution.

#ifndef RVVK_QS8_DEPTHWISE_H
#define RVVK_QS8_DEPTHWISE_H

#include "rvvk_conv_filter.h"
#include "rvvk_qs8_needs_exact.h"

// The sections of RVVK_QS8_WEIGHTS, and one panel of all the channels, with the taps down each
// column in turn.
RVVK_DESCRIPTOR rvvk_packing RVVK_QS8_TAPS = {
    .kind = 12,
    .sections = RVVK_QS8_SECTIONS,
    .section_bytes = sizeof(float),
    .block_steps = 1,
    .block_bytes = sizeof(int8_t),
    .lane_bytes = sizeof(int8_t),
};

enum { RVVK_QS8_LOWEST_PAIR_TAPS = 14 };  // the kind, instead, if a channel has -128 twice

// Some channels of some neighbouring outputs, in a row or in a column.
typedef struct {
  const int8_t *const *inputs;  // under each tap of the first output
  size_t step;                  // in `inputs`, from one output to the next
  size_t pixels, channels, taps;
  size_t stride, y_step;  // from tap to tap in `weights`, and from pixel to pixel in `y`
  const int8_t *weights;
  const int32_t *bias;
  const float *scale;
  rvvk_qs8_levels levels;
  int8_t *y;
} rvvk_qs8_windows;

typedef void rvvk_qs8_depthwise_tile(const rvvk_qs8_windows *windows);

// `slide` may be NULL, and takes 3x3 windows whose last line of taps is also one of the next's.
// `exact_tile` adds products singly, and the bias in 64 bits.
typedef struct {
  rvvk_qs8_depthwise_tile *tile, *slide, *exact_tile;
  rvvk_qs8_scan *any_beyond;
  size_t lanes;  // of a tile's vectors
} rvvk_qs8_depthwise;

static inline rvvk_status rvvk_qs8_check_depthwise(const rvvk_convolution *conv) {
  const rvvk_status status = rvvk_check_convolution(conv);
  if (status != RVVK_OK) {
    return status;
  }
  if (conv->layout != RVVK_NHWC || conv->in_channels != conv->groups ||
      conv->out_channels != conv->groups) {
    return RVVK_INVALID_ARGUMENT;
  }
  return rvvk_patch_size(conv) > RVVK_QS8_DEPTHWISE_MAX_TAPS ? RVVK_TOO_LARGE : RVVK_OK;
}

// Whether a variant's `slide` serves for outputs that follow one another along this axis.
static inline bool rvvk_qs8_can_slide(const rvvk_convolution *conv, const rvvk_axis *along) {
  return conv->height.kernel == 3 && conv->width.kernel == 3 && along->dilation == 1 &&
         along->stride < 3;
}

RVVK_HIDDEN rvvk_status rvvk_qs8_run_depthwise(const rvvk_convolution *conv, const int8_t *x,
                                               const void *packed, int8_t *y, const rvvk_work *work,
                                               const rvvk_qs8_depthwise *variant);

#endif  // RVVK_QS8_DEPTHWISE_H
