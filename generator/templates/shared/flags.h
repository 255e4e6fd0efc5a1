// The core's floating-point flags. They tell of a rare input afterwards, so that ordinary ones pay
// little for it.

#ifndef RVVK_FLAGS_H
#define RVVK_FLAGS_H

#include "rvvk_internal.h"

#ifdef RVVK_V

enum { RVVK_OVERFLOW_FLAG = 4, RVVK_INVALID_FLAG = 16 };

// Clears the flag, and says whether it was set.
static inline bool rvvk_take_flag(unsigned long flag) {
  unsigned long flags = 0;
  __asm__ volatile("csrrc %0, 1, %1" : "=r"(flags) : "r"(flag) : "memory");  // fflags
  return flags & flag;
}

static inline void rvvk_raise_flag(unsigned long flag) {
  __asm__ volatile("csrs 1, %0" : : "r"(flag));
}

#endif  // RVVK_V
#endif  // RVVK_FLAGS_H
