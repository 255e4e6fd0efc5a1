// Checks the packers of activations.

#include "matrix/checks/float.h"
// The cases, which need that layout.
#include "matrix/checks/pack.h"

static struct operand blank_operand(size_t n) {
  (void)n;
  return ROWS;
}

static size_t panel_width(void) { return 12; }

static size_t stated_size(size_t n, size_t k) { return ROWS_FUNCTION(packed_size)(n, k); }

static rvvk_status pack(kernel_function *kernel, const struct operand *x, void *packed) {
  return kernel(x->n, x->k, x->data, x->n_stride, x->k_stride, packed);
}
