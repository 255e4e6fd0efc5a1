// Checks pooling against double precision.

#include "kernel.h"
#include "pool/cases.h"
#include "pool/reference.h"
#include "postops/edges.h"
#include "shared/magnitudes.h"

struct problem {
  const rvvk_pooling *pooling;
  const element *x;
  element *y;
  const rvvk_postops *post;
  const rvvk_work *work;
};

#include "parts.h"
#include "postops/refusals.h"

static kernel_function *subject;

static size_t taps_of(const rvvk_pooling *pooling) {
  return pool_axis(pooling, 0).kernel * pool_axis(pooling, 1).kernel * pool_axis(pooling, 2).kernel;
}

static rvvk_status invoke(const struct problem *p) {
  return subject(p->pooling, p->x, p->y, p->post, p->work);
}

// Inputs are below this, but for the special ones.
enum { MAGNITUDE = 4 };

// Sixty-fourths if `coarse`: quick to draw, and they meet the operands of comparisons.
static element draw(bool coarse) {
  static const double special[] = {NAN, NAN, -INFINITY, -INFINITY, INFINITY, -0.0};
  if (coarse) {
    return element_of(((int)random_below(512) - 256) * 0x1p-6);
  }
  return element_of(random_below(24) ? random_between(-MAGNITUDE, 1) : special[random_below(6)]);
}

struct tensors {
  element *x;
  double *values;
};

static struct tensors make_input(const rvvk_pooling *pooling, bool coarse) {
  enum { DISTINCT = 509 };
  const size_t count = pool_inputs(pooling);
  const struct tensors input = {guarded_elements(count), guarded(count * sizeof(double))};
  for (size_t i = 0; i < count; i++) {
    const size_t earlier = random_below(DISTINCT);
    input.x[i] = i < DISTINCT ? draw(coarse) : input.x[earlier];
    input.values[i] = i < DISTINCT ? value_of(input.x[i]) : input.values[earlier];
  }
  // With many NaNs every tile is done again, and a tap that nothing watches would not show.
  if (coarse && count > 0 && job_effort() != GIVEN && random_bits() % 2) {
    const size_t lone = random_below(count);
    input.x[lone] = element_of(input.values[lone] = random_bits() % 2 ? NAN : -NAN);
  }
  return input;
}

static void check_case(const rvvk_pooling *pooling, struct tensors input, bool given) {
  const size_t count = pool_outputs(pooling);
  const rvvk_postops *post =
      make_chain_for(order_of(pooling->layout == RVVK_NHWC), count, pooling->channels, !given);
  double old[61];
  element stored[61];
  for (size_t i = 0; i < 61; i++) {
    stored[i] = draw(true);
    old[i] = value_of(stored[i]);
  }
  element *y = guarded_elements(count);
  for (size_t i = 0; i < count; i++) {
    y[i] = stored[i % 61];
  }
  const struct problem p = {pooling, input.x, y, post, NULL};
  given ? expect_success(&p) : run_in_random_parts(p);

  double *exact = guarded(count * sizeof(double));
  pool_reference(pooling, input.values, exact, -ELEMENT_MAX);
  double *magnitudes = NULL;
  if (pooling->mode != RVVK_POOL_MAX && !given) {
    double *absolute = guarded(pool_inputs(pooling) * sizeof(double));
    for (size_t i = pool_inputs(pooling); i-- > 0;) {
      absolute[i] = fabs(input.values[i]);
    }
    magnitudes = guarded(count * sizeof(double));
    pool_reference(pooling, absolute, magnitudes, 0);
  }
  const size_t taps = taps_of(pooling);
  // Up to 2^16 coarse values sum exactly, which leaves only the roundings of the division.
  const double roundings = (double)(given && taps <= 1 << 16 ? 4 : taps + 4) * 0x1p-24;
  const size_t run =
      pooling->layout == RVVK_NHWC || count == 0 ? 1 : count / pooling->batch / pooling->channels;
  for (size_t i = 0; i < count; i++) {
    double tolerance = 0;
    if (pooling->mode != RVVK_POOL_MAX && isfinite(exact[i])) {
      const double rough = taps <= 1 << 16 ? fabs(exact[i]) : MAGNITUDE;
      tolerance = ulp_of(exact[i]) + (roundings * (magnitudes ? magnitudes[i] : rough));
    }
    expect_average(post, (struct output){exact[i], tolerance, old[i % 61], value_of(y[i]), i,
                                         i / run % pooling->channels});
  }
  count_cases(count);
}

// Without the conventions, a function need not know the last mode.
static size_t known_modes(void) { return conventions_apply() ? 4 : 3; }

static void check_every_way(rvvk_pooling pooling, bool given) {
  for (size_t way = 0; way < 2 * known_modes(); way++) {
    guard_starts(way % 3 == 1);
    pooling.layout = way % 2 ? RVVK_NHWC : RVVK_NCHW;
    pooling.mode = (rvvk_pool_mode)(way / 2);
    check_case(&pooling, make_input(&pooling, given), given);
    release_buffers();
  }
}

