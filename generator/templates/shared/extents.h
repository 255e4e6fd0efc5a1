// The sizes of tensors, and their split among the caller's threads.

#ifndef RVVK_EXTENTS_H
#define RVVK_EXTENTS_H

#include "rvvk_internal.h"

// Whether a times b elements are too many to address. A sum of a few that pass cannot overflow.
static inline bool rvvk_too_many(size_t a, size_t b) {
  const size_t limit = SIZE_MAX / 32, surely_small = (size_t)1 << (4 * sizeof(size_t) - 3);
  return (a | b) >= surely_small && b != 0 && a > limit / b;
}

typedef struct {
  size_t begin, end;
} rvvk_range;

#ifdef RVVK_HAS_WORK
static inline bool rvvk_bad_work(const rvvk_work *work) {
  return work != NULL && work->part >= RVVK_MAX(work->parts, 1);
}

// A part's even share of `count` pieces. Pieces must not depend on VLEN, since the parts may run on
// different cores.
static inline rvvk_range rvvk_share(const rvvk_work *work, size_t count) {
  if (work == NULL || work->parts <= 1) {
    return (rvvk_range){0, count};
  }
  const size_t each = count / work->parts, extra = count % work->parts;
  const size_t begin = work->part * each + RVVK_MIN(work->part, extra);
  return (rvvk_range){begin, begin + each + (work->part < extra)};
}
#endif

#endif  // RVVK_EXTENTS_H
