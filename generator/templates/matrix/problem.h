// A matrix product of any kind: its operands, and the call.

#include "layout.h"
#include "postops/reference.h"

#if QUANTIZED_A
typedef int8_t activation;
#else
typedef element activation;
#endif

struct shape {
  size_t batch, m, n, k;
};

// The matrices of a batch follow one another, except in C, which has a stride for that.
struct problem {
  struct shape shape;
  activation *a;
  size_t a_stride;
  rvvk_quantization *quantization;
  weight *b;  // k x n
  element *bias;
  float *scale;
  char *packed_a, *packed;
  element *c;
  size_t c_stride, c_batch_stride;
  const rvvk_postops *post;
};

static inline struct operand weights_of(const struct problem *p, size_t item) {
  const struct shape s = p->shape;
  element *bias = p->bias ? p->bias + (item * s.n) : NULL;
  return (struct operand){WEIGHTS, s.n, s.k, p->b + (item * s.k * s.n), s.n, 1, bias, p->scale};
}

static inline struct operand rows_of(const struct problem *p, size_t item) {
  const struct shape s = p->shape;
  activation *a = p->a + (item * s.m * p->a_stride);
  return (struct operand){ACTIVATIONS, s.m, s.k, a, 1, p->a_stride, NULL, NULL};
}

static inline rvvk_status pack_with_library(const struct operand *x, void *packed) {
#if PACKED_A
  if (x->kind == ACTIVATIONS) {
    return ROWS_FUNCTION(pack)(x->n, x->k, x->data, x->n_stride, x->k_stride, packed);
  }
#endif
#if INT8_WEIGHTS
  return WEIGHTS_FUNCTION(pack)(x->n, x->k, x->data, x->k_stride, 1, x->scale, x->bias, packed);
#else
  return WEIGHTS_FUNCTION(pack)(x->n, x->k, x->data, x->k_stride, 1, x->bias, packed);
#endif
}

// A `panel` of 0 leaves the width to the library's packer.
static inline char *pack_batch(const struct problem *p,
                               struct operand (*operand_of)(const struct problem *, size_t),
                               size_t panel) {
  const struct operand first = operand_of(p, 0);
  const size_t size = size_when_packed(&first);
  char *packed = guarded_aligned(p->shape.batch * size);
  for (size_t item = 0; item < p->shape.batch; item++) {
    const struct operand x = operand_of(p, item);
    if (panel) {
      pack_by_hand(&x, panel, packed + (item * size));
    } else if (pack_with_library(&x, packed + (item * size)) != RVVK_OK) {
      fail("packing is refused");
    }
  }
  return packed;
}

static inline void pack_operands(struct problem *p, size_t panel, size_t panel_rows) {
  p->packed = pack_batch(p, weights_of, panel);
  p->packed_a = PACKED_A ? pack_batch(p, rows_of, panel_rows) : NULL;
}

static inline rvvk_status multiply(any_function *kernel, const struct problem *p,
                                   const rvvk_work *work) {
  kernel_function *product = (kernel_function *)kernel;
  const struct shape s = p->shape;
#if BATCHED
  return product(s.batch, s.m, s.n, s.k, p->packed_a, p->packed, p->c, p->c_stride,
                 p->c_batch_stride, p->post, work);
#elif PACKED_A
  return product(s.m, s.n, s.k, p->packed_a, p->packed, p->c, p->c_stride, p->post, work);
#elif QUANTIZED_A
  return product(s.m, s.n, s.k, p->a, p->a_stride, p->quantization, p->packed, p->c, p->c_stride,
                 p->post, work);
#else
  return product(s.m, s.n, s.k, p->a, p->a_stride, p->packed, p->c, p->c_stride, p->post, work);
#endif
}