static void check_one_way(rvvk_pooling pooling, rvvk_layout layout, size_t mode) {
  guard_either_end();
  pooling.layout = layout;
  pooling.mode = (rvvk_pool_mode)(mode % known_modes());
  check_case(&pooling, make_input(&pooling, random_bits() % 2), false);
  release_buffers();
}

static void check_random(size_t longest, size_t channels) {
  const rvvk_pooling pooling = random_pooling(longest, channels);
  check_one_way(pooling, random_bits() % 2 ? RVVK_NHWC : RVVK_NCHW, random_below(known_modes()));
}

// `n` lanes in each of the ways that a vector can lie.
static void check_lanes(size_t n, size_t mode) {
  check_one_way(one_dimension(n, (rvvk_pool_axis){2, 1, 2, 1, 1, 0}), RVVK_NHWC, mode);
  check_one_way(one_dimension(1, (rvvk_pool_axis){n, n, 2, 1, 1, 1}), RVVK_NCHW, mode);
  // Windows of 3 with padding and without, and of 2, which the max takes by pairs.
  const rvvk_pool_axis halving[] = {
      {2 * n, n, 3, 2, 1, 1}, {(2 * n) + 1, n, 3, 2, 1, 0}, {2 * n, n, 2, 2, 1, 0}};
  for (size_t i = 0; i < 3 && mode == RVVK_POOL_MAX; i++) {
    check_one_way(one_dimension(1, halving[i]), RVVK_NCHW, mode);
  }
  check_one_way(one_dimension(2, (rvvk_pool_axis){n, 1, n, 1, 1, 0}), RVVK_NCHW, mode);
}

static void check_edges(void) {
  const size_t lanes = job_value("axis_lmul", 1) * vector_bytes() / sizeof(element);
  for (size_t mode = 0; mode < 2; mode++) {
    check_lanes(lanes + 1, mode);
    check_lanes((2 * lanes) - 1, mode);
  }
  check_every_way(one_dimension(2, (rvvk_pool_axis){4, 8, 3, 1, 1, 3}), false);
  check_every_way(one_dimension(2, (rvvk_pool_axis){30, 3, 17, 40, 2, 9}), false);
  check_every_way(one_dimension(0, (rvvk_pool_axis){2, 2, 1, 1, 1, 0}), false);
  check_every_way(one_dimension(2, (rvvk_pool_axis){0, 2, 1, 1, 1, 0}), false);
  check_every_way(one_dimension(2, (rvvk_pool_axis){2, 0, 1, 1, 1, 0}), false);
  // More rows and planes than are taken without a loop.
  const rvvk_pooling deep = {.batch = 1,
                             .channels = 2,
                             .dimensions = 3,
                             .axes = {{2, 1, 2, 1, 1, 0}, {6, 2, 5, 3, 1, 1}, {4, 2, 3, 2, 1, 1}}};
  check_every_way(deep, false);
  // Rows that are alike, within each image and from one into the next.
  for (size_t height = 6; height <= 7; height++) {
    const rvvk_pooling halving = {.batch = 2,
                                  .channels = 2,
                                  .dimensions = 2,
                                  .axes = {{height, 3, 2, 2, 1, 0}, {4, 2, 2, 2, 1, 0}}};
    check_every_way(halving, false);
  }
  // More than one tile of columns, and of channels.
  const size_t mode = random_below(3);
  check_one_way(one_dimension(1, (rvvk_pool_axis){1100, 30, 3, 40, 1, 1}), RVVK_NCHW, mode);
  check_one_way(one_dimension(1025, (rvvk_pool_axis){1, 1, 1, 1, 1, 0}), RVVK_NHWC, mode + 1);
}

static void check_long(void) {
  check_every_way(one_dimension(1, (rvvk_pool_axis){2200, 1100, 3, 2, 1, 1}), false);
  check_every_way(one_dimension(2, (rvvk_pool_axis){1500, 700, 3, 2, 2, 2}), false);
  check_every_way(one_dimension(1100, (rvvk_pool_axis){3, 1, 3, 1, 1, 0}), false);
  check_every_way(one_dimension(1100, (rvvk_pool_axis){3, 2, 2, 2, 1, 1}), false);
  check_every_way(one_dimension(2, (rvvk_pool_axis){900, 9, 3, 100, 300, 200}), false);
}

