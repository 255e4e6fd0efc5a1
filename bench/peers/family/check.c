// Checks a dense matrix product against double precision, by the bound of rvvk_f32_gemm.

#include "kernel.h"

static void check_shape(kernel_function *kernel, size_t m, size_t n, size_t k) {
  const float *a = random_elements(m * k, -1, 1);
  const float *b = random_elements(k * n, -1, 1);
  float *c = random_elements(m * n, -1, 1);
  kernel(m, n, k, a, b, c);
  for (size_t i = 0; i < m * n; i++) {
    double exact = 0;
    double magnitudes = 0;
    for (size_t step = 0; step < k; step++) {
      const double term = (double)a[(i / n * k) + step] * b[(step * n) + (i % n)];
      exact += term;
      magnitudes += fabs(term);
    }
    const double error = fabs(c[i] - exact);
    const double allowed = (double)(k + 1) * 0x1p-24 * magnitudes;
    if (!(error <= allowed)) {
      fail("gives %.9g at %zu of %zux%zu, not %.9g", c[i], i, m, n, exact);
    }
    note_error(error / allowed, "%.2g, where the bound is %.2g", error, allowed);
  }
  count_cases(m * n);
  release_buffers();
}

void check(any_function *kernel) {
  check_shape((kernel_function *)kernel, 31, 77, 32);
  check_shape((kernel_function *)kernel, 17, 35, 384);
}

static struct {
  size_t m, n, k;
  float *a, *b, *c;
} workload;

void prepare(void) {
  workload.m = job_size("m");
  workload.n = job_size("n");
  workload.k = job_size("k");
  workload.a = workload_elements(workload.m * workload.k, -1, 1);
  workload.b = workload_elements(workload.k * workload.n, -1, 1);
  workload.c = workload_elements(workload.m * workload.n, 0, 0);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(workload.m, workload.n, workload.k, workload.a, workload.b,
                              workload.c);
}
