// Matrix products by IME's tiles.

#ifndef RVVK_IME_PRODUCT_H
#define RVVK_IME_PRODUCT_H

#include "rvvk_ime_blocks.h"
#include "rvvk_product.h"

RVVK_HIDDEN rvvk_status rvvk_run_ime_product(const rvvk_product *product,
                                             const rvvk_ime_tiling *tiling);

#endif  // RVVK_IME_PRODUCT_H
