// What the checks of every kind of convolution share. Each is compared with double precision, and
// the split into parts and the scratch must change no bit.

#include "conv/checks/cases.h"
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

// Of one output.
struct terms {
  size_t count;
  double sum;
  double magnitudes;  // their sum, with the bias's
  double most;        // what that would be if every input were the largest
  bool are_whole;
};

// A check defines these five.
static rvvk_status convolve(const struct problem *p, const rvvk_work *work);
// From OIHW or OHWI.
static const void *arrange(const struct problem *p, const element *weights);
static size_t scratch_size(const rvvk_convolution *conv);
static double allowed_error(struct terms terms);
static rvvk_convolution small_convolution(void);

// That of a sum in any order.
static inline double error_of_a_sum(struct terms terms) {
  const double error = ((double)terms.count + 1) * SUM_ROUNDING * terms.magnitudes;
  return terms.are_whole ? 0 : error + error_of_storing(terms.sum, SUM_ROUNDING);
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

static element *run(struct problem p, const element *old, size_t parts, bool with_scratch) {
  const size_t count = output_count(&p.conv);
  p.y = memcpy(guarded_elements(count), old, count * sizeof(element));
  rvvk_work work =
      with_scratch ? work_with_scratch(scratch_size(&p.conv), parts) : work_without_scratch(parts);
  for (work.part = parts; work.part-- > 0;) {
    if (convolve(&p, parts > 1 || work.scratch ? &work : NULL) != RVVK_OK) {
      fail("a good convolution is refused");
    }
  }
  return p.y;
}

// Unless the job names one.
enum chain { NO_CHAIN, ANY_CHAIN, LONE_CLIP };

static const rvvk_postops *chain_for(const rvvk_convolution *conv, enum chain chain) {
  static rvvk_postop clip;
  static const rvvk_postops clipping = {1, &clip};
  if (chain == LONE_CLIP && !job_has("steps")) {
    clip = invented_step(RVVK_OP_CLIP);
    return &clipping;
  }
  return make_chain(output_count(conv), conv->out_channels, chain == ANY_CHAIN);
}

static void check_convolution(rvvk_convolution conv, enum values values, enum chain chain) {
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
  p.post = chain_for(&conv, chain);
  const bool scratch_first = random_below(2);
  const element *y = run(p, old, 1, scratch_first);
  const element *split = run(p, old, 2 + random_below(5), !scratch_first);

  const bool channels_last = conv.layout == RVVK_NHWC;
  const struct conv_problem problem = reference_problem(&conv);
  double *exact = guarded(2 * count * sizeof(double));
  conv_reference(&problem, x.exact, weights.exact, bias.exact, exact, exact + count);
  double *most = guarded(conv.out_channels * sizeof(double));
  for (size_t channel = 0; channel < conv.out_channels; channel++) {
    most[channel] = bias.exact ? fabs(bias.exact[channel]) : 0;
    for (size_t i = 0; i < terms; i++) {
      most[channel] += factor * fabs(weights.exact[(channel * terms) + i]);
    }
  }
  const size_t plane = conv.height.output * conv.width.output;
  for (size_t i = 0; i < count; i++) {
    const size_t channel = (channels_last ? i : i / plane) % conv.out_channels;
    const double bound =
        allowed_error((struct terms){terms, exact[i], exact[count + i], most[channel], whole});
    expect_output(p.post,
                  (struct output){exact[i], bound, value_of(old[i]), value_of(y[i]), i, channel});
    if (!identical(y[i], split[i])) {
      fail("element %zu depends on the split into parts", i);
    }
  }
  release_buffers();
  count_cases(1);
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
}

// The output is an unmapped page, so a refusal that comes late crashes. `more` tries others.
static void check_refusals(void (*more)(void)) {
  guard_starts(false);
  refused = (struct problem){.conv = small_convolution(), .y = guarded(0)};
  refused.x = refused.y;
  refused.weights = arrange(&refused, random_elements(weight_count(&refused.conv), -1, 1));
  refused.post = make_chain(1, 1, false);
  check_bad_chains(refuses_chain);
  struct problem bad[] = {refused, refused, refused, refused, refused};
  bad[0].conv.width.stride = 0;
  bad[1].conv.groups = bad[1].conv.out_channels + 1;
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
    more();
  }
  release_buffers();
}

static struct problem timed;
static rvvk_work timed_work;

void prepare(void) {
  const rvvk_convolution conv = given_convolution(timed_layout());
  timed = (struct problem){.conv = conv, .x = workload_elements(input_count(&conv), -1, 1)};
  timed.bias = workload_elements(conv.out_channels, -1, 1);
  timed.y = workload_elements(output_count(&conv), -1, 1);
  timed.weights = arrange(&timed, workload_elements(weight_count(&conv), -1, 1));
  timed.post = make_chain(output_count(&conv), conv.out_channels, false);
  timed_work = (rvvk_work){guarded_aligned(scratch_size(&conv)), scratch_size(&conv), 0, 1};
}

void call(any_function *kernel) {
  subject = kernel;
  if (convolve(&timed, &timed_work) != RVVK_OK) {
    fail("the workload is refused");
  }
}
