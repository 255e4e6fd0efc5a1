#include "rvvk_format_qs8.h"

size_t rvvk_qs8_gemm_packed_size(size_t n, size_t k) {
  return rvvk_packed_size(&RVVK_QS8_WEIGHTS, n, k);
}

size_t rvvk_qs8_gemm_scratch_size(size_t m, size_t n, size_t k) {
  // IME's tile copies some rows and columns, in whole blocks however small the product.
  const size_t copies = 8192 + (RVVK_MIN(m, 64) + 32) * RVVK_MIN(k, 512);
  return rvvk_product_scratch_size(&RVVK_QS8_FORMAT, m, n, k) + copies;
}
