// Checks the product of f32 activations and int8 weights.

#include "matrix/checks/qc8w.h"

typedef float activation;
static const size_t LARGEST_K = SIZE_MAX;

#include "matrix/checks/product.h"

static void draw_parameters(struct problem *p, enum values values) {
  p->scale = random_scales(p->shape.n, is_whole(values));
}

static struct meaning meaning_of(const struct problem *p, size_t row, size_t column) {
  (void)row;
  return (struct meaning){.scale = p->scale[column], .roundings = (double)p->shape.k + 2};
}

static rvvk_status pack_weights(const struct operand *x, void *packed) {
  return WEIGHTS_FUNCTION(pack)(x->n, x->k, x->data, x->k_stride, 1, x->scale, x->bias, packed);
}

static void pack_operands(struct problem *p, size_t panel, size_t panel_rows) {
  (void)panel_rows;
  p->packed = pack_batch(p, weights_of, pack_weights, panel);
}

static rvvk_status invoke(const struct problem *p) {
  const struct shape s = p->shape;
  return subject(s.m, s.n, s.k, p->a, p->a_stride, p->packed, p->y, p->c_stride, p->post, p->work);
}