static void check_refusals(void) {
  const rvvk_pooling tiny = one_dimension(1, (rvvk_pool_axis){1, 1, 1, 1, 1, 0});
  rvvk_pooling changed = tiny;
  const struct problem good = {&changed, unmapped(), unmapped(), make_chain(1, 1, false), NULL};
  expect_bad_chains_refused(good);
  changed.layout = RVVK_NCHW;
  expect_rows_refused(good);
  changed = tiny;
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.pooling = NULL);
  if (conventions_apply()) {
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  }
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, changed.dimensions = 0);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, changed.dimensions = 4);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, changed = tiny, changed.axes[0].kernel = 0);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, changed = tiny, changed.axes[0].stride = 0);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, changed = tiny, changed.axes[0].dilation = 0);
  EXPECT_WITH(good, RVVK_TOO_LARGE, changed = tiny, changed.axes[0].padding = PTRDIFF_MIN);
  EXPECT_WITH(good, RVVK_TOO_LARGE, changed = tiny,
              changed.batch = changed.channels = SIZE_MAX / 2);
  for (int way = 0; way < 4 && conventions_apply(); way++) {
    changed = one_dimension(way / 2, (rvvk_pool_axis){1, 1 - (way / 2), 1, 1, 1, 0});
    changed.layout = way % 2 ? RVVK_NHWC : RVVK_NCHW;
    EXPECT_WITH(good, RVVK_OK, changed.batch = SIZE_MAX >> 24, it.x = it.y = NULL);
  }
  release_buffers();
}

static void check_among(enum magnitudes magnitudes, rvvk_pooling pooling) {
  const size_t count = pool_inputs(&pooling);
  const struct tensors input = {elements_among(magnitudes, count), guarded(count * sizeof(double))};
  for (size_t i = 0; i < count; i++) {
    input.values[i] = value_of(input.x[i]);
  }
  check_case(&pooling, input, false);
  release_buffers();
}

static void check_ends_of_range(void) {
  // Lanes along the channels, the columns and the window.
  static const rvvk_pool_axis widths[] = {
      {5, 3, 3, 2, 1, 1}, {5, 3, 3, 2, 1, 1}, {7, 1, 7, 1, 1, 0}};
  for (size_t way = 0; way < 3; way++) {
    rvvk_pooling pooling = {.layout = way ? RVVK_NCHW : RVVK_NHWC,
                            .batch = 1,
                            .channels = 2,
                            .dimensions = 2,
                            .axes = {{3, 2, 2, 2, 1, 0}, widths[way]}};
    for (enum magnitudes magnitudes = HIGHEST; magnitudes < MAGNITUDES; magnitudes++) {
      pooling.mode = (rvvk_pool_mode)(1 + random_below(3));
      check_among(magnitudes, pooling);
    }
  }
}

// Parts divide the channels. A sum that overflows in one of them must change no bit in another.
static void check_split_channels(rvvk_layout layout) {
  enum { CHANNELS = 99, TAPS = 7 };
  rvvk_pooling pooling = one_dimension(CHANNELS, (rvvk_pool_axis){TAPS, 1, TAPS, 1, 1, 0});
  pooling.layout = layout;
  pooling.mode = RVVK_POOL_AVERAGE;
  element *x = random_elements(pool_inputs(&pooling), -1, 1);
  for (size_t tap = 0; tap < TAPS; tap++) {
    x[layout == RVVK_NHWC ? tap * CHANNELS : tap] = element_of(ELEMENT_MAX);
  }
  const rvvk_postops *post =
      make_chain_for(order_of(layout == RVVK_NHWC), CHANNELS, CHANNELS, true);
  const struct problem p = {&pooling, x, NULL, post, NULL};
  struct two_runs runs = {.old = random_elements(CHANNELS, -1, 1), .count = CHANNELS};
  run_whole(p, &runs);
  expect_same_in_parts(p, &runs, 2 + random_below(3));
  release_buffers();
  check_one_way(pooling, layout, random_below(2));
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  const enum effort effort = job_effort();
  if (effort == GIVEN) {
    check_every_way(job_pooling(), true);
    return;
  }
  check_refusals();
  if (conventions_apply()) {
    check_ends_of_range();
    check_split_channels(RVVK_NCHW);
    check_split_channels(RVVK_NHWC);
  }
  check_edges();
  for (int round = 0; round < 24; round++) {
    check_random(6, 3);
  }
  if (effort != QUICK && job_takes(0)) {
    check_long();
  }
  for (struct rounds at = long_rounds(150); next_round(&at);) {
    check_random(at.round % 2 ? 40 : 5, at.round % 2 ? 3 : 24);
  }
}

static struct {
  rvvk_pooling pooling;
  element *x, *y;
  const rvvk_postops *post;
} workload;

// That of an average, before any post-op.
static double workload_bound(size_t index, double result) {
  (void)index;
  return ulp_of(result) + ((double)(taps_of(&workload.pooling) + 4) * 0x1p-24 * MAGNITUDE);
}

void prepare(void) {
  workload.pooling = job_pooling();
  const size_t outputs = pool_outputs(&workload.pooling);
  workload.x = workload_elements(pool_inputs(&workload.pooling), -MAGNITUDE, MAGNITUDE);
  workload.y = workload_elements(outputs, 0, 0);
  workload.post = make_chain(outputs, workload.pooling.channels, false);
  if (workload.pooling.mode != RVVK_POOL_MAX) {
    allow_error(workload.y, sizeof(element), workload_bound);
  }
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(&workload.pooling, workload.x, workload.y, workload.post, NULL);
}
