// Checks convolution, general or depthwise, against double precision in both layouts, and that the
// split into parts and scratch change no bit.

#include "cases.h"
#include "conv/reference.h"
#include "matrix/checks/scratch.h"
#include "postops/reference.h"

struct problem {
  rvvk_convolution conv;
  const element *x, *bias;
  const void *weights;  // as the kernel takes them
  element *y;
  const rvvk_postops *post;
};

static any_function *subject;

static rvvk_status convolve(const struct problem *p, const rvvk_work *work) {
#if DEPTHWISE
  return ((kernel_function *)subject)(&p->conv, p->x, p->weights, p->bias, p->y, p->post, work);
#else
  return ((kernel_function *)subject)(&p->conv, p->x, p->weights, p->y, p->post, work);
#endif
}

// From OIHW or OHWI.
static const void *arrange(const struct problem *p, const element *weights) {
#if DEPTHWISE
  const size_t taps = p->conv.height.kernel * p->conv.width.kernel;
  element *arranged = guarded_elements(weight_count(&p->conv));
  for (size_t i = 0; i < weight_count(&p->conv); i++) {
    arranged[p->conv.layout == RVVK_NHWC ? (i % taps * p->conv.groups) + (i / taps) : i] =
        weights[i];
  }
#else
  void *arranged = guarded_aligned(CONV_FUNCTION(packed_size)(&p->conv));
  if (CONV_FUNCTION(pack)(&p->conv, weights, p->bias, arranged) != RVVK_OK) {
    fail("packing is refused");
  }
#endif
  return arranged;
}

struct tensor {
  element *stored;
  double *exact;
};

// Sums of small WHOLE numbers are exact, so that one lost term shows even in f16. The last two take
// sums to either end of the range.
enum values { ANY, WHOLE, HUGE_SUMS, TINY_SUMS };

static struct tensor random_tensor(size_t count, bool whole, double factor) {
  const struct tensor t = {guarded_elements(count), guarded(count * sizeof(double))};
  for (size_t i = 0; i < count; i++) {
    t.stored[i] = element_of(whole ? (double)random_below(3) - 1 : factor * random_between(-1, 1));
    t.exact[i] = value_of(t.stored[i]);
  }
  return t;
}

static struct conv_axis reference_axis(rvvk_conv_axis a) {
  return (struct conv_axis){a.input, a.output, a.kernel, a.stride, a.dilation, a.padding};
}

static rvvk_work work_for(const rvvk_convolution *conv, size_t parts, bool with_scratch) {
#if DEPTHWISE
  (void)conv, (void)with_scratch;
#else
  if (with_scratch) {
    return work_with_scratch(CONV_FUNCTION(scratch_size)(conv), parts);
  }
#endif
  return work_without_scratch(parts);
}

static element *run(struct problem p, const element *old, size_t parts, bool with_scratch) {
  const size_t count = output_count(&p.conv);
  p.y = memcpy(guarded_elements(count), old, count * sizeof(element));
  rvvk_work work = work_for(&p.conv, parts, with_scratch);
  for (work.part = parts; work.part-- > 0;) {
    if (convolve(&p, parts > 1 || work.scratch ? &work : NULL) != RVVK_OK) {
      fail("a good convolution is refused");
    }
  }
  return p.y;
}

