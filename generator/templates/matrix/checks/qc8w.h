// int8 weights, whose sections are a bias, a scale and the column's total.

#ifndef MATRIX_QC8W_H
#define MATRIX_QC8W_H

#include "kernel.h"

typedef int8_t weight;

#include "matrix/checks/layout.h"

static inline void write_scales_and_totals(const struct operand *x, element *sections) {
  for (size_t j = 0; j < x->n; j++) {
    int32_t total = 0;
    for (size_t step = 0; step < x->k; step++) {
      total += weight_at(x, step, j);
    }
    memcpy(&sections[x->n + j], &x->scale[j], sizeof(float));
    memcpy(&sections[(2 * x->n) + j], &total, sizeof total);
  }
}

static const struct operand WEIGHTS = {
    .kind = WEIGHTS_I8, .sections = 3, .write_sections = write_scales_and_totals};

#define WEIGHTS_FUNCTION(name) rvvk_f32_qc8w_gemm_##name

static inline float random_scale(bool plain) {
  return plain ? 1 : (float)random_between(0.002, 0.02);
}

static inline float *random_scales(size_t count, bool plain) {
  float *scales = guarded(count * sizeof(float));
  for (size_t j = 0; j < count; j++) {
    scales[j] = random_scale(plain);
  }
  return scales;
}

#endif  // MATRIX_QC8W_H
