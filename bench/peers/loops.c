// Plain loops, for a compiler to vectorise. NAME gives each build's functions names of their own.
// lint: -DNAME(kernel)=kernel

#include <math.h>
#include <stddef.h>

void NAME(f32_add)(size_t n, const float *a, const float *b, float *y) {
  for (size_t i = 0; i < n; i++) {
    y[i] = a[i] + b[i];
  }
}

void NAME(f32_clip)(size_t n, const float *x, float *y, float alpha, float beta) {
  for (size_t i = 0; i < n; i++) {
    const float raised = x[i] < alpha ? alpha : x[i];
    y[i] = raised > beta ? beta : raised;
  }
}

void NAME(f32_hardswish)(size_t n, const float *x, float *y, float alpha, float beta) {
  for (size_t i = 0; i < n; i++) {
    y[i] = x[i] * fminf(fmaxf((alpha * x[i]) + beta, 0), 1);
  }
}

void NAME(f32_rmsnorm)(size_t rows, size_t n, const float *x, size_t x_stride, float *y,
                       size_t y_stride, const float *gamma, const float *beta, float epsilon) {
  for (; rows > 0; rows--, x += x_stride, y += y_stride) {
    float squares = 0;
    for (size_t i = 0; i < n; i++) {
      squares += x[i] * x[i];
    }
    const float scale = 1 / sqrtf((squares / (float)n) + epsilon);
    for (size_t i = 0; i < n; i++) {
      y[i] = (x[i] * scale * (gamma ? gamma[i] : 1)) + (beta ? beta[i] : 0);
    }
  }
}

void NAME(f32_product)(size_t m, size_t n, size_t k, const float *restrict a,
                       const float *restrict b, float *restrict c) {
  for (; m > 0; m--, a += k, c += n) {
    for (size_t j = 0; j < n; j++) {
      c[j] = 0;
    }
    for (size_t step = 0; step < k; step++) {
      for (size_t j = 0; j < n; j++) {
        c[j] += a[step] * b[(step * n) + j];
      }
    }
  }
}
