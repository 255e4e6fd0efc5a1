// Packed operands as docs/matrix.md describes them, written without the code under test.

#include "kernel.h"

enum packed_kind { WEIGHTS_F32 = 1, WEIGHTS_F16, WEIGHTS_I8, ROWS_F32, ROWS_F16 };

struct header {
  uint32_t version, kind;
  uint64_t n, k, panel;
};

// Element (step, column) is at data[step * k_stride + column * n_stride].
struct operand {
  enum packed_kind kind;
  size_t n, k;
  void *data;
  size_t k_stride, n_stride;
  element *bias;
  float *scale;
};

#if INT8_WEIGHTS
typedef int8_t weight;
static const enum packed_kind WEIGHTS = WEIGHTS_I8;
#else
typedef element weight;
static const enum packed_kind WEIGHTS = ELEMENT_BITS == 16 ? WEIGHTS_F16 : WEIGHTS_F32;
#endif
static const enum packed_kind ACTIVATIONS = ELEMENT_BITS == 16 ? ROWS_F16 : ROWS_F32;

#if INT8_WEIGHTS
#define WEIGHTS_FUNCTION(name) rvvk_f32_qc8w_gemm_##name
#elif ELEMENT_BITS == 16
#define WEIGHTS_FUNCTION(name) rvvk_f16_gemm_##name
#else
#define WEIGHTS_FUNCTION(name) rvvk_f32_gemm_##name
#endif
#if ELEMENT_BITS == 16
#define ROWS_FUNCTION(name) rvvk_f16_ppmm_##name
#else
#define ROWS_FUNCTION(name) rvvk_f32_ppmm_##name
#endif

// The elements from the first of a strided matrix to its last.
static inline size_t span(size_t rows, size_t stride, size_t columns) {
  return rows > 0 && columns > 0 ? ((rows - 1) * stride) + columns : 0;
}

static inline size_t padded(size_t bytes) { return (bytes + 63) / 64 * 64; }

static inline size_t panels_at(const struct operand *x) {
  const size_t sections = x->kind == WEIGHTS_I8 ? 3 : x->kind != ACTIVATIONS;
  return padded(sizeof(struct header) + (x->n * sections * sizeof(element)));
}

static inline size_t size_when_packed(const struct operand *x) {
  return panels_at(x) + padded(x->n * x->k * sizeof(weight));
}

static inline void pack_by_hand(const struct operand *x, size_t panel, void *packed) {
  memset(packed, 0, size_when_packed(x));
  struct header *header = packed;
  *header = (struct header){1, x->kind, x->n, x->k, panel};
  element *columns = (element *)(header + 1);
  weight *panels = (weight *)((char *)packed + panels_at(x));
  for (size_t j = 0; j < x->n; j++) {
    const size_t first = j / panel * panel;
    const size_t width = x->n - first < panel ? x->n - first : panel;
    int32_t sum = 0;
    for (size_t step = 0; step < x->k; step++) {
      const weight value = ((const weight *)x->data)[(step * x->k_stride) + (j * x->n_stride)];
      panels[(first * x->k) + (step * width) + j - first] = value;
      sum += INT8_WEIGHTS ? (int32_t)value : 0;
    }
    if (x->bias) {
      columns[j] = x->bias[j];
    }
    if (x->scale) {
      memcpy(&columns[x->n + j], &x->scale[j], sizeof(float));
      memcpy(&columns[(2 * x->n) + j], &sum, sizeof sum);
    }
  }
}
