// A matrix of block weights, of any of the five types, packed for its product.

#ifndef MATRIX_H
#define MATRIX_H

#include "gguf.h"
#include "rvvk.h"

typedef struct {
  const rvvk_block_type *type;
  size_t n, k;  // outputs and inputs
  void *packed;
} Matrix;

Matrix pack_matrix(const Gguf *file, GgufTensor *tensor);

// This thread's part of y = post(x W^T), where x and y are dense.
void multiply(const Matrix *matrix, size_t rows, const float *x, float *y, const rvvk_postops *post,
              const rvvk_work *work);

void read_row(const Matrix *matrix, size_t row, float *weights);

#endif  // MATRIX_H
