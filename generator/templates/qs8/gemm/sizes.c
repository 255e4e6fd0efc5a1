#include "rvvk_format_qs8.h"
#include "rvvk_ime_scratch.h"

size_t rvvk_qs8_gemm_packed_size(size_t n, size_t k) {
  return rvvk_packed_size(&RVVK_QS8_WEIGHTS, n, k);
}

size_t rvvk_qs8_gemm_scratch_size(size_t m, size_t n, size_t k) {
  return RVVK_MAX(rvvk_product_scratch_size(&RVVK_QS8_FORMAT, m, n, k),
                  rvvk_ime_scratch_size(m, k));
}
