// A layer's weights, what it makes of a sum, and its packed form as docs/int8.md describes it.

#ifndef QS8_LAYER_H
#define QS8_LAYER_H

#include "qs8/checks/levels.h"

typedef int8_t weight;

#include "matrix/checks/layout.h"

struct layer {
  size_t n, k;
  int8_t *weights;  // n rows of k
  float *scale;
  int32_t *bias;
  rvvk_quantization input;
  rvvk_qs8_output output;
};

static inline struct layer layer_around(int8_t *weights, size_t n, size_t k, enum values values) {
  struct layer l = {n, k, weights, .input = random_input(values), .output = random_output(values)};
  l.scale = guarded(n * sizeof(float));
  l.bias = values == HUGE_BIASES || random_below(4) ? guarded(n * sizeof(int32_t)) : NULL;
  const bool is_extreme = values == EXTREME || values == LOWEST_PAIRS;
  const size_t huge = values == HUGE_BIASES && n > 0 ? random_below(n) : n;
  for (size_t j = 0; j < n; j++) {
    const double terms = 128 * (is_extreme ? 64.0 * (double)k : 50 * sqrt((double)k));
    const double usual_sum = j == huge ? INT32_MAX : terms + 1;
    const double scale = random_between(10, 60) / usual_sum * l.output.scale / l.input.scale;
    l.scale[j] = values == TIES ? 1 : (float)scale;
    if (l.bias) {
      const int32_t bias = random_level() * (values == TIES ? 1 : 100) / 4;
      const int32_t nearly_most = INT32_MAX - (bias & 0xff);
      l.bias[j] = j != huge ? bias : random_below(2) ? nearly_most : -1 - nearly_most;
    }
  }
  return l;
}

static inline struct layer random_layer(size_t n, size_t k, enum values values) {
  int8_t *weights = random_levels(n * k, values, 0, values == LOWEST_PAIRS ? INT8_MIN : -INT8_MAX);
  for (size_t j = 0; j < n && k > 0 && values == EXTREME; j++) {
    weights[(j * k) + random_below(k)] = INT8_MIN;
  }
  return layer_around(weights, n, k, values);
}

static inline enum values any_values(void) { return (enum values)random_below(HUGE_BIASES + 1); }

static inline struct layer workload_layer(size_t n, size_t k) {
  return layer_around(workload_levels(n * k), n, k, SPREAD);
}

static inline float sum_scale(const struct layer *l, size_t column) {
  const float product = l->input.scale * l->scale[column];
  return product / l->output.scale;
}

// Of the sum of (x - x_zero) w.
static inline int level_of_sum(const struct layer *l, size_t column, int64_t sum) {
  const int64_t total = sum + (l->bias ? l->bias[column] : 0);
  return level_of((float)total * sum_scale(l, column), l->output);
}

static inline struct operand operand_of(const struct layer *l) {
  struct operand x = {WEIGHTS_QS8, l->n, l->k, l->weights, 1, l->k, .sections = 3};
  for (size_t i = 1; i < l->n * l->k; i++) {
    if (l->weights[i] == INT8_MIN && l->weights[i - 1] == INT8_MIN && i % l->k != 0) {
      x.kind = WEIGHTS_QS8_LOWEST_PAIR;
    }
  }
  return x;
}

static inline void *layer_by_hand(const struct layer *l, size_t panel) {
  const struct operand x = operand_of(l);
  struct header *packed = guarded_aligned(size_when_packed(&x));
  pack_by_hand(&x, panel, packed);
  int32_t *biases = (int32_t *)(packed + 1);
  float *scales = (float *)(biases + l->n);
  const int8_t levels[] = {(int8_t)l->input.zero_point, (int8_t)l->output.zero_point,
                           (int8_t)l->output.min, (int8_t)l->output.max};
  for (size_t j = 0; j < l->n; j++) {
    int64_t bias = l->bias ? l->bias[j] : 0;
    for (size_t step = 0; step < l->k; step++) {
      bias -= (int64_t)l->input.zero_point * l->weights[(j * l->k) + step];
    }
    biases[j] = (int32_t)(uint32_t)bias;
    scales[j] = sum_scale(l, j);
    memcpy(scales + l->n + j, levels, sizeof levels);
  }
  return packed;
}

static struct layer refused_layer;
static rvvk_status (*refusing_packer)(const struct layer *, void *);

static inline rvvk_status pack_with_levels(rvvk_quantization input, rvvk_qs8_output output) {
  struct layer l = refused_layer;
  l.input = input;
  l.output = output;
  return refusing_packer(&l, guarded_aligned(0));
}

// The packed weights are an unmapped page, so a refusal that comes late crashes.
static inline void check_bad_layers(rvvk_status (*pack)(const struct layer *, void *), size_t n,
                                    size_t k) {
  guard_starts(false);
  refusing_packer = pack;
  refused_layer = random_layer(n, k, TIES);
  check_bad_levels(pack_with_levels, true);
  void *nowhere = unmapped();
  struct layer l = refused_layer;
  expect_status_of("nowhere to pack", pack(&l, NULL), RVVK_INVALID_ARGUMENT);
  l.weights = NULL;
  expect_status_of("no weights", pack(&l, nowhere), RVVK_INVALID_ARGUMENT);
  l = refused_layer;
  l.scale[n - 1] = NAN;
  expect_status_of("a scale of NaN", pack(&l, nowhere), RVVK_INVALID_ARGUMENT);
  l.scale = NULL;
  expect_status_of("no scales", pack(&l, nowhere), RVVK_INVALID_ARGUMENT);
  release_buffers();
}

#endif  // QS8_LAYER_H
