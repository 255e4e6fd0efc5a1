// Which layers need the exact path. The tuned tiles sum in 32 bits, and some first add two products
// in 16.

#ifndef RVVK_QS8_NEEDS_EXACT_H
#define RVVK_QS8_NEEDS_EXACT_H

#include "rvvk_format_qs8.h"

// Whether any of n values lies outside -limit to limit.
typedef bool rvvk_qs8_scan(const int32_t *values, size_t n, uint32_t limit);

// A packed matrix, or one group of a convolution.
typedef struct {
  const char *packed;
  size_t n, k, panel;
} rvvk_qs8_layer;

static inline const void *rvvk_qs8_section(const rvvk_qs8_layer *layer, size_t section) {
  return layer->packed + rvvk_section_offset(&RVVK_QS8_WEIGHTS, layer->n, section);
}

// The first weight of a column. Its next is `*stride` further on.
static inline const int8_t *rvvk_qs8_column(const rvvk_qs8_layer *layer, size_t column,
                                            size_t *stride) {
  // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): its header has been checked
  const size_t lane = column % layer->panel, start = column - lane;
  *stride = RVVK_MIN(layer->panel, layer->n - start);
  return (const int8_t *)layer->packed + rvvk_panels_offset(&RVVK_QS8_WEIGHTS, layer->n) +
         start * layer->k + lane;
}

// The bias that the packer was given. It took `share` off that, modulo 2^32.
static inline int32_t rvvk_qs8_given_bias(int32_t stored, int64_t share) {
  return rvvk_qs8_signed((uint32_t)stored + (uint32_t)share);
}

// Whether some input takes a column's sum out of 32 bits.
static inline bool rvvk_qs8_can_overflow(const rvvk_qs8_layer *layer, size_t column) {
  size_t stride = 0;
  const int8_t *w = rvvk_qs8_column(layer, column, &stride);
  int64_t positive = 0, negative = 0;
  for (size_t step = 0; step < layer->k; step++) {
    positive += RVVK_MAX(w[step * stride], 0);
    negative += RVVK_MIN(w[step * stride], 0);
  }
  const int32_t *stored = rvvk_qs8_section(layer, RVVK_QS8_BIAS);
  const rvvk_qs8_levels *levels = rvvk_qs8_section(layer, RVVK_QS8_LEVELS);
  const int64_t share = levels->input_zero * (positive + negative);
  const int64_t start = rvvk_qs8_given_bias(stored[column], share) - share;
  return start + INT8_MAX * positive + INT8_MIN * negative > INT32_MAX ||
         start + INT8_MIN * positive + INT8_MAX * negative < INT32_MIN;
}

// Packed weights do not record this, so each call looks. Only a huge bias makes it read a column.
RVVK_INLINE bool rvvk_qs8_any_can_overflow(const rvvk_qs8_layer *layer, rvvk_qs8_scan *any_beyond) {
  enum { LARGEST_PRODUCT = INT8_MIN * INT8_MIN };
  if (layer->k > INT32_MAX / LARGEST_PRODUCT) {
    return true;
  }
  const int32_t limit = INT32_MAX - LARGEST_PRODUCT * (int32_t)layer->k;
  const int32_t *stored = rvvk_qs8_section(layer, RVVK_QS8_BIAS);
  if (RVVK_UNLIKELY(any_beyond(stored, layer->n, (uint32_t)limit))) {
    for (size_t j = 0; j < layer->n; j++) {
      if ((stored[j] > limit || stored[j] < -limit) && rvvk_qs8_can_overflow(layer, j)) {
        return true;
      }
    }
  }
  return false;
}

#endif  // RVVK_QS8_NEEDS_EXACT_H
