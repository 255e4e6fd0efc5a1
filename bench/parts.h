// For the check of a kernel that takes an rvvk_work. Its `struct problem` has that pointer as
// `work`, and the output as `y`.

#ifndef PARTS_H
#define PARTS_H

#include "contract.h"

// The scratch is dirty, as the last call would leave it.
static inline rvvk_work work_with_scratch(size_t bytes, size_t parts) {
  limit_stack(STACK_BYTES_WITH_SCRATCH);
  return (rvvk_work){memset(guarded_aligned(bytes), 0xff, bytes), bytes, 0, parts};
}

// With no scratch, or with none of its bytes.
static inline rvvk_work work_without_scratch(size_t parts) {
  limit_stack(STACK_BYTES);
  return (rvvk_work){random_below(2) ? guarded_aligned(0) : NULL, 0, 0, parts};
}

// Upwards and downwards by turns: a part that writes beyond its share shows only if it comes later.
static inline void run_parts(struct problem p, rvvk_work work) {
  static bool is_upwards;
  is_upwards ^= work.parts > 1;
  p.work = work.parts > 1 || work.scratch ? &work : NULL;
  for (size_t i = 0; i < work.parts; i++) {
    work.part = is_upwards ? i : work.parts - 1 - i;
    expect_success(&p);
  }
}

// For a kernel that takes no scratch. Half of the time there is one part.
static inline void run_in_random_parts(struct problem p) {
  run_parts(p, (rvvk_work){.parts = random_below(2) ? 1 : 2 + random_below(3)});
}

// For a kernel that takes scratch: each problem runs once with it, and once without.
struct two_runs {
  const void *old;  // the output before a call
  size_t count;     // of its elements
  size_t scratch_bytes;
  bool is_small;  // and so must take little stack even without scratch
  // What `run_whole` leaves.
  bool had_scratch;
  struct problem whole;
};

static inline struct problem run_afresh(struct problem p, const struct two_runs *runs, size_t parts,
                                        bool with_scratch) {
  const size_t bytes = runs->count * sizeof *p.y;
  p.y = memcpy(guarded(bytes), runs->old, bytes);
  const rvvk_work work =
      with_scratch ? work_with_scratch(runs->scratch_bytes, parts) : work_without_scratch(parts);
  if (runs->is_small) {
    limit_stack(STACK_BYTES_WITH_SCRATCH);
  }
  run_parts(p, work);
  return p;
}

// The first run, in one part. Returns its output, for the check to compare with its reference.
static inline const void *run_whole(struct problem p, struct two_runs *runs) {
  runs->had_scratch = random_below(2);
  runs->whole = run_afresh(p, runs, 1, runs->had_scratch);
  return runs->whole.y;
}

// The second run, which must give the same bits. Its operands may be packed otherwise.
static inline void expect_same_in_parts(struct problem p, const struct two_runs *runs,
                                        size_t parts) {
  const struct problem split = run_afresh(p, runs, parts, !runs->had_scratch);
  for (size_t i = 0; i < runs->count; i++) {
    // NOLINTNEXTLINE(readability-redundant-casting): not for int8 outputs
    if (!identical((element)split.y[i], (element)runs->whole.y[i])) {
      fail("element %zu of %zu differs in a second run, in %zu parts and %s scratch", i,
           runs->count, parts, runs->had_scratch ? "without" : "with");
    }
  }
}

static inline void expect_bad_work_refused(struct problem good) {
  static const rvvk_work part_beyond_the_last = {NULL, 0, 2, 2};
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.work = &part_beyond_the_last);
}

// For `prepare`.
static inline const rvvk_work *workload_scratch(size_t bytes) {
  static rvvk_work work;
  work = (rvvk_work){guarded_scratch(bytes), bytes, 0, 1};
  return &work;
}

#endif  // PARTS_H
