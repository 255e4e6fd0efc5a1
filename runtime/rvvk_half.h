// IEEE half precision by bits, for compilers and CPUs that have none.

#ifndef RVVK_HALF_H
#define RVVK_HALF_H

#include "rvvk_internal.h"

static inline float rvvk_half_to_float(rvvk_f16 half) {
  const uint32_t magnitude = half & 0x7fffU;
  float value = (float)magnitude * 0x1p-24f;  // right for subnormals
  if (magnitude >= 0x400) {
    const uint32_t bits = (magnitude << 13) + ((magnitude >= 0x7c00 ? 224U : 112U) << 23);
    memcpy(&value, &bits, sizeof value);
  }
  return half & 0x8000 ? -value : value;
}

// Rounds to nearest, ties to even.
static inline rvvk_f16 rvvk_float_to_half(float value) {
  uint32_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  const uint32_t sign = (bits >> 16) & 0x8000;
  const uint32_t magnitude = bits & 0x7fffffff;
  const uint32_t exponent = magnitude >> 23;
  if (exponent >= 143) {
    return magnitude > 0x7f800000 ? 0x7e00 : (rvvk_f16)(sign | 0x7c00);
  }
  if (exponent < 102) {
    return (rvvk_f16)sign;
  }
  const bool subnormal = exponent < 113;
  const uint32_t wide = subnormal ? (magnitude & 0x7fffff) | 0x800000 : magnitude - (112U << 23);
  const uint32_t dropped = subnormal ? 126 - exponent : 13;
  const uint32_t nudge = (1U << (dropped - 1)) - 1 + ((wide >> dropped) & 1);
  return (rvvk_f16)(sign | ((wide + nudge) >> dropped));
}

#ifdef RVVK_ZVFH
#ifndef __clang__
// Under -Wpedantic, GCC objects to every mention of the type but one that is marked like this.
__extension__ typedef _Float16 rvvk_float16;
#define _Float16 rvvk_float16
#endif

// A stored half as the scalar operand of a vector instruction.
RVVK_ZVFH RVVK_INLINE _Float16 rvvk_half(rvvk_f16 bits) {
  _Float16 value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}
#endif

#endif  // RVVK_HALF_H
