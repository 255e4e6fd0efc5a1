#include "rvvk_ime_product.h"
#include "rvvk_shared_rows.h"

static size_t ime_product_prepare_a(rvvk_plan *plan, rvvk_block *block) {
  const rvvk_product_plan *x = (const rvvk_product_plan *)plan;
  const rvvk_product *p = x->product;
  const char *shared = rvvk_shared_rows(p->work);
  if (shared != NULL) {
    block->a_stride = rvvk_divide_up(p->k, plan->a_steps) * plan->a_bytes;
    block->a = shared + block->row / rvvk_ime_tiling_of(plan)->group * block->a_stride +
               block->step / plan->a_steps * plan->a_bytes;
    return p->k;
  }
  const size_t steps = RVVK_MIN(x->a_depth, p->k - block->step);
  char *to = rvvk_point_at_ime_a(plan, block, x->a_depth);
  if (steps > 0) {
    const char *a = x->a + (block->row * p->a_stride + block->step) * p->format->activation_size;
    rvvk_ime_tiling_of(plan)->narrow(a, p->a_stride, block->rows, steps, to, block->a_stride);
  }
  return block->step + steps;
}

static void ime_product_plan(rvvk_plan *plan) {
  rvvk_product_plan *x = (rvvk_product_plan *)plan;
  rvvk_plan_operands(x);
  plan->prepare_a = ime_product_prepare_a;
  x->a_depth = rvvk_plan_ime_blocks(plan, 0);
}

rvvk_status rvvk_run_ime_product(const rvvk_product *product, const rvvk_ime_tiling *tiling) {
  rvvk_product_plan x;
  const rvvk_status status = rvvk_begin_product(&x, product);
  if (status == RVVK_OK) {
    const size_t slices = rvvk_divide_up(product->k, rvvk_ime_slice(product->format));
    const size_t bytes = slices * tiling->group * tiling->row_bytes;
    const rvvk_narrowing narrowing = {tiling->narrow, bytes, tiling->group, bytes};
    rvvk_share_rows(product, &narrowing);
    x.plan.tiling = &tiling->tiles;
    rvvk_drive(&x.plan, ime_product_plan);
  }
  return status;
}
