// The rows of a convolution's A: a patch of the input for each output pixel.

#ifndef RVVK_CONV_PATCHES_H
#define RVVK_CONV_PATCHES_H

#include "rvvk_convolution.h"

enum { RVVK_CONV_RUNS = 4 };  // in a block of K

// Those of one group of one image. Channels last, the tiles read runs of them where they lie in the
// input. Otherwise a block of them is gathered, and is one run.
typedef struct {
  const rvvk_conv_call *call;
  const char *x;
  const void *padding;  // RVVK_LONGEST_RUN elements
  size_t k;
  size_t taps,
      run;       // the taps and the steps of K that lie side by side in the input, or 0 to gather
  size_t depth;  // the most steps in a block
} rvvk_patches;

// Fills in `taps`, `run`, and a `depth` near that wanted. Returns the steps of scratch for each
// pixel.
RVVK_HIDDEN size_t rvvk_plan_patches(rvvk_patches *patches, size_t wanted_depth);

// Points the block at those of `pixels`, from its `step` on, and sets its `depth` and `runs`.
// `starts` has room for RVVK_CONV_RUNS entries for each pixel.
RVVK_HIDDEN void rvvk_find_patches(const rvvk_patches *patches, rvvk_range pixels,
                                   rvvk_block *block, const void **starts, char *scratch);

#endif  // RVVK_CONV_PATCHES_H