static void check_convolution(rvvk_convolution conv, enum values values, bool may_invent) {
  const bool whole = values == WHOLE;
  const size_t terms = conv.height.kernel * conv.width.kernel * conv.in_channels / conv.groups;
  const double huge = 0.98 * ELEMENT_MAX / ((double)terms + 1);
  const double factor = values == HUGE_SUMS ? huge : values == TINY_SUMS ? ELEMENT_MIN / 2 : 1;
  guard_starts(random_below(2));
  const size_t count = output_count(&conv);
  const struct tensor x = random_tensor(input_count(&conv), whole, factor);
  const struct tensor weights = random_tensor(weight_count(&conv), whole, 1);
  const struct tensor bias =
      random_below(4) ? random_tensor(conv.out_channels, whole, factor) : (struct tensor){0};
  element *old = guarded_elements(count);
  fill_floats(old, count, sizeof(element), -1, 1);
  struct problem p = {conv, x.stored, bias.stored, NULL, NULL, NULL};
  p.weights = arrange(&p, weights.stored);
  p.post = make_chain(count, conv.out_channels, may_invent);
  const bool scratch_first = random_below(2);
  const element *y = run(p, old, 1, scratch_first);
  const element *split = run(p, old, 2 + random_below(5), !scratch_first);

  const bool channels_last = conv.layout == RVVK_NHWC;
  const struct conv_problem problem = {channels_last,
                                       conv.batch,
                                       conv.groups,
                                       conv.in_channels,
                                       conv.out_channels,
                                       reference_axis(conv.height),
                                       reference_axis(conv.width)};
  double *exact = guarded(2 * count * sizeof(double));
  conv_reference(&problem, x.exact, weights.exact, bias.exact, exact, exact + count);
  const size_t plane = conv.height.output * conv.width.output;
  for (size_t i = 0; i < count; i++) {
    const double bound =
        (((double)terms + 1) * ELEMENT_EPSILON / 2 * exact[count + i]) + ELEMENT_MIN;
    const size_t channel = (channels_last ? i : i / plane) % conv.out_channels;
    expect_output(p.post, (struct output){exact[i], whole ? 0 : bound, value_of(old[i]),
                                          value_of(y[i]), i, channel});
    if (!identical(y[i], split[i])) {
      fail("element %zu depends on the split into parts", i);
    }
  }
  release_buffers();
  count_cases(1);
}

// Depthwise, `outputs` gives the channels.
static rvvk_convolution random_convolution(rvvk_layout layout, size_t groups, size_t inputs,
                                           size_t outputs, size_t height, size_t width) {
  groups = DEPTHWISE ? outputs : groups;
  return (rvvk_convolution){layout,
                            1,
                            groups,
                            groups * (DEPTHWISE ? 1 : inputs),
                            groups * (DEPTHWISE ? 1 : outputs),
                            random_axis(height, 3),
                            random_axis(width, 3)};
}

static struct problem refused;

static bool refuses_chain(const rvvk_postops *post) {
  struct problem p = refused;
  p.post = post;
  return convolve(&p, NULL) == RVVK_BAD_POSTOPS;
}

static void expect_call(struct problem p, rvvk_status status, const char *what) {
  if (convolve(&p, NULL) != status) {
    fail("%s does not return status %d", what, (int)status);
  }
}

static void check_conventions(void) {
  struct problem p = refused;
  p.conv.height.input = p.conv.width.input = 2;
  struct problem null[] = {p, p, p};
  null[0].x = NULL;
  null[1].weights = NULL;
  null[2].y = NULL;
  for (size_t i = 0; i < sizeof null / sizeof *null; i++) {
    expect_call(null[i], RVVK_INVALID_ARGUMENT, "a null tensor");
  }
  p.conv.batch = p.conv.groups = p.conv.in_channels = p.conv.out_channels = INT32_MAX;
  p.conv.height.input = p.conv.height.output = 0;
  expect_call(p, RVVK_OK, "a huge empty convolution");
  if (!DEPTHWISE) {
    p = refused;
    p.conv.height.kernel = 1;
    p.conv.width.kernel = 3;
    p.weights = arrange(&p, random_elements(weight_count(&p.conv), -1, 1));
    struct problem other = p;
    other.conv.height.kernel = 3;
    other.conv.width.kernel = 1;
    expect_call(other, RVVK_BAD_WEIGHTS, "1x3 used as 3x1");
    p.conv.groups /= 2;
    p.conv.in_channels /= 2;
    p.conv.out_channels /= 2;
    expect_call(p, RVVK_BAD_WEIGHTS, "one group of two");
  }
}

