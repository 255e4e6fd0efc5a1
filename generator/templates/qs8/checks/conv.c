// Checks general or depthwise convolution bit for bit, whatever the parts and the scratch.

#include "matrix/checks/scratch.h"
#include "qs8/checks/filter.h"

#if DEPTHWISE
#define PACKER(name) rvvk_qs8_conv_depthwise_##name
#define SCRATCH_SIZE(conv) 0
#else
#define PACKER(name) rvvk_qs8_conv_##name
#define SCRATCH_SIZE(conv) rvvk_qs8_conv_scratch_size(conv)
#endif

static kernel_function *subject;
static rvvk_convolution conv;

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
  const size_t run = conv.layout == RVVK_NHWC ? 1 : conv.height.output * conv.width.output;
  int8_t *expected = guarded(count);
  for (size_t i = 0; i < count; i++) {
    expected[i] = (int8_t)level_of_sum(&l, i / run % l.n, (int64_t)sums[i]);
  }
  const void *packed = pack(&l);
  const size_t scratch_in = random_below(2);
  for (size_t round = 0; round < 2; round++) {
    const size_t parts = 1 + (round * (1 + random_below(5)));
    int8_t *y = memset(guarded(count), 0x5a, count);
    rvvk_work work = round == scratch_in ? work_with_scratch(SCRATCH_SIZE(&conv), parts)
                                         : work_without_scratch(parts);
    for (work.part = parts; work.part-- > 0;) {
      const rvvk_work *share = parts > 1 || work.scratch ? &work : NULL;
      expect_status_of("a convolution", subject(&conv, x, packed, y, share), RVVK_OK);
    }
    for (size_t i = 0; i < count; i++) {
      expect_level(y[i], expected[i], i);
    }
  }
  release_buffers();
  count_cases(1);
}

// The output is an unmapped page, so a refusal that comes late crashes.
static void check_refusals(void) {
  const rvvk_convolution good = {RVVK_NHWC, 1, 2, 2, 2, {3, 1, 1, 1, 1, 0}, {3, 1, 3, 1, 1, 0}};
  conv = good;
  check_bad_layers(pack_into, 2, 3);
  const struct layer l = random_layer(2, 3, SPREAD);
  const void *packed = pack(&l);
  int8_t *unmapped = guarded(0);
  rvvk_convolution bad[] = {good, good, good, good, good};
  bad[0].width.stride = 0;
  bad[1].height.padding = PTRDIFF_MIN;
  bad[2].height = good.width;
  bad[2].width = good.height;
  bad[3].layout = RVVK_NCHW;
  bad[4].width.kernel = 513;
  const rvvk_status statuses[] = {RVVK_INVALID_ARGUMENT, RVVK_TOO_LARGE, RVVK_BAD_WEIGHTS,
                                  RVVK_INVALID_ARGUMENT, RVVK_TOO_LARGE};
  for (size_t i = 0; i < (DEPTHWISE ? 5 : 3); i++) {
    expect_status_of("a bad call", subject(&bad[i], unmapped, packed, unmapped, NULL), statuses[i]);
  }
  const rvvk_status nulls[] = {
      subject(NULL, unmapped, packed, unmapped, NULL), subject(&good, NULL, packed, unmapped, NULL),
      subject(&good, unmapped, NULL, unmapped, NULL), subject(&good, unmapped, packed, NULL, NULL),
      subject(&good, unmapped, packed, unmapped, &(rvvk_work){NULL, 0, 3, 3})};
  for (size_t i = 0; i < sizeof nulls / sizeof *nulls; i++) {
    expect_status_of("a null pointer, or a part beyond the last", nulls[i], RVVK_INVALID_ARGUMENT);
  }
  conv.batch = conv.groups = conv.in_channels = conv.out_channels = INT32_MAX;
  conv.height.input = conv.height.output = 0;
  expect_status_of("a huge empty convolution", subject(&conv, NULL, packed, NULL, NULL), RVVK_OK);
  release_buffers();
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

static struct {
  const int8_t *x;
  const void *packed;
  int8_t *y;
  rvvk_work work;
} timed;

void prepare(void) {
  conv = given_convolution(timed_layout());
  const struct layer l = workload_layer(conv.out_channels, steps_of(&conv));
  timed.x = workload_levels(input_count(&conv));
  timed.y = workload_levels(output_count(&conv));
  timed.packed = pack(&l);
  timed.work = (rvvk_work){guarded_aligned(SCRATCH_SIZE(&conv)), SCRATCH_SIZE(&conv), 0, 1};
}

void call(any_function *kernel) {
  expect_status_of("the workload",
                   ((kernel_function *)kernel)(&conv, timed.x, timed.packed, timed.y, &timed.work),
                   RVVK_OK);
}
