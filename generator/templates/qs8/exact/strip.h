// The exact path of products and convolutions: one simple tile, with totals in 64 bits.

#ifndef RVVK_QS8_EXACT_H
#define RVVK_QS8_EXACT_H

#include "rvvk_qs8_needs_exact.h"

enum {
  RVVK_QS8_EXACT_ROWS = 4,
  RVVK_QS8_EXACT_COLUMNS = 64,
  RVVK_QS8_EXACT_STEPS = 1 << 16,  // whose products fit in 32 bits
};

typedef struct {
  int64_t rows[RVVK_QS8_EXACT_ROWS][RVVK_QS8_EXACT_COLUMNS];
} rvvk_qs8_totals;

// Some steps of K, for each row of a tile.
typedef struct {
  const int8_t *x[RVVK_QS8_EXACT_ROWS];
  size_t x_step[RVVK_QS8_EXACT_ROWS];
  size_t first, steps;
} rvvk_qs8_run;

// Some columns of one panel.
typedef struct {
  const int8_t *w;
  size_t w_stride, width;
  const float *scale;
  rvvk_qs8_levels levels;
  int32_t bias[RVVK_QS8_EXACT_COLUMNS];
} rvvk_qs8_strip;

// Vector code, or portable C.
typedef struct {
  rvvk_qs8_scan *any_beyond;
  // Adds the products of the weights and the inputs less their zero point.
  void (*add)(rvvk_qs8_totals *totals, const rvvk_qs8_strip *strip, const rvvk_qs8_run *run);
  // Adds the biases to a row of totals, and stores its levels.
  void (*store)(const int64_t *totals, const rvvk_qs8_strip *strip, int8_t *y, size_t y_stride);
} rvvk_qs8_exact;

static inline bool rvvk_qs8_has_lowest_pair(const void *packed) {
  return ((const rvvk_packed_header *)packed)->matrix.kind == RVVK_QS8_LOWEST_PAIR_WEIGHTS.kind;
}

// Its panel is 0 unless it was packed as either kind, for these sizes.
static inline rvvk_qs8_layer rvvk_qs8_open_layer(const void *packed, size_t n, size_t k) {
  const rvvk_packing *packing =
      rvvk_qs8_has_lowest_pair(packed) ? &RVVK_QS8_LOWEST_PAIR_WEIGHTS : &RVVK_QS8_WEIGHTS;
  return (rvvk_qs8_layer){packed, n, k, rvvk_panel_width(packed, packing, n, k)};
}

static inline bool rvvk_qs8_needs_exact(rvvk_qs8_layer layer, const rvvk_qs8_exact *exact) {
  return layer.panel != 0 && (rvvk_qs8_has_lowest_pair(layer.packed) ||
                              rvvk_qs8_any_can_overflow(&layer, exact->any_beyond));
}

static inline void rvvk_qs8_add_run(const rvvk_qs8_exact *exact, rvvk_qs8_totals *totals,
                                    const rvvk_qs8_strip *strip, rvvk_qs8_run run) {
  for (size_t left = run.steps; left > 0; left -= run.steps, run.first += run.steps) {
    run.steps = RVVK_MIN(left, RVVK_QS8_EXACT_STEPS);
    exact->add(totals, strip, &run);
    for (size_t i = 0; i < RVVK_QS8_EXACT_ROWS && left > run.steps; i++) {
      run.x[i] += run.steps * run.x_step[i];
    }
  }
}

// The widest from `column` towards `end`. `totals` is room to work in.
static inline void rvvk_qs8_open_strip(const rvvk_qs8_exact *exact, rvvk_qs8_strip *strip,
                                       const rvvk_qs8_layer *layer, size_t column, size_t end,
                                       rvvk_qs8_totals *totals) {
  strip->w = rvvk_qs8_column(layer, column, &strip->w_stride);
  strip->width = RVVK_MIN(RVVK_MIN(strip->w_stride - column % layer->panel, end - column),
                          RVVK_QS8_EXACT_COLUMNS);
  strip->scale = (const float *)rvvk_qs8_section(layer, RVVK_QS8_SCALE) + column;
  strip->levels = *(const rvvk_qs8_levels *)rvvk_qs8_section(layer, RVVK_QS8_LEVELS);
  // Inputs of 0 add up to minus the zero point's share.
  static const int8_t zero = 0;
  memset(totals, 0, sizeof *totals);
  rvvk_qs8_add_run(exact, totals, strip,
                   (rvvk_qs8_run){.x = {&zero, &zero, &zero, &zero}, .steps = layer->k});
  const int32_t *stored = rvvk_qs8_section(layer, RVVK_QS8_BIAS);
  for (size_t j = 0; j < strip->width; j++) {
    strip->bias[j] = rvvk_qs8_given_bias(stored[column + j], -totals->rows[0][j]);
  }
}

#endif  // RVVK_QS8_EXACT_H