// The output is an unmapped page, so a refusal that comes late crashes.
static void check_refusals(void) {
  guard_starts(false);
  refused = (struct problem){.conv = random_convolution(RVVK_NHWC, 2, 1, 2, 2, 2), .y = guarded(0)};
  refused.x = refused.y;
  refused.weights = arrange(&refused, random_elements(weight_count(&refused.conv), -1, 1));
  refused.post = make_chain(1, 1, false);
  check_bad_chains(refuses_chain);
  struct problem bad[] = {refused, refused, refused, refused, refused};
  bad[0].conv.width.stride = 0;
  bad[1].conv.out_channels++;
  bad[2].conv.height.padding = PTRDIFF_MIN;
  bad[3].conv.batch = bad[3].conv.height.output = bad[3].conv.width.output = INT32_MAX;
  bad[4].conv.in_channels *= 2;
  const rvvk_status statuses[] = {RVVK_INVALID_ARGUMENT, RVVK_INVALID_ARGUMENT, RVVK_TOO_LARGE,
                                  RVVK_TOO_LARGE,
                                  DEPTHWISE ? RVVK_INVALID_ARGUMENT : RVVK_BAD_WEIGHTS};
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    if (convolve(&bad[i], NULL) != statuses[i]) {
      fail("bad call %zu does not return status %d", i, (int)statuses[i]);
    }
  }
  if (convolve(&refused, &(rvvk_work){NULL, 0, 3, 3}) != RVVK_INVALID_ARGUMENT) {
    fail("a part beyond the last is not refused");
  }
  if (conventions_apply()) {
    check_conventions();
  }
  release_buffers();
}

static void check_layout(rvvk_layout layout) {
  const size_t lanes = (size_t)job_value("axis_lmul", 4) * vector_bytes() / sizeof(element);
  // Inputs, outputs, height and width: the edges of vectors, and then several blocks of each.
  const size_t sizes[][4] = {{lanes + 1, 3, 2, 4},
                             {2, lanes + 1, 1, 7},
                             {1, (2 * lanes) - 1, 2, 2},
                             {1, 2, 2, lanes + 1},
                             {2, 1, 1, (2 * lanes) - 1},
                             {0, 2, 1, 2},
                             {2, 2, 0, 3},
                             {131, 2, 3, 3},
                             {1, 520, 1, 5},
                             {2, 1, 5, 520}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    const size_t *s = sizes[i];
    check_convolution(random_convolution(layout, 1, s[0], s[1], s[2], s[3]), s[0] > 8 ? WHOLE : ANY,
                      s[1] * s[3] < 512 || job_effort() != QUICK);
  }
  for (size_t i = 0; i < 8; i++) {
    rvvk_convolution conv = random_convolution(layout, 1 + random_below(3), 1 + random_below(4),
                                               1 + random_below(4), 1 + random_below(5), 1 + i);
    conv.batch += i % 2;
    check_convolution(conv, i % 3 == 0 ? WHOLE : ANY, true);
  }
  // A fused chain's own range is not the convolution's.
  if (conventions_apply() && !job_has("steps")) {
    check_convolution(random_convolution(layout, 1, 1, 3, 2, 3), HUGE_SUMS, false);
    check_convolution(random_convolution(layout, 1, 1, 3, 2, 3), TINY_SUMS, false);
  }
}

void check(any_function *kernel) {
  subject = kernel;
  if (job_effort() == GIVEN) {
    check_convolution(given_convolution(RVVK_NCHW), ANY, false);
    check_convolution(given_convolution(RVVK_NHWC), ANY, false);
    return;
  }
  check_refusals();
  for (size_t round = 0; round < (job_effort() == QUICK ? 1 : 4); round++) {
    check_layout(RVVK_NCHW);
    check_layout(RVVK_NHWC);
  }
  if (job_effort() != QUICK) {
    // Several blocks of pixels, channels and K at once.
    const rvvk_layout layout = job_takes(0) ? RVVK_NCHW : RVVK_NHWC;
    rvvk_convolution conv = random_convolution(layout, 1, 33, 133, 7, 9);
    conv.height.kernel = conv.width.kernel = 2;
    check_convolution(conv, WHOLE, true);
  }
}

static struct problem timed;

void prepare(void) {
  const rvvk_convolution conv = given_convolution(timed_layout());
  timed = (struct problem){.conv = conv, .x = workload_elements(input_count(&conv), -1, 1)};
  timed.bias = workload_elements(conv.out_channels, -1, 1);
  timed.y = workload_elements(output_count(&conv), -1, 1);
  timed.weights = arrange(&timed, workload_elements(weight_count(&conv), -1, 1));
  timed.post = make_chain(output_count(&conv), conv.out_channels, false);
}

void call(any_function *kernel) {
  subject = kernel;
  if (convolve(&timed, NULL) != RVVK_OK) {
    fail("the workload is refused");
  }
}
