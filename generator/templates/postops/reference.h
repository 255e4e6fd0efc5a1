// Chains of post-ops for checks, and the judgement of what comes out of one.
//
// A chain can turn a rounding error into a 1 or a 0, so each step takes the interval of the values
// that are right so far to the interval of those that are right after it.

#ifndef POSTOPS_REFERENCE_H
#define POSTOPS_REFERENCE_H

#include <stdio.h>

#include "kernel.h"
#include "postops/meaning.h"

// A float may be lost below the smallest normal number. A half may only be rounded.
#define UNDERFLOW_ERROR (ELEMENT_BITS == 16 ? 0x1p-24 : ELEMENT_MIN)

// What an output may lose beyond the roundings of its sum, each of which is `sum_rounding`.
static inline double error_of_storing(double sum, double sum_rounding) {
  return sum_rounding < ELEMENT_EPSILON / 2 ? ulp_of(sum) / 2 : ELEMENT_MIN;
}

static inline bool has_operand(rvvk_op op) { return op >= RVVK_OP_ADD && op <= RVVK_OP_SELECT; }

static inline int64_t step_value(const char *key, size_t step) {
  char name[32];
  snprintf(name, sizeof name, "%s%zu", key, step);
  return job_value(name, 0);
}

static inline float step_float(const char *key, size_t step) {
  const uint32_t bits = (uint32_t)step_value(key, step);
  float value = 0;
  memcpy(&value, &bits, sizeof value);
  return value;
}

static inline rvvk_postop given_step(size_t step) {
  return (rvvk_postop){.op = (rvvk_op)step_value("op", step),
                       .alpha = step_float("alpha", step),
                       .beta = step_float("beta", step),
                       .broadcast = (rvvk_broadcast)step_value("broadcast", step)};
}

static inline rvvk_postop invented_step(rvvk_op op) {
  return (rvvk_postop){.op = op,
                       .alpha = op == RVVK_OP_CLIP ? -0.75f : 0.25f,
                       .beta = 0.5f,
                       .broadcast = (rvvk_broadcast)random_below(3)};
}

// One that a kernel may apply in registers.
static inline rvvk_postop invented_activation(void) {
  static const rvvk_op activations[] = {RVVK_OP_CLIP, RVVK_OP_RELU, RVVK_OP_HARDSWISH};
  rvvk_postop step = invented_step(activations[random_below(3)]);
  step.alpha = step.op == RVVK_OP_RELU ? 0 : step.alpha;
  return step;
}

// Of the output that the last operands were made for.
static size_t row_length = 1;

// Quarters from -2 to 2, so that comparisons meet equal values too; but never 0, for div's sake.
static inline void give_operands(rvvk_postop *step, size_t elements, size_t channels) {
  element quarters[16];
  for (int i = 0; i < 16; i++) {
    quarters[i] = element_of((i < 8 ? i - 8 : i - 7) / 4.0);
  }
  row_length = channels > 0 ? channels : 1;
  const size_t counts[] = {1, channels, elements, elements / row_length};
  element *operand = guarded_elements(counts[step->broadcast]);
  for (size_t i = 0; i < counts[step->broadcast]; i++) {
    operand[i] = quarters[random_below(16)];
  }
  step->operand = operand;
  if (step->op == RVVK_OP_SELECT) {
    static const int8_t conditions[] = {0, 0, 1, -128};
    int8_t *condition = guarded(elements);
    for (size_t i = 0; i < elements; i++) {
      condition[i] = conditions[random_below(4)];
    }
    step->condition = condition;
  }
}

// Steps that some kernels keep in registers: a residual, an activation, or both. Returns how many.
static inline size_t invent_tail(rvvk_postop *steps) {
  size_t count = 0;
  if (random_below(2)) {
    steps[count++] = (rvvk_postop){.op = RVVK_OP_ADD, .broadcast = RVVK_PER_ELEMENT};
  }
  if (count == 0 || random_below(4)) {
    steps[count++] = invented_activation();
  }
  return count;
}

// Only an output whose channels are last takes an operand for each row. Unless that is known, none
// is invented. With channels first, a value for each element stands in for any that the job names.
enum channel_order { CHANNELS_ANYWHERE, CHANNELS_FIRST, CHANNELS_LAST };

