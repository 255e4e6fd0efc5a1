// OpenBLAS's sgemm, with the signature of f32_product.

#include <stddef.h>

enum { ROW_MAJOR = 101, NOT_TRANSPOSED = 111 };

void cblas_sgemm(int order, int a_form, int b_form, int m, int n, int k, float alpha,
                 const float *a, int a_stride, const float *b, int b_stride, float beta, float *c,
                 int c_stride);

void openblas_product(size_t m, size_t n, size_t k, const float *a, const float *b, float *c) {
  cblas_sgemm(ROW_MAJOR, NOT_TRANSPOSED, NOT_TRANSPOSED, (int)m, (int)n, (int)k, 1, a, (int)k, b,
              (int)n, 0, c, (int)n);
}

// The first call maps OpenBLAS's buffers, which must not count against it.
__attribute__((constructor)) static void warm_up(void) {
  const float one = 1;
  float result = 0;
  openblas_product(1, 1, 1, &one, &one, &result);
}
