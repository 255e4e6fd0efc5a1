// Checks general or depthwise convolution bit for bit, whatever the parts and the scratch.

#include "qs8/checks/filter.h"

#if DEPTHWISE
#define PACKER(name) rvvk_qs8_conv_depthwise_##name
#define SCRATCH_SIZE(conv) 0
#else
#define PACKER(name) rvvk_qs8_conv_##name
#define SCRATCH_SIZE(conv) rvvk_qs8_conv_scratch_size(conv)
#endif

struct problem {
  const rvvk_convolution *conv;
  const int8_t *x;
  const void *packed;
  int8_t *y;
  const rvvk_work *work;
};

#include "parts.h"

static kernel_function *subject;
static rvvk_convolution conv;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->conv, p->x, p->packed, p->y, p->work);
}

static rvvk_status pack_into(const struct layer *l, void *packed) {
  return PACKER(pack)(&conv, given_weights(l, &conv), l->scale, l->bias, l->input, l->output,
                      packed);
}

static void *pack(const struct layer *l) {
  void *packed = guarded_aligned(PACKER(packed_size)(&conv));
  expect_status_of("packing", pack_into(l, packed), RVVK_OK);
  return packed;
}

static double *less_zero(const int8_t *levels, size_t count, int zero) {
  double *values = guarded(count * sizeof(double));
  for (size_t i = 0; i < count; i++) {
    values[i] = levels[i] - zero;
  }
  return values;
}

static void check_convolution(rvvk_convolution given, enum values values) {
  conv = given;
  guard_starts(random_below(2));
  const struct layer l = random_layer(conv.out_channels, steps_of(&conv), values);
  const int8_t *x = random_levels(input_count(&conv), values, l.input.zero_point, INT8_MIN);
  const size_t count = output_count(&conv);
  double *sums = guarded(count * sizeof(double));
  const struct conv_problem problem = reference_problem(&conv);
  conv_reference(&problem, less_zero(x, input_count(&conv), l.input.zero_point),
                 less_zero(given_weights(&l, &conv), l.n * l.k, 0), NULL, sums, NULL);
  const struct problem p = {&conv, x, .packed = pack(&l)};
  struct two_runs runs = {dirty_buffer(count), count, .scratch_bytes = SCRATCH_SIZE(&conv)};
  const int8_t *y = run_whole(p, &runs);
  const size_t run = conv.layout == RVVK_NHWC ? 1 : conv.height.output * conv.width.output;
  for (size_t i = 0; i < count; i++) {
    expect_level(y[i], level_of_sum(&l, i / run % l.n, (int64_t)sums[i]), i);
  }
  expect_same_in_parts(p, &runs, 2 + random_below(5));
  release_buffers();
  count_cases(1);
}

static void check_refusals(void) {
  const rvvk_convolution tiny = {RVVK_NHWC, 1, 2, 2, 2, {3, 1, 1, 1, 1, 0}, {3, 1, 3, 1, 1, 0}};
  conv = tiny;
  check_bad_layers(pack_into, 2, 3);
  const struct layer l = random_layer(2, 3, SPREAD);
  const struct problem good = {&conv, unmapped(), pack(&l), unmapped(), NULL};
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.conv = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.packed = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, conv.width.stride = 0);
  EXPECT_WITH(good, RVVK_TOO_LARGE, conv = tiny, conv.height.padding = PTRDIFF_MIN);
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, conv.height = tiny.width, conv.width = tiny.height);
  if (DEPTHWISE) {
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, conv = tiny, conv.layout = RVVK_NCHW);
    EXPECT_WITH(good, RVVK_TOO_LARGE, conv = tiny, conv.width.kernel = 513);
  }
  conv = tiny;
  conv.batch = conv.groups = conv.in_channels = conv.out_channels = INT32_MAX;
  EXPECT_WITH(good, RVVK_OK, conv.height.input = conv.height.output = 0, it.x = it.y = NULL);
  release_buffers();
}

// IME takes groups of patches from where they lie, gathers those at the edges, and does either in
// pieces if they are long. Without scratch, the last are too long to be rearranged whole.
static void check_padded_images(void) {
  // Inputs, outputs, the output's height and width, and the stride.
  const size_t sizes[][5] = {
      {8, 17, 4, 13, 1}, {16, 2, 3, 10, 2}, {136, 2, 3, 9, 1}, {264, 1, 3, 9, 1}};
  for (size_t i = 0; i < (job_effort() == QUICK ? 2 : sizeof sizes / sizeof *sizes); i++) {
    const size_t *s = sizes[i];
    const rvvk_conv_axis height = {s[2] * s[4], s[2], 3, s[4], 1, 1};
    const rvvk_conv_axis width = {s[3] * s[4], s[3], 3, s[4], 1, 1};
    check_convolution((rvvk_convolution){RVVK_NHWC, 1, 1, s[0], s[1], height, width}, SPREAD);
  }
}

