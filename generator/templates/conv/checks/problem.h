// What the checks of every kind of convolution share. Each is compared with double precision, and
// the split into parts and the scratch must change no bit.

#include "conv/checks/cases.h"

struct problem {
  rvvk_convolution conv;
  const element *x, *bias;
  const void *weights;  // as the kernel takes them
  element *y;
  const rvvk_postops *post;
  const rvvk_work *work;
};

#include "parts.h"
#include "postops/refusals.h"

static kernel_function *subject;

// Of one output.
struct terms {
  size_t count;
  double sum;
  double magnitudes;  // their sum, with the bias's
  double most;        // what that would be if every input were the largest
  bool are_whole;
};

// A check defines `invoke`, and these four.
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

// In one part, with scratch.
static inline const element *run_once(struct problem p) {
  const size_t count = output_count(&p.conv);
  p.y = random_elements(count, 0, 1);
  run_parts(p, work_with_scratch(scratch_size(&p.conv), 1));
  return p.y;
}

// Unless the job names one.
enum chain { NO_CHAIN, ANY_CHAIN, LONE_CLIP, ANY_TAIL };

// A residual, an activation or both, as a kernel may apply them in registers.
static const rvvk_postops *tail_for(const rvvk_convolution *conv) {
  static rvvk_postop steps[2];
  static rvvk_postops tail;
  steps[0] = (rvvk_postop){.op = RVVK_OP_ADD, .broadcast = RVVK_PER_ELEMENT};
  give_operands(&steps[0], output_count(conv), conv->out_channels);
  steps[1] = invented_activation();
  const size_t draw = random_below(4);
  tail = (rvvk_postops){draw < 2 ? 1 : 2, steps + (draw == 1)};
  return &tail;
}

static const rvvk_postops *chain_for(const rvvk_convolution *conv, enum chain chain) {
  static rvvk_postop clip;
  static const rvvk_postops clipping = {1, &clip};
  if (chain == LONE_CLIP && !job_has("steps")) {
    clip = invented_step(RVVK_OP_CLIP);
    return &clipping;
  }
  if (chain == ANY_TAIL && !job_has("steps")) {
    return tail_for(conv);
  }
  return make_chain_for(order_of(conv->layout == RVVK_NHWC), output_count(conv), conv->out_channels,
                        chain == ANY_CHAIN);
}

static void check_twice(rvvk_convolution conv, enum values values, enum chain chain, bool splits) {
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
  struct problem p = {.conv = conv, .x = x.stored, .bias = bias.stored};
  p.weights = arrange(&p, weights.stored);
  p.post = chain_for(&conv, chain);
  struct two_runs runs = {old, count, .scratch_bytes = scratch_size(&conv)};
  const element *y = run_whole(p, &runs);
  expect_same_in_parts(p, &runs, splits ? 2 + random_below(5) : 1);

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
  }
  release_buffers();
  count_cases(1);
}

static void check_convolution(rvvk_convolution conv, enum values values, enum chain chain) {
  check_twice(conv, values, chain, true);
}

// `more` tries others.
static void check_refusals(void (*more)(struct problem good)) {
  struct problem good = {.conv = small_convolution(), .x = unmapped(), .y = unmapped()};
  good.weights = arrange(&good, random_elements(weight_count(&good.conv), -1, 1));
  good.post = make_chain(1, 1, false);
  expect_bad_chains_refused(good);
  struct problem planar = good;
  planar.conv.layout = RVVK_NCHW;
  expect_rows_refused(planar);
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.conv.width.stride = 0);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.conv.groups = it.conv.out_channels + 1);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.conv.height.padding = PTRDIFF_MIN);
  EXPECT_WITH(good, RVVK_TOO_LARGE,
              it.conv.batch = it.conv.height.output = it.conv.width.output = INT32_MAX);
  EXPECT_WITH(good, DEPTHWISE ? RVVK_INVALID_ARGUMENT : RVVK_BAD_WEIGHTS, it.conv.in_channels *= 2);
  if (conventions_apply()) {
    more(good);
    good.conv.height.input = good.conv.width.input = 2;
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.weights = NULL);
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
    good.conv.batch = good.conv.groups = good.conv.in_channels = good.conv.out_channels = INT32_MAX;
    EXPECT_WITH(good, RVVK_OK, it.conv.height.input = it.conv.height.output = 0);
  }
  release_buffers();
}

static struct problem timed;

void prepare(void) {
  const rvvk_convolution conv = given_convolution(timed_layout());
  timed = (struct problem){.conv = conv, .x = workload_elements(input_count(&conv), -1, 1)};
  timed.bias = workload_elements(conv.out_channels, -1, 1);
  timed.y = workload_elements(output_count(&conv), -1, 1);
  timed.weights = arrange(&timed, workload_elements(weight_count(&conv), -1, 1));
  timed.post = make_chain(output_count(&conv), conv.out_channels, false);
  timed.work = workload_scratch(scratch_size(&conv));
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
