// The plan of a convolution, which convolution.c and groups.c fill in.

#ifndef RVVK_CONV_PLAN_H
#define RVVK_CONV_PLAN_H

#include "rvvk_conv_band.h"

typedef struct {
  rvvk_plan plan;
  rvvk_patches patches;
  rvvk_conv_band band;
  rvvk_conv_room room;
  size_t n, group_bytes;  // of one group
  size_t merged;          // the groups in an item
  size_t image, group;    // the first of the rectangle's item
  bool copies, has_merged_weights;
} rvvk_conv_plan;

// Has the patches come from a band of so many channels, if one fits for blocks of `mc` pixels.
static inline void rvvk_use_band(rvvk_conv_plan *p, size_t channels, size_t repeats, size_t mc) {
  p->band = (rvvk_conv_band){.source = p->patches.in, .channels = channels, .repeats = repeats};
  if (rvvk_plan_band(&p->band, p->patches.call, mc, p->room.end - p->room.band_at)) {
    p->patches.in = (rvvk_conv_view){.pixel_stride = p->band.stride, .channel_stride = 1};
  }
}

// Begins the plan of a checked call, and divides its outputs. Threads that share a call may run
// different variants, so all must divide it by this. Returns false if the weights do not fit.
RVVK_HIDDEN bool rvvk_split_convolution(rvvk_conv_plan *p, const rvvk_conv_call *call,
                                        const rvvk_tiling *tiling);

// Where groups are small, changes the plan's split, tiling and stages so that an item is several.
// Their weights must each be one panel.
RVVK_HIDDEN void rvvk_merge_groups(rvvk_conv_plan *p);

// Plans the weights and the patches of such an item, in blocks of `mc` pixels.
RVVK_HIDDEN void rvvk_plan_merged_groups(rvvk_conv_plan *p, size_t mc);

#endif  // RVVK_CONV_PLAN_H
