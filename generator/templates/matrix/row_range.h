// The scale and zero point of a row of activations.

#ifndef RVVK_ROW_RANGE_H
#define RVVK_ROW_RANGE_H

#include "rvvk_internal.h"

// From the greatest of the row's bit patterns and 0, as signed and as unsigned numbers. Those are
// its most positive and its most negative value, and unlike a float maximum they keep a NaN.
static inline rvvk_quantization rvvk_quantization_of(int32_t high_bits, uint32_t low_bits) {
  float high = 0, low = 0;
  memcpy(&high, &high_bits, sizeof high);
  if (low_bits >> 31) {
    memcpy(&low, &low_bits, sizeof low);
  }
  // Scaled first, so that the difference cannot overflow. Volatile keeps any compiler to that
  // order.
  const volatile float below_zero = low * (1.0f / 255);
  const float range = high * (1.0f / 255) - below_zero;
  if (!(range <= FLT_MAX)) {
    return (rvvk_quantization){NAN, 0};
  }
  const float scale = RVVK_MAX(range, FLT_MIN);
  return (rvvk_quantization){scale, (int32_t)(0.5f - low / scale) - 128};
}

#endif  // RVVK_ROW_RANGE_H
