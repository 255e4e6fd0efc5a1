// Static int8 by its definition, and the values that its checks draw.

#ifndef QS8_LEVELS_H
#define QS8_LEVELS_H

#include "mechanics.h"

// SPREAD takes sums to about half of the levels. With TIES, they are small, and half of them lie
// between two levels. EXTREME has the largest products that the tuned tiles take. The last two are
// for the exact path: any weights may be -128, or the biases take sums out of 32 bits.
enum values { SPREAD, TIES, EXTREME, LOWEST_PAIRS, HUGE_BIASES };

static inline int random_level(void) { return (int)random_below(256) - 128; }

static inline enum values random_values(void) {
  return random_below(2) ? SPREAD : (enum values)(1 + random_below(2));
}

static inline rvvk_quantization random_input(enum values values) {
  return (rvvk_quantization){values == TIES ? 0.5F : (float)random_between(0.01, 0.1),
                             random_level() / (values == TIES ? 2 : 1)};
}

static inline rvvk_qs8_output random_output(enum values values) {
  rvvk_qs8_output output = {values == TIES ? 1 : (float)random_between(0.01, 0.1),
                            random_level() / (random_below(4) ? 4 : 1), INT8_MIN, INT8_MAX};
  if (random_below(3) == 0) {
    output.min = random_below(2) ? output.zero_point : -(int)random_below(129);
    output.max = INT8_MAX - (int)random_below((size_t)(INT8_MAX - output.min + 2) / 2);
  }
  return output;
}

static inline int8_t *random_levels(size_t count, enum values values, int zero, int lowest) {
  int8_t *levels = guarded(count);
  for (size_t i = 0; i < count; i++) {
    const int extreme = random_below(4) ? lowest : INT8_MAX;
    const int level = values == TIES ? zero + (int)random_below(3) - 1 : random_level();
    levels[i] =
        (int8_t)(values == EXTREME || values == LOWEST_PAIRS || level < lowest ? extreme : level);
  }
  return levels;
}

// For `prepare`. They repeat, which is cheap to trace, and none is -128.
static inline int8_t *workload_levels(size_t count) {
  enum { PERIOD = 509 };
  guard_starts(true);
  int8_t *levels = guarded(count);
  for (size_t i = 0; i < count && i < PERIOD; i++) {
    levels[i] = (int8_t)((int)random_below(255) - 127);
  }
  for (size_t done = PERIOD; done < count; done *= 2) {
    memcpy(levels + done, levels, done < count - done ? done : count - done);
  }
  return levels;
}

static inline int level_of(float value, rvvk_qs8_output output) {
  const float level = nearbyintf(value) + (float)output.zero_point;
  return (int)fmaxf(fminf(level, (float)output.max), (float)output.min);
}

static inline void expect_level(int got, int expected, size_t index) {
  if (got != expected) {
    fail("element %zu is %d, not %d", index, got, expected);
  }
}

static const rvvk_quantization PLAIN_INPUT = {1, 0};
static const rvvk_qs8_output PLAIN_OUTPUT = {1, 0, INT8_MIN, INT8_MAX};

// `attempt` must refuse each of them. `has_output` is false for a kernel that takes none.
static inline void check_bad_levels(rvvk_status (*attempt)(rvvk_quantization, rvvk_qs8_output),
                                    bool has_output) {
  const rvvk_quantization bad[] = {{0, 0}, {-1, 0}, {NAN, 0}, {INFINITY, 0}, {1, 128}, {1, -129}};
  const rvvk_qs8_output clamps[] = {{1, 0, 1, 0}, {1, 0, -129, 0}, {1, 0, 0, 128}};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    expect_status_of("a bad input", attempt(bad[i], PLAIN_OUTPUT), RVVK_INVALID_ARGUMENT);
    const rvvk_qs8_output output = {bad[i].scale, bad[i].zero_point, INT8_MIN, INT8_MAX};
    if (has_output) {
      expect_status_of("a bad output", attempt(PLAIN_INPUT, output), RVVK_INVALID_ARGUMENT);
      expect_status_of("a bad clamp", attempt(PLAIN_INPUT, clamps[i % 3]), RVVK_INVALID_ARGUMENT);
    }
  }
  if (has_output) {
    expect_status_of("an infinite ratio of scales",
                     attempt((rvvk_quantization){1e30F, 0}, (rvvk_qs8_output){1e-30F, 0, 0, 0}),
                     RVVK_INVALID_ARGUMENT);
  }
}

#endif  // QS8_LEVELS_H