static void check_layout(rvvk_layout layout) {
  const size_t lanes = (size_t)job_value("axis_lmul", 4) * vector_bytes() / sizeof(int32_t);
  // Inputs, outputs, height and width: the edges of vectors, and then several blocks of each.
  const size_t sizes[][4] = {{2, lanes + 1, 1, 7}, {1, (2 * lanes) - 1, 2, 2},
                             {1, 2, 2, lanes + 1}, {0, 2, 1, 2},
                             {2, 2, 0, 3},         {131, 2, 3, 3},
                             {1, 520, 1, 2},       {2, 1, 2, 300}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    const size_t *s = sizes[i];
    check_convolution(random_convolution(layout, 1, s[0], s[1], s[2], s[3]), random_values());
  }
  for (size_t i = 0; i < 8; i++) {
    rvvk_convolution c = random_convolution(layout, 1 + random_below(3), 1 + random_below(4),
                                            1 + random_below(4), 1 + random_below(5), 1 + i);
    c.batch += i % 2;
    check_convolution(c, random_values());
  }
  // Groups, inputs, outputs, the window's sides and the width. In general, patches that are read in
  // place; and depthwise, windows that slide.
  const size_t windows[][6] = {
      {1, 3, 2, 3, 3, 37},        {1, 2, 2, 6, 5, 5},   {1, 21, 2, 3, 3, 5},
      {2, 9, 2, 2, 3, 5},         {1, 64, 9, 3, 3, 1},  {1, 270, 2, 1, 2, 5},
      {1, 3, lanes + 1, 3, 3, 4}, {1, 1, 1, 3, 3, 180}, {1, 1, 2, 16, 32, 3}};
  for (size_t i = 0; layout == RVVK_NHWC && i < sizeof windows / sizeof *windows; i++) {
    const size_t *s = windows[i];
    rvvk_convolution c = random_convolution(layout, s[0], s[1], s[2], 2, s[5]);
    c.height.kernel = s[3];
    c.width = usual_axis(s[5], s[4], 1 + (i / 2 % 2));
    check_convolution(c, i == 6 ? EXTREME : random_values());
  }
  // Few channels, which go several pixels to a vector, down more rows than make a band.
  for (size_t i = 0; DEPTHWISE && i < 6; i++) {
    const size_t kernel = i < 4 ? 3 : 2 + random_below(4);
    rvvk_convolution c = random_convolution(layout, 1, 1, 1 + random_below(3), i ? 9 : 35, 1);
    c.batch += i == 1;
    c.height = i % 3 == 2 ? c.height : usual_axis(c.height.output, kernel, 1 + (i % 2));
    c.width = usual_axis(3 + random_below(i == 1 ? 40 : 9), kernel, 1);
    c.width.dilation += i == 3;
    check_convolution(c, random_values());
  }
  if (layout == RVVK_NHWC && !DEPTHWISE) {
    check_convolution(tiled_convolution(sizeof(int32_t)), SPREAD);
    check_convolution(crowded_convolution(1), SPREAD);
    for (size_t i = 0; i < GROUPED_CASES; i += job_effort() == QUICK ? 3 : 1) {
      check_convolution(grouped_convolution(layout, i), SPREAD);
    }
  }
  for (size_t i = 0; i < 4; i++) {
    rvvk_convolution c = random_convolution(layout, 2, 3, i < 2 ? 3 : lanes + 1, 2, 3);
    c.batch += i < 2;
    c.height = usual_axis(2, 3, 1);
    c.width = i < 2 ? c.width : usual_axis(3, 3, 1);
    check_convolution(c, i % 2 ? LOWEST_PAIRS : HUGE_BIASES);
  }
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() != GIVEN) {
    check_refusals();
  }
  if (job_effort() != GIVEN && !DEPTHWISE) {
    check_padded_images();
  }
  for (rvvk_layout layout = DEPTHWISE ? RVVK_NHWC : RVVK_NCHW; layout <= RVVK_NHWC; layout++) {
    if (job_effort() == GIVEN) {
      check_convolution(given_convolution(layout), SPREAD);
      continue;
    }
    for (size_t round = 0; round < (job_effort() == QUICK ? 1 : 4); round++) {
      check_layout(layout);
    }
    if (job_effort() != QUICK && job_takes(layout)) {
      // Several blocks of pixels, channels and K at once.
      rvvk_convolution c = random_convolution(layout, 1, 67, 133, 7, 9);
      c.height.kernel = c.width.kernel = 2;
      check_convolution(c, SPREAD);
    }
  }
}

static struct problem timed = {.conv = &conv};

void prepare(void) {
  conv = given_convolution(timed_layout());
  const struct layer l = workload_layer(conv.out_channels, steps_of(&conv));
  timed.x = workload_levels(input_count(&conv));
  timed.y = workload_levels(output_count(&conv));
  timed.packed = pack(&l);
  timed.work = workload_scratch(SCRATCH_SIZE(&conv));
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
