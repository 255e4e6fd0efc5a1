// For the check of a kernel that takes post-ops. Its `struct problem` has that pointer as `post`.

#ifndef POSTOPS_REFUSALS_H
#define POSTOPS_REFUSALS_H

#include "contract.h"
#include "postops/reference.h"

static inline bool refuses_chain(const rvvk_postops *post) {
  it.post = post;
  return invoke(&it) == RVVK_BAD_POSTOPS;
}

static inline void expect_bad_chains_refused(struct problem good) {
  it = good;
  check_bad_chains(refuses_chain);
}

// For an image whose channels are first.
static inline void expect_rows_refused(struct problem good) {
  const rvvk_postop step = {.op = RVVK_OP_MUL, .operand = unmapped(), .broadcast = RVVK_PER_ROW};
  it = good;
  if (!refuses_chain(&(rvvk_postops){1, &step})) {
    fail("does not refuse an operand for each row, with channels first");
  }
}

#endif  // POSTOPS_REFUSALS_H
