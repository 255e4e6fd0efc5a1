// What each post-op means, in double precision. Needs only the types of rvvk.h.

#ifndef POSTOPS_MEANING_H
#define POSTOPS_MEANING_H

#include <math.h>
#include <stdbool.h>

#include "rvvk.h"

// What a step reads besides the running value. For sum, `operand` is the earlier output.
struct step_inputs {
  double alpha, beta, operand;
  bool condition;
};

static inline double clipped(double x, double low, double high) {
  return isnan(x) ? x : fmin(fmax(x, low), high);
}

static inline double gated(double x, double gate) { return gate == 0 ? 0 : x * gate; }

static inline double logistic(double x) { return 1 / (1 + exp(-x)); }

static inline double postop_meaning(rvvk_op op, double x, struct step_inputs in) {
  switch (op) {
    case RVVK_OP_RELU:
      return x < 0 ? gated(x, in.alpha) : x;
    case RVVK_OP_SQUARE:
      return x * x;
    case RVVK_OP_ABS:
      return fabs(x);
    case RVVK_OP_SQRT:
      return sqrt(x);
    case RVVK_OP_LINEAR:
      return (in.alpha * x) + in.beta;
    case RVVK_OP_CLIP:
      return clipped(x, in.alpha, in.beta);
    case RVVK_OP_HARDSIGMOID:
      return clipped((in.alpha * x) + in.beta, 0, 1);
    case RVVK_OP_HARDSWISH:
      return x * clipped((in.alpha * x) + in.beta, 0, 1);
    case RVVK_OP_EXP:
      return exp(x);
    case RVVK_OP_LOG:
      return log(x);
    case RVVK_OP_SIN:
      return sin(x);
    case RVVK_OP_COS:
      return cos(x);
    case RVVK_OP_TANH:
      return tanh(x);
    case RVVK_OP_SIGMOID:
      return logistic(x);
    case RVVK_OP_ELU:
      return x > 0 ? x : in.alpha * expm1(x);
    case RVVK_OP_GELU:
      return gated(x, erfc(-x * sqrt(0.5)) / 2);
    case RVVK_OP_APPROXGELU:
      return gated(x, logistic(1.5957691216057308 * x * (1 + (0.044715 * x * x))));
    case RVVK_OP_SILU:
      return gated(x, logistic(x));
    case RVVK_OP_ADD:
      return x + in.operand;
    case RVVK_OP_SUB:
      return x - in.operand;
    case RVVK_OP_MUL:
      return x * in.operand;
    case RVVK_OP_DIV:
      return x / in.operand;
    case RVVK_OP_MAX:
      return isunordered(x, in.operand) ? NAN : fmax(x, in.operand);
    case RVVK_OP_MIN:
      return isunordered(x, in.operand) ? NAN : fmin(x, in.operand);
    case RVVK_OP_GE:
      return x >= in.operand;
    case RVVK_OP_GT:
      return x > in.operand;
    case RVVK_OP_LE:
      return x <= in.operand;
    case RVVK_OP_LT:
      return x < in.operand;
    case RVVK_OP_EQ:
      return x == in.operand;
    case RVVK_OP_NE:
      return x != in.operand;
    case RVVK_OP_SELECT:
      return in.condition ? x : in.operand;
    case RVVK_OP_SUM:
      return x + gated(in.operand, in.alpha);
  }
  return NAN;
}

#endif  // POSTOPS_MEANING_H
