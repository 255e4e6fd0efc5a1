// What the loop nest of the matrix products needs from a kernel.

#ifndef RVVK_PRODUCT_NEST_H
#define RVVK_PRODUCT_NEST_H

#include "rvvk_tiles.h"

// The arguments of any matrix product.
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

RVVK_HIDDEN rvvk_status rvvk_run_product(const rvvk_product *product, const rvvk_tiling *tiling);

#endif  // RVVK_PRODUCT_NEST_H
