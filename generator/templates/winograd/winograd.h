// What Winograd's convolution needs from a kernel.

#ifndef RVVK_WINOGRAD_H
#define RVVK_WINOGRAD_H

#include "rvvk_conv_outputs.h"
#include "rvvk_winograd_filter.h"

// Transforms n channels of one row or column of a tile, whose positions lie so many floats apart.
// It may work in place.
typedef void rvvk_line_transform(size_t n, const float *in, size_t in_step, float *out,
                                 size_t out_step);

typedef struct {
  rvvk_line_transform *inputs[2], *outputs[2];  // for tiles of 2 and of 4
  // Channels last, stores outputs through `tail` unless that is NULL. Portable C has none.
  void (*store_pixels)(const rvvk_conv_call *call, const rvvk_conv_outputs *outputs,
                       const rvvk_tail *tail);
  rvvk_applies applies;
} rvvk_winograd_functions;

RVVK_HIDDEN rvvk_status rvvk_run_winograd(const rvvk_conv_call *call, const rvvk_tiling *tiling,
                                          const rvvk_winograd_functions *functions);

#endif  // RVVK_WINOGRAD_H
