// The loops around the tiles of int8 pooling.

#ifndef RVVK_QS8_POOL_NEST_H
#define RVVK_QS8_POOL_NEST_H

#include "rvvk_qs8_levels.h"

// Neighbouring outputs in a row, whose windows have the same taps in the input.
typedef struct {
  const int8_t *x;  // under the first tap
  int8_t *y;
  size_t pixels, channels;
  size_t x_step, y_step;       // from a window to the next
  size_t counts[3], steps[3];  // of the taps, by depth, height and width
  int32_t bias;                // of an average's sum
  float scale;
  rvvk_qs8_levels levels;
} rvvk_qs8_pool_run;

// `max` clamps to the levels. `average` requantises to them.
typedef struct {
  void (*max)(const rvvk_qs8_pool_run *), (*average)(const rvvk_qs8_pool_run *);
} rvvk_qs8_pool_tiles;

RVVK_HIDDEN rvvk_status rvvk_qs8_run_pooling(const rvvk_pooling *pooling, const int8_t *x,
                                             rvvk_quantization input, int8_t *y,
                                             rvvk_qs8_output output, const rvvk_work *work,
                                             rvvk_qs8_pool_tiles tiles);

#endif  // RVVK_QS8_POOL_NEST_H