// The job's chain; else, if `may_invent`, a random one half of the time; else NULL.
// It lasts until the next call, and its operands until release_buffers.
static inline const rvvk_postops *make_chain_for(enum channel_order order, size_t elements,
                                                 size_t channels, bool may_invent) {
  static rvvk_postop steps[RVVK_MAX_POSTOPS];
  static rvvk_postops post = {0, steps};
  const bool given = job_has("steps");
  const size_t draw = may_invent ? random_below(8) : 0;
  if (!given && draw < 4) {
    return NULL;
  }
  post.count = given ? job_size("steps") : draw == 4 ? invent_tail(steps) : draw - 4;
  for (size_t i = 0; i < post.count; i++) {
    const rvvk_op any = (rvvk_op)(RVVK_OP_RELU + random_below(RVVK_OP_SILU));
    steps[i] = given ? given_step(i) : draw == 4 ? steps[i] : invented_step(any);
    if (order == CHANNELS_LAST && !given && draw > 4 && random_below(4) == 0) {
      steps[i].op = (rvvk_op)(RVVK_OP_ADD + random_below(RVVK_OP_SUM - RVVK_OP_ADD));
      steps[i].broadcast = RVVK_PER_ROW;
    } else if (order == CHANNELS_FIRST && steps[i].broadcast == RVVK_PER_ROW) {
      steps[i].broadcast = RVVK_PER_ELEMENT;
    }
    if (has_operand(steps[i].op)) {
      give_operands(&steps[i], elements, channels);
    }
  }
  return &post;
}

static inline const rvvk_postops *make_chain(size_t elements, size_t channels, bool may_invent) {
  return make_chain_for(CHANNELS_ANYWHERE, elements, channels, may_invent);
}

static inline enum channel_order order_of(bool channels_last) {
  return channels_last ? CHANNELS_LAST : CHANNELS_FIRST;
}

// One output of an operation. `exact` and `tolerance` are from before the chain.
struct output {
  double exact, tolerance, old, got;
  size_t index, channel;
};

// Empty where low > high.
struct interval {
  double low, high;
  bool nan;
};

// How far the step's own result y for x may be off.
static inline double step_tolerance(rvvk_op op, double x, double y, struct step_inputs in) {
  const bool half = ELEMENT_BITS == 16;
  switch (op) {
    case RVVK_OP_RELU:
    case RVVK_OP_SQUARE:
    case RVVK_OP_SQRT:
    case RVVK_OP_ADD:
    case RVVK_OP_SUB:
    case RVVK_OP_MUL:
    case RVVK_OP_DIV:
      return ulp_of(y);
    case RVVK_OP_LINEAR:
    case RVVK_OP_HARDSIGMOID:
      return ulp_of(in.alpha * x) + ulp_of(y);
    case RVVK_OP_HARDSWISH:
      return (fabs(x) * (ulp_of(fmin(fabs(in.alpha * x), fabs(in.beta) + 1)) + ulp_of(1))) +
             ulp_of(y);
    case RVVK_OP_SUM:
      return ulp_of(gated(in.operand, in.alpha)) + ulp_of(y);
    case RVVK_OP_EXP:
    case RVVK_OP_LOG:
    case RVVK_OP_TANH:
    case RVVK_OP_SIGMOID:
    case RVVK_OP_ELU:
      return (5 * ulp_of(y)) + UNDERFLOW_ERROR;
    case RVVK_OP_SIN:
    case RVVK_OP_COS:
      return half ? 0x1p-9 : 0x1p-22;
    case RVVK_OP_GELU:
    case RVVK_OP_APPROXGELU:
      return half ? fmin(0x1p-8 * fmax(1, fabs(y)), fmax(0x1p-14, 0.02 * fabs(y)))
                  : 1e-6 * fmax(1, fabs(y));
    case RVVK_OP_SILU:
      return half ? 5 * ulp_of(y) : 1e-6 * fmax(1, fabs(y));
    default:
      return 0;
  }
}

static inline void include(struct interval *range, double value, double tolerance) {
  if (isnan(value)) {
    range->nan = true;
    return;
  }
  const double low = isinf(value) ? value : value - tolerance;
  const double high = isinf(value) ? value : value + tolerance;
  // Past the largest number lies either that or infinity.
  range->low = fmin(range->low, low < -ELEMENT_MAX ? -INFINITY : fmin(low, ELEMENT_MAX));
  range->high = fmax(range->high, high > ELEMENT_MAX ? INFINITY : fmax(high, -ELEMENT_MAX));
}

