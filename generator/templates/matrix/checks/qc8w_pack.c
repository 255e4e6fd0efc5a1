// Checks the packer of int8 weights.

#include "matrix/checks/qc8w.h"
// The cases, which need that layout.
#include "matrix/checks/pack.h"

static struct operand blank_operand(size_t n) {
  struct operand x = WEIGHTS;
  x.bias = random_below(4) ? random_bytes(n * sizeof(element)) : NULL;
  x.scale = random_bytes(n * sizeof(float));
  return x;
}

static size_t panel_width(void) { return 4 * vector_bytes() / sizeof(float); }

static size_t stated_size(size_t n, size_t k) { return WEIGHTS_FUNCTION(packed_size)(n, k); }

static rvvk_status pack(kernel_function *kernel, const struct operand *x, void *packed) {
  return kernel(x->n, x->k, x->data, x->k_stride, x->n_stride, x->scale, x->bias, packed);
}
