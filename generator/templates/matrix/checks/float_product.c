// Checks the products whose operands are all f32 or all f16.

#include "matrix/checks/float.h"

typedef element activation;
static const size_t LARGEST_K = SIZE_MAX;

#include "matrix/checks/product.h"

static void draw_parameters(struct problem *p, enum values values) { (void)p, (void)values; }

static struct meaning meaning_of(const struct problem *p, size_t row, size_t column) {
  (void)row, (void)column;
  return (struct meaning){.scale = 1, .roundings = (double)p->shape.k + 1};
}

static rvvk_status pack_weights(const struct operand *x, void *packed) {
  return WEIGHTS_FUNCTION(pack)(x->n, x->k, x->data, x->k_stride, 1, x->bias, packed);
}

#if PACKED_A
static struct operand rows_of(const struct problem *p, size_t item) {
  struct operand x = ROWS;
  x.n = p->shape.m;
  x.k = p->shape.k;
  x.data = p->a + (item * x.n * p->a_stride);
  x.k_stride = 1;
  x.n_stride = p->a_stride;
  return x;
}

static rvvk_status pack_rows(const struct operand *x, void *packed) {
  return ROWS_FUNCTION(pack)(x->n, x->k, x->data, x->n_stride, x->k_stride, packed);
}
#endif

static void pack_operands(struct problem *p, size_t panel, size_t panel_rows) {
  p->packed = pack_batch(p, weights_of, pack_weights, panel);
#if PACKED_A
  p->packed_a = pack_batch(p, rows_of, pack_rows, panel_rows);
#else
  (void)panel_rows;
#endif
}

static rvvk_status invoke(const struct problem *p) {
  const struct shape s = p->shape;
#if BATCHED
  return subject(s.batch, s.m, s.n, s.k, p->packed_a, p->packed, p->y, p->c_stride,
                 p->c_batch_stride, p->post, p->work);
#elif PACKED_A
  return subject(s.m, s.n, s.k, p->packed_a, p->packed, p->y, p->c_stride, p->post, p->work);
#else
  return subject(s.m, s.n, s.k, p->a, p->a_stride, p->packed, p->y, p->c_stride, p->post, p->work);
#endif
}
