// Checks the product of quantised activations and int8 weights.

#include "matrix/checks/qc8w.h"

typedef int8_t activation;
static const size_t LARGEST_K = RVVK_QD8_MAX_K;

#include "matrix/checks/product.h"

static void draw_parameters(struct problem *p, enum values values) {
  const double largest_sum = 255.0 * 128 * (double)p->shape.k;
  rvvk_quantization *rows = guarded(p->shape.m * sizeof *rows);
  for (size_t i = 0; i < p->shape.m; i++) {
    rows[i].scale = (float)(random_scale(is_whole(values)) * reach(values, largest_sum / 50));
    rows[i].zero_point = values == EXTREME ? 127 * (int)(i % 2) : (int)random_below(256) - 128;
  }
  p->parameters = rows;
  p->scale = random_scales(p->shape.n, is_whole(values));
}

static struct meaning meaning_of(const struct problem *p, size_t row, size_t column) {
  const rvvk_quantization q = ((const rvvk_quantization *)p->parameters)[row];
  return (struct meaning){.zero = q.zero_point,
                          .scale = (double)q.scale * p->scale[column],
                          .roundings = 4,
                          .exact_sum = true};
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
  return subject(s.m, s.n, s.k, p->a, p->a_stride, p->parameters, p->packed, p->y, p->c_stride,
                 p->post, p->work);
}
