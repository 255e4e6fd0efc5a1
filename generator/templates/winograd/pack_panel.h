// The step that a variant or the portable C supplies to the packing of Winograd's weights.

#ifndef RVVK_WINOGRAD_PACK_H
#define RVVK_WINOGRAD_PACK_H

#include "rvvk_winograd_filter.h"

// Some output channels, each with 9 taps for each input. Each position's matrix gets a row of
// `channels` for each input.
typedef struct {
  size_t tile, channels, inputs;
  size_t tap_step, input_step;  // in the weights
  size_t matrix_floats;         // from one position to the next
} rvvk_winograd_panel;

typedef void rvvk_winograd_pack_panel(rvvk_winograd_panel panel, const float *weights, float *out);

RVVK_HIDDEN rvvk_status rvvk_pack_winograd(const rvvk_convolution *conv, size_t tile,
                                           const float *weights, const float *bias, void *packed,
                                           size_t panel, rvvk_winograd_pack_panel *pack_panel);

#endif  // RVVK_WINOGRAD_PACK_H
