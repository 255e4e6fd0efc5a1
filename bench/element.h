// The kernel's element type, for checks that serve both f32 and f16. kernel.h includes it.

#ifndef ELEMENT_H
#define ELEMENT_H

#include <math.h>
#include <string.h>

#include "harness.h"

#if ELEMENT_BITS == 16
typedef uint16_t element;
#define ELEMENT_MAX 65504.0
#define ELEMENT_MIN 0x1p-14
#define ELEMENT_EPSILON 0x1p-10
enum { ELEMENT_BIAS = 15, ELEMENT_MANTISSA = 10 };
static inline double value_of(element stored) { return half_value(stored); }
static inline element element_of(double value) { return nearest_half(value); }
static inline element element_with_bits(uint32_t bits) { return (element)bits; }
#else
typedef float element;
#define ELEMENT_MAX 0x1.fffffep127
#define ELEMENT_MIN 0x1p-126
#define ELEMENT_EPSILON 0x1p-23
enum { ELEMENT_BIAS = 127, ELEMENT_MANTISSA = 23 };
static inline double value_of(element stored) { return stored; }
static inline element element_of(double value) { return (element)value; }
static inline element element_with_bits(uint32_t bits) {
  element stored = 0;
  memcpy(&stored, &bits, sizeof stored);
  return stored;
}
#endif

// The spacing of elements around `exact`. By bits, which an emulator runs far faster than floats.
static inline double ulp_of(double exact) {
  int64_t bits = 0;
  memcpy(&bits, &exact, sizeof bits);
  int64_t exponent = ((bits >> 52) & 0x7ff) - 1023;
  exponent = exponent < 1 - ELEMENT_BIAS ? 1 - ELEMENT_BIAS : exponent;
  exponent = exponent > ELEMENT_BIAS ? ELEMENT_BIAS : exponent;
  bits = (exponent - ELEMENT_MANTISSA + 1023) << 52;
  double ulp = 0;
  memcpy(&ulp, &bits, sizeof ulp);
  return ulp;
}

static inline uint32_t bits_of(element stored) {
  uint32_t bits = 0;
  memcpy(&bits, &stored, sizeof stored);
  return bits;
}

// The same bits, or two NaNs.
static inline bool identical(element a, element b) {
  return bits_of(a) == bits_of(b) || (isnan(value_of(a)) && isnan(value_of(b)));
}

static inline element *guarded_elements(size_t count) { return guarded(count * sizeof(element)); }

// For `prepare`: starts a page, as large allocations do, and repeats after a few values.
static inline element *workload_elements(size_t count, double low, double high) {
  guard_starts(true);
  element *buffer = guarded_elements(count);
  fill_floats(buffer, count, sizeof(element), low, high);
  return buffer;
}

// For `check`: every value drawn afresh.
static inline element *random_elements(size_t count, double low, double high) {
  element *buffer = guarded_elements(count);
  for (size_t i = 0; i < count; i++) {
    buffer[i] = element_of(random_between(low, high));
  }
  return buffer;
}

#endif  // ELEMENT_H
