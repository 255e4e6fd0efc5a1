// A band of the input, copied so that the channels that a tile needs lie side by side. Each input
// is then moved once, and not once for each tap.

#ifndef RVVK_CONV_BAND_H
#define RVVK_CONV_BAND_H

#include "rvvk_conv_patches.h"

// It holds whole lines: rows of the image, or pixels if that has one row.
typedef struct {
  rvvk_conv_view source;
  size_t channels, repeats;  // each channel is there so many times in a row
  size_t stride;             // of its pixels
  size_t outputs;            // the lines of them that it has room to serve; 0 for no band
  rvvk_range serves;         // output pixels
} rvvk_conv_band;

// Whether pixels so many bytes apart all fall in a few of L1's sets.
static inline bool rvvk_crowds(size_t stride) { return stride % (4 * RVVK_CACHE_LINE) == 0; }

// Sets `stride` and `outputs`, and tells whether so many bytes serve any block of so many `pixels`.
RVVK_HIDDEN bool rvvk_plan_band(rvvk_conv_band *band, const rvvk_conv_call *call, size_t pixels,
                                size_t bytes);

// Fills the band in `room`, for the first of `pixels` and as many more as it can serve.
RVVK_HIDDEN rvvk_conv_view rvvk_fill_band(rvvk_conv_band *band, const rvvk_conv_call *call,
                                          rvvk_range pixels, char *room);

#endif  // RVVK_CONV_BAND_H
