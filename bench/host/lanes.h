// Vectors on the host, and RISC-V's rules for floats where the host's differ.

#ifndef HOST_LANES_H
#define HOST_LANES_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { LANES = 8 };
typedef float vfloat32_t __attribute__((vector_size(4 * LANES)));
typedef int32_t vint32_t __attribute__((vector_size(4 * LANES)));
typedef uint32_t vuint32_t __attribute__((vector_size(4 * LANES)));
typedef vint32_t vbool_t;  // each lane all ones, or 0

#define INTRINSIC __attribute__((always_inline, unused)) static inline
#define EACH_LANE for (size_t i = 0; i < LANES; i++)
#define BLEND(type, mask, chosen, otherwise) \
  ((type)(((mask) & (vint32_t)(chosen)) | (~(mask) & (vint32_t)(otherwise))))
#define BITS(x) ((vuint32_t)(x))
#define SIGN 0x80000000U

INTRINSIC vbool_t are_nan(vfloat32_t x) { return (vint32_t)(BITS(x) & ~SIGN) > 0x7f800000; }

INTRINSIC vfloat32_t canonical(vfloat32_t x) {
  return BLEND(vfloat32_t, are_nan(x), (vint32_t){0} + 0x7fc00000, x);
}

INTRINSIC vfloat32_t fused(vfloat32_t a, vfloat32_t b, vfloat32_t c) {
  EACH_LANE { c[i] = fmaf(a[i], b[i], c[i]); }
  return canonical(c);
}

// A number beats a NaN, and -0 is less than 0.
INTRINSIC vfloat32_t least(vfloat32_t a, vfloat32_t b) {
  const vuint32_t chosen = BLEND(vuint32_t, (a < b) | are_nan(b), a, b);
  return canonical((vfloat32_t)(chosen | (BITS(a == b) & BITS(a))));
}

INTRINSIC vfloat32_t square_roots(vfloat32_t x) {
  EACH_LANE { x[i] = sqrtf(x[i]); }
  return canonical(x);
}

// A bit for each kind from -inf up to +inf, and then for signalling and for quiet NaN.
INTRINSIC vuint32_t classes(vfloat32_t x) {
  const vint32_t size = (vint32_t)(BITS(x) & ~SIGN);
  const vint32_t rank = -((size > 0) + (size >= 0x800000) + (size >= 0x7f800000));
  const vint32_t of_number = BLEND(vint32_t, (vint32_t)x < 0, 3 - rank, 4 + rank);
  return ((vuint32_t){0} + 1) << BLEND(vuint32_t, are_nan(x), 8 - (size >= 0x7fc00000), of_number);
}

// The reciprocal, to 8 bits, of the middle of the interval that the leading 8 bits of x give.
INTRINSIC vfloat32_t reciprocal_estimates(vfloat32_t x) {
  // Subnormals are first brought into range, and so are those whose result is one.
  const vint32_t size = (vint32_t)(BITS(x) & ~SIGN);
  const vfloat32_t one = (vfloat32_t){0} + 1;
  vfloat32_t scale = BLEND(vfloat32_t, size < 0x800000, one * 0x1p32f, one);
  scale = BLEND(vfloat32_t, size >= 0x7e000000, one * 0x1p-32f, scale);
  const vfloat32_t middle = (vfloat32_t)((BITS(x * scale) & 0xffff0000) | 0x8000);
  const vfloat32_t rounded = (vfloat32_t)((BITS(1 / middle) + 0x8000) & 0xffff0000);
  return canonical(BLEND(vfloat32_t, (size == 0) | (size >= 0x7f800000), 1 / x, rounded * scale));
}

#endif  // HOST_LANES_H
