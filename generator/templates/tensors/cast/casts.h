// The arguments of a cast.

#ifndef RVVK_CASTS_H
#define RVVK_CASTS_H

#include "rvvk_extents.h"

static inline rvvk_status rvvk_check_cast(size_t n, rvvk_type from, const void *x, rvvk_type to,
                                          const void *y) {
  if ((unsigned)from > RVVK_I64 || (unsigned)to > RVVK_I64 || (n > 0 && (x == NULL || y == NULL))) {
    return RVVK_INVALID_ARGUMENT;
  }
  return rvvk_too_many(n, 1) ? RVVK_TOO_LARGE : RVVK_OK;
}

#endif  // RVVK_CASTS_H
