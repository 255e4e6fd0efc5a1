// For checks: finite inputs at both ends of the range.

#ifndef SHARED_MAGNITUDES_H
#define SHARED_MAGNITUDES_H

#include "kernel.h"

enum magnitudes {
  ORDINARY,
  HIGHEST,     // all the largest number, where any excess overflows
  LOWEST,      // all its negative
  VERY_LARGE,  // of both signs
  VERY_SMALL,  // subnormal, or nearly
  MAGNITUDES,
};

// An ordinary value lies between -4 and 4.
static inline element element_among(enum magnitudes magnitudes) {
  switch (magnitudes) {
    case HIGHEST:
      return element_of(ELEMENT_MAX);
    case LOWEST:
      return element_of(-ELEMENT_MAX);
    case VERY_LARGE:
      return element_of(ELEMENT_MAX * fmax(fmin(random_between(-2, 2), 1), -1));
    case VERY_SMALL:
      return element_of(ldexp(random_between(-2, 2) * ELEMENT_MIN, -(int)random_below(12)));
    default:
      return element_of(random_between(-4, 4));
  }
}

static inline element *elements_among(enum magnitudes magnitudes, size_t count) {
  element *buffer = guarded_elements(count);
  for (size_t i = 0; i < count; i++) {
    buffer[i] = element_among(magnitudes);
  }
  return buffer;
}

#endif  // SHARED_MAGNITUDES_H
