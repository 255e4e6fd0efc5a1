// For checks: the lengths at which a loop over strips can go wrong.

#ifndef SHARED_LENGTHS_H
#define SHARED_LENGTHS_H

#include "harness.h"

// The lengths from 1 below to 1 above each count of whole registers, up to `most_registers`:
//   for (struct lengths at = lengths_around(lanes, 32); next_length(&at);) { use(at.n); }
struct lengths {
  size_t lanes, most_registers, step, n;
};

static inline struct lengths lengths_around(size_t lanes, size_t most_registers) {
  return (struct lengths){lanes, most_registers, 0, 0};
}

// Also guards the starts of buffers at the whole lengths, and their ends at the others.
static inline bool next_length(struct lengths *at) {
  static const size_t registers[] = {0, 1, 2, 4, 6, 8, 16, 32};
  const size_t step = ++at->step;  // from 1, since no length is below 0
  const bool is_more =
      step / 3 < sizeof registers / sizeof *registers && registers[step / 3] <= at->most_registers;
  at->n = is_more ? (registers[step / 3] * at->lanes) + (step % 3) - 1 : 0;
  guard_starts(is_more && step % 3 == 1);
  return is_more;
}

#endif  // SHARED_LENGTHS_H
