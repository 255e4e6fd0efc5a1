// For the check of a kernel that returns a status. Include it after `struct problem`, which holds
// the arguments of one call, and define `invoke`.

#ifndef CONTRACT_H
#define CONTRACT_H

#include "mechanics.h"

// Calls the kernel.
static rvvk_status invoke(const struct problem *p);

static inline void expect_success(const struct problem *p) {
  expect_status_of("a sound call", invoke(p), RVVK_OK);
}

// Changes `it`, a copy of a sound problem, and expects that status. The message quotes the changes.
//   EXPECT_WITH(good, RVVK_TOO_LARGE, it.rows = SIZE_MAX, it.columns = 2);
// Give the sound problem an output that is `unmapped()`.
#define EXPECT_WITH(good, wanted, ...) \
  (it = (good), __VA_ARGS__, expect_status_of("a call with " #__VA_ARGS__, invoke(&it), wanted))
__attribute__((unused)) static struct problem it;

#endif  // CONTRACT_H
