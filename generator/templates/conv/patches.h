// The rows of a convolution's A: a patch of the input for each output pixel.

#ifndef RVVK_CONV_PATCHES_H
#define RVVK_CONV_PATCHES_H

#include "rvvk_convolution.h"

// Where the input of one group of one image lies. All are in elements.
typedef struct {
  const char *x;
  size_t first;  // the pixel that `x` points at
  size_t pixel_stride, channel_stride;
} rvvk_conv_view;

// With channels side by side, the tiles read runs of the patches where they lie in the input.
// Otherwise a block of them is gathered, and is one run.
typedef struct {
  const rvvk_conv_call *call;
  rvvk_conv_view in;
  const void *padding;  // RVVK_LONGEST_RUN elements
  size_t k, inputs;
  // The taps and the steps of K that lie side by side in the input, or 0 to gather.
  size_t taps, run;
  size_t depth;  // the most steps in a block
} rvvk_patches;

// That of an item in the caller's input.
RVVK_HIDDEN rvvk_conv_view rvvk_view_of(const rvvk_conv_call *call, size_t image, size_t channel);

// Fills in `taps`, `run`, and a `depth` of at most that wanted, unless a run is longer. Returns the
// steps of scratch for each pixel.
RVVK_HIDDEN size_t rvvk_plan_patches(rvvk_patches *patches, size_t wanted_depth);

// Points the block at those of `pixels`, from its `step` on, and sets its `depth` and `runs`.
// `starts` has room for RVVK_CONV_RUNS entries for each pixel.
RVVK_HIDDEN void rvvk_find_patches(const rvvk_patches *patches, rvvk_range pixels,
                                   rvvk_block *block, const void **starts, char *scratch);

#endif  // RVVK_CONV_PATCHES_H
