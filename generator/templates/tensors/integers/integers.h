// The arguments of an operation on integers.

#ifndef RVVK_INTEGERS_H
#define RVVK_INTEGERS_H

#include "rvvk_extents.h"

static inline rvvk_status rvvk_check_integers(size_t n, rvvk_integer_op op, const int64_t *a,
                                              const int64_t *b, const int64_t *y) {
  if ((unsigned)op > RVVK_INTEGER_LT || (n > 0 && (a == NULL || b == NULL || y == NULL))) {
    return RVVK_INVALID_ARGUMENT;
  }
  return rvvk_too_many(n, 1) ? RVVK_TOO_LARGE : RVVK_OK;
}

#endif  // RVVK_INTEGERS_H
