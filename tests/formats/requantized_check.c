// Every output must be the exact result, rounded to even and clamped.

#include "shapes.h"

static const int32_t ZERO_POINT = -5;

struct problem {
  struct shape shape;
  int8_t *a, *b, *c;  // B is n x k
  float *scale, *bias;
  void *packed;
};

static int8_t *random_bytes(size_t count) {
  int8_t *x = guarded(count);
  for (size_t i = 0; i < count; i++) {
    x[i] = (int8_t)random_whole(15);
  }
  return x;
}

static struct problem new_problem(struct shape s) {
  const struct problem p = {s,
                            random_bytes(s.m * s.k),
                            random_bytes(s.n * s.k),
                            guarded(s.m * s.n),
                            guarded_elements(s.n),
                            guarded_elements(s.n),
                            guarded_aligned(rvvk_f32_qc8w_gemm_packed_size(s.n, s.k))};
  for (size_t j = 0; j < s.n; j++) {
    p.scale[j] = 0.25f / (float)(1 << (j % 5));
    p.bias[j] = (float)random_whole(40) / 2;
  }
  rvvk_f32_qc8w_gemm_pack(s.n, s.k, p.b, 1, s.k, p.scale, p.bias, p.packed);
  return p;
}

static void multiply(kernel_function *kernel, const struct problem *p) {
  const struct shape s = p->shape;
  if (kernel(s.m, s.n, s.k, p->a, s.k, p->packed, &ZERO_POINT, p->c, s.n, NULL) != RVVK_OK) {
    fail("m=%zu n=%zu k=%zu is refused", s.m, s.n, s.k);
  }
}

static void check_shape(kernel_function *kernel, struct shape s) {
  const struct problem p = new_problem(s);
  multiply(kernel, &p);
  for (size_t i = 0; i < s.m * s.n; i++) {
    const size_t j = i % s.n;
    int sum = 0;
    for (size_t step = 0; step < s.k; step++) {
      sum += p.a[(i / s.n * s.k) + step] * p.b[(j * s.k) + step];
    }
    const double real = ((double)sum * p.scale[j]) + p.bias[j] + ZERO_POINT;
    if (p.c[i] != rint(fmin(fmax(real, -128), 127))) {
      fail("m=%zu n=%zu k=%zu gives %d at %zu, for %g", s.m, s.n, s.k, p.c[i], i, real);
    }
  }
}

void check(any_function *kernel) { for_each_shape(check_shape, kernel); }

static struct problem timed;

void prepare(void) {
  timed = new_problem((struct shape){job_size("m"), job_size("n"), job_size("k")});
}

void call(any_function *kernel) { multiply((kernel_function *)kernel, &timed); }
