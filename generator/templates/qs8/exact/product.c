#include "rvvk_qs8_exact_product.h"

static void exact_product_multiply(const rvvk_product *p, const rvvk_qs8_exact *exact,
                                   rvvk_range rows, rvvk_range columns) {
  const rvvk_qs8_layer layer = rvvk_qs8_open_layer(p->packed, p->n, p->k);
  rvvk_qs8_strip strip;
  rvvk_qs8_totals totals;
  for (size_t column = columns.begin; column < columns.end; column += strip.width) {
    rvvk_qs8_open_strip(exact, &strip, &layer, column, columns.end, &totals);
    for (size_t row = rows.begin; row < rows.end; row += RVVK_QS8_EXACT_ROWS) {
      rvvk_qs8_run run = {.steps = p->k};
      for (size_t i = 0; i < RVVK_QS8_EXACT_ROWS; i++) {
        run.x[i] = (const int8_t *)p->a + RVVK_MIN(row + i, rows.end - 1) * p->a_stride;
        run.x_step[i] = 1;
      }
      memset(&totals, 0, sizeof totals);
      rvvk_qs8_add_run(exact, &totals, &strip, run);
      for (size_t i = 0; i < RVVK_QS8_EXACT_ROWS && row + i < rows.end; i++) {
        exact->store(totals.rows[i], &strip, (int8_t *)p->c + (row + i) * p->c_stride + column, 1);
      }
    }
  }
}

rvvk_status rvvk_run_exact_product(const rvvk_product *product, const rvvk_qs8_exact *exact) {
  rvvk_product_plan x;
  const rvvk_status status = rvvk_begin_product(&x, product);
  rvvk_outputs_of_part left = rvvk_share_outputs(&x.plan.split, product->work);
  for (rvvk_rectangle own; rvvk_take_rectangle(&x.plan.split, &left, &own);) {
    exact_product_multiply(product, exact, own.rows, own.columns);
  }
  return status;
}
