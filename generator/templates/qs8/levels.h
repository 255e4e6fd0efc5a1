// What the static int8 kernels share: which quantisations are valid, and their rounding.

#ifndef RVVK_QS8_LEVELS_H
#define RVVK_QS8_LEVELS_H

#include "rvvk_internal.h"

typedef struct {
  int8_t input_zero, zero, min, max;
} rvvk_qs8_levels;

static inline bool rvvk_qs8_is_level(int32_t value) {
  return INT8_MIN <= value && value <= INT8_MAX;
}

static inline bool rvvk_qs8_bad_input(rvvk_quantization q) {
  return !(q.scale > 0 && isfinite(q.scale) && rvvk_qs8_is_level(q.zero_point));
}

// Of a kernel that takes `input` to `output`.
static inline bool rvvk_qs8_bad_levels(rvvk_quantization input, rvvk_qs8_output output) {
  return rvvk_qs8_bad_input(input) ||
         rvvk_qs8_bad_input((rvvk_quantization){output.scale, output.zero_point}) ||
         !rvvk_qs8_is_level(output.min) || !rvvk_qs8_is_level(output.max) ||
         output.min > output.max;
}

static inline rvvk_qs8_levels rvvk_qs8_levels_of(rvvk_quantization input, rvvk_qs8_output output) {
  return (rvvk_qs8_levels){(int8_t)input.zero_point, (int8_t)output.zero_point, (int8_t)output.min,
                           (int8_t)output.max};
}

// Rounds ties to even, adds the zero point and clamps. A NaN gives the highest level, as
// vfncvt has it.
static inline int8_t rvvk_qs8_round(float value, rvvk_qs8_levels levels) {
  const float low = (float)(levels.min - levels.zero), high = (float)(levels.max - levels.zero);
  const float clamped = value < high ? RVVK_MAX(value, low) : high;
  // The integer is read from the sum's low bits, since a compiler might cancel a subtraction.
  const float rounded = clamped + 0x1.8p+23f;
  int32_t bits = 0;
  memcpy(&bits, &rounded, sizeof bits);
  return (int8_t)(bits - 0x4b400000 + levels.zero);
}

// Sums are unsigned in portable C, so that they can wrap on the way, as a vector's do.
static inline int32_t rvvk_qs8_signed(uint32_t sum) {
  int32_t value = 0;
  memcpy(&value, &sum, sizeof value);
  return value;
}

static inline int8_t rvvk_qs8_requantize(uint32_t sum, float scale, rvvk_qs8_levels levels) {
  return rvvk_qs8_round((float)rvvk_qs8_signed(sum) * scale, levels);
}

#endif  // RVVK_QS8_LEVELS_H
