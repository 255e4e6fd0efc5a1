// The arguments of a matrix product, and what all plans for one have in common.

#ifndef RVVK_PRODUCT_H
#define RVVK_PRODUCT_H

#include "rvvk_driver.h"

typedef struct {
  const rvvk_format *format;
  size_t batch, m, n, k;
  const void *a;
  size_t a_stride;
  const rvvk_packing *a_packing;  // NULL if A is strided
  const void *parameters;
  const void *packed;
  void *c;
  size_t c_stride, c_batch_stride;
  const rvvk_postops *post;
  rvvk_finisher *finish;  // if the kernel takes post-ops
  const rvvk_work *work;
} rvvk_product;

typedef struct {
  rvvk_plan plan;
  const rvvk_product *product;
  const char *a;   // of the rectangle's item
  size_t a_panel;  // its rows, if A is packed
  size_t a_depth;  // the steps that are narrowed or copied at a time
} rvvk_product_plan;

// Checks the arguments, and fills in what comes before the plan's rectangle, but for its tiling.
RVVK_HIDDEN rvvk_status rvvk_begin_product(rvvk_product_plan *x, const rvvk_product *product);

// Reads the headers of one matrix of the batch, and tells whether they fit the product.
RVVK_HIDDEN bool rvvk_open_item(rvvk_product_plan *x, size_t item);

// Fills in the plan's operands and its epilogue.
RVVK_INLINE void rvvk_plan_operands(rvvk_product_plan *x) {
  rvvk_plan *plan = &x->plan;
  const rvvk_product *p = x->product;
  if (p->batch > 1) {
    rvvk_open_item(x, plan->rectangle.item);
  }
  plan->parameters = p->parameters;
  plan->c = (char *)p->c + plan->rectangle.item * p->c_batch_stride * p->format->output_size;
  plan->c_stride = p->c_stride;
  plan->index = plan->rectangle.item * p->m * p->n;
  plan->index_stride = p->n;
  plan->channel = 0;
  plan->post = p->post;
  plan->finish = p->finish;
  const bool in_registers = rvvk_find_tail(plan->tiling->applies, p->post, &plan->tail);
  plan->epilogue = in_registers ? NULL : rvvk_finish_rows;
}

// For tiles that read A in its own type.
RVVK_HIDDEN rvvk_status rvvk_run_product(const rvvk_product *product, const rvvk_tiling *tiling);

#endif  // RVVK_PRODUCT_H
