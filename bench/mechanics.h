// For a family's check: the buffers, statuses and loops that most checks need.

#ifndef MECHANICS_H
#define MECHANICS_H

#include "kernel.h"

// An address at which any access crashes. As an output, it shows that a refusal wrote nothing.
static inline void *unmapped(void) {
  guard_starts(false);
  return guarded_aligned(0);
}

// For packed output. It is not blank, so that a byte that the kernel leaves out shows.
static inline void *dirty_buffer(size_t bytes) {
  return memset(guarded_aligned(bytes), 0x5a, bytes);
}

// A quarter of the time, the unmapped page comes before the next buffers, and not after them.
static inline void guard_either_end(void) { guard_starts(random_below(4) == 0); }

// A quarter of the time, there is none.
static inline element *random_bias(size_t count) {
  return random_below(4) ? random_elements(count, -1, 1) : NULL;
}

// The elements from the first of a strided matrix to its last.
static inline size_t span(size_t rows, size_t stride, size_t columns) {
  return rows > 0 && columns > 0 ? ((rows - 1) * stride) + columns : 0;
}

// Of packed weights, as another VLEN or another release may have chosen it.
static inline size_t random_panel_width(void) {
  static const size_t widths[] = {1, 5, 16, 24, 32, 64, 128, 300};
  return widths[random_below(sizeof widths / sizeof *widths)];
}

// The random cases of the long checks: `thorough` of them, or a hundred times as many. Each process
// gets its share:
//   for (struct rounds at = long_rounds(40); next_round(&at);) { use(at.round); }
struct rounds {
  uint64_t count, next, round;
};

static inline struct rounds long_rounds(uint64_t thorough) {
  const enum effort effort = job_effort();
  return (struct rounds){.count = effort == THOROUGH     ? thorough
                                  : effort == EXHAUSTIVE ? 100 * thorough
                                                         : 0};
}

static inline bool next_round(struct rounds *at) {
  do {
    at->round = at->next++;
  } while (at->round < at->count && !job_takes(at->round));
  return at->round < at->count;
}

static inline void expect_status_of(const char *what, rvvk_status got, rvvk_status wanted) {
  if (got != wanted) {
    fail("%s gives status %d, not %d", what, (int)got, (int)wanted);
  }
}

// The message quotes the call.
#define EXPECT_STATUS(wanted, call) expect_status_of(#call, call, wanted)

#endif  // MECHANICS_H