static inline struct interval through(rvvk_op op, struct interval from, struct step_inputs in) {
  // Most steps are monotonic between these points. The others have slopes of about 1 at most.
  const double points[] = {from.low, from.high, 0, in.operand};
  const bool turns = op == RVVK_OP_SIN || op == RVVK_OP_COS || op == RVVK_OP_GELU ||
                     op == RVVK_OP_APPROXGELU || op == RVVK_OP_SILU || op == RVVK_OP_HARDSWISH;
  const double width = from.high - from.low;
  const double slack = turns && width > 0 ? width * fmin(width, 1) : 0;
  struct interval to = {INFINITY, -INFINITY, false};
  for (size_t i = 0; i < 4 && from.low <= from.high; i++) {
    const double x = points[i];
    if (i == 0 || (i == 1 ? x > from.low : from.low < x && x < from.high)) {
      const double y = postop_meaning(op, x, in);
      include(&to, y, step_tolerance(op, x, y, in) + slack);
    }
  }
  if (from.nan) {
    include(&to, postop_meaning(op, NAN, in), 0);
  }
  return to;
}

static inline struct step_inputs inputs_of(const rvvk_postop *step, const struct output *out) {
  struct step_inputs in = {step->alpha, step->beta, out->old, false};
  if (step->op == RVVK_OP_CLIP) {  // whose ends are results, and so rounded
    in.alpha = value_of(element_of(in.alpha));
    in.beta = value_of(element_of(in.beta));
  }
  if (has_operand(step->op)) {
    const size_t positions[] = {0, out->channel, out->index, out->index / row_length};
    in.operand = value_of(((const element *)step->operand)[positions[step->broadcast]]);
    in.condition = step->op == RVVK_OP_SELECT && step->condition[out->index];
  }
  return in;
}

static inline void expect_output(const rvvk_postops *post, struct output out) {
  const size_t steps = post ? post->count : 0;
  const double error = fabs(out.got - out.exact);
  if (steps == 0 && (error <= out.tolerance || out.got == out.exact)) {
    if (error > worst_share() * out.tolerance) {
      note_error(error / out.tolerance, "%.2g at an output of %.3g, where the bound is %.2g", error,
                 out.exact, out.tolerance);
    }
    return;
  }
  struct interval range = {INFINITY, -INFINITY, false};
  include(&range, out.exact, out.tolerance);
  for (size_t i = 0; i < steps; i++) {
    range = through(post->steps[i].op, range, inputs_of(&post->steps[i], &out));
  }
  if (isnan(out.got) ? !range.nan : out.got < range.low || out.got > range.high) {
    fail("gives %.9g at element %zu (channel %zu), not %.9g to %.9g; %zu post-ops after %.9g",
         out.got, out.index, out.channel, range.low, range.high, steps, out.exact);
  }
}

// `refuses` calls the kernel, and says whether it gave RVVK_BAD_POSTOPS and wrote nothing.
static inline void check_bad_chains(bool (*refuses)(const rvvk_postops *)) {
  static const element operand[1];
  static rvvk_postop many[RVVK_MAX_POSTOPS + 1];
  for (size_t i = 0; i <= RVVK_MAX_POSTOPS; i++) {
    many[i].op = RVVK_OP_ABS;
  }
  // NOLINTBEGIN(clang-analyzer-optin.core.EnumCastOutOfRange): that is the point.
  const rvvk_postop bad[] = {
      {.op = (rvvk_op)0},
      {.op = (rvvk_op)1000},
      {.op = RVVK_OP_ADD},
      {.op = RVVK_OP_ADD, .operand = operand, .broadcast = (rvvk_broadcast)4},
      {.op = RVVK_OP_SELECT, .operand = operand},
      {.op = RVVK_OP_CLIP, .alpha = 1, .beta = -1},
  };
  // NOLINTEND(clang-analyzer-optin.core.EnumCastOutOfRange)
  for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
    const rvvk_postop steps[] = {many[0], bad[i]};
    if (!refuses(&(rvvk_postops){2, steps}) || !refuses(&(rvvk_postops){1, &bad[i]})) {
      fail("does not refuse bad post-op %zu", i);
    }
  }
  if (!refuses(&(rvvk_postops){RVVK_MAX_POSTOPS + 1, many}) || !refuses(&(rvvk_postops){1, NULL})) {
    fail("does not refuse a chain that is too long, or has no steps");
  }
}

#endif  // POSTOPS_REFERENCE_H
