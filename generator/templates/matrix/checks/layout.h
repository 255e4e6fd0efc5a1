// Packed operands as docs/matrix.md describes them, written without the code under test.
// It is included after the type `weight` is defined.

#ifndef MATRIX_LAYOUT_H
#define MATRIX_LAYOUT_H

#include "mechanics.h"

enum packed_kind {
  WEIGHTS_F32 = 1,
  WEIGHTS_F16 = 2,
  WEIGHTS_I8 = 3,
  ROWS_F32 = 4,
  ROWS_F16 = 5,
  WEIGHTS_QS8 = 11,
  WEIGHTS_QS8_LOWEST_PAIR = 13,
};

struct header {
  uint32_t version, kind;
  uint64_t n, k, panel;
};

// Element (step, column) is at data[step * k_stride + column * n_stride]. The bias is the first of
// the sections, if there are any, and `write_sections` writes the others.
struct operand {
  enum packed_kind kind;
  size_t n, k;
  void *data;
  size_t k_stride, n_stride;
  size_t sections;
  element *bias;
  float *scale;
  void (*write_sections)(const struct operand *x, element *sections);
};

static inline size_t padded(size_t bytes) { return (bytes + 63) / 64 * 64; }

static inline size_t panels_at(const struct operand *x) {
  return padded(sizeof(struct header) + (x->n * x->sections * sizeof(element)));
}

static inline size_t size_when_packed(const struct operand *x) {
  return panels_at(x) + padded(x->n * x->k * sizeof(weight));
}

static inline weight weight_at(const struct operand *x, size_t step, size_t column) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only a refused operand has no data.
  return ((const weight *)x->data)[(step * x->k_stride) + (column * x->n_stride)];
}

static inline void pack_by_hand(const struct operand *x, size_t panel, void *packed) {
  memset(packed, 0, size_when_packed(x));
  struct header *header = packed;
  *header = (struct header){1, x->kind, x->n, x->k, panel};
  if (x->bias) {
    memcpy(header + 1, x->bias, x->n * sizeof(element));
  }
  if (x->write_sections) {
    x->write_sections(x, (element *)(header + 1));
  }
  weight *panels = (weight *)((char *)packed + panels_at(x));
  for (size_t j = 0; j < x->n; j++) {
    const size_t first = j / panel * panel;
    const size_t width = x->n - first < panel ? x->n - first : panel;
    for (size_t step = 0; step < x->k; step++) {
      panels[(first * x->k) + (step * width) + j - first] = weight_at(x, step, j);
    }
  }
}

#endif  // MATRIX_LAYOUT_H
