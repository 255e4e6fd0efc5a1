// A product by the exact path.

#ifndef RVVK_QS8_EXACT_PRODUCT_H
#define RVVK_QS8_EXACT_PRODUCT_H

#include "rvvk_product.h"
#include "rvvk_qs8_exact.h"

RVVK_HIDDEN rvvk_status rvvk_run_exact_product(const rvvk_product *product,
                                               const rvvk_qs8_exact *exact);

#endif  // RVVK_QS8_EXACT_PRODUCT_H
