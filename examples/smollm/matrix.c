#include "matrix.h"

#include <inttypes.h>

#include "fail.h"

static const rvvk_block_type block_types[] = {RVVK_Q4_0_TYPE, RVVK_Q5_0_TYPE, RVVK_Q8_0_TYPE,
                                              RVVK_Q4_K_TYPE, RVVK_Q6_K_TYPE};

static const rvvk_block_type *block_type(const Gguf *file, const GgufTensor *tensor) {
  for (size_t i = 0; i < sizeof block_types / sizeof *block_types; i++) {
    if (block_types[i].gguf_type == tensor->type) {
      return &block_types[i];
    }
  }
  fail("%s: %.*s has unsupported type %" PRIu32 "; a matrix must be Q4_0, Q5_0, Q8_0, Q4_K or Q6_K",
       file->path, tensor->name.length, tensor->name.text, tensor->type);
}

Matrix pack_matrix(const Gguf *file, GgufTensor *tensor) {
  const rvvk_block_type *type = block_type(file, tensor);
  const size_t n = tensor->shape[1], k = tensor->shape[0];
  if (k % type->block_weights != 0) {
    fail("%s: the rows of %.*s are not whole blocks", file->path, tensor->name.length,
         tensor->name.text);
  }
  const void *blocks = gguf_take(file, tensor, n * (k / type->block_weights) * type->block_bytes);
  void *packed = allocate(type->packed_size(n, k), 1);
  check(type->pack(n, k, blocks, NULL, packed));
  return (Matrix){type, n, k, packed};
}

void multiply(const Matrix *matrix, size_t rows, const float *x, float *y, const rvvk_postops *post,
              const rvvk_work *work) {
  const size_t n = matrix->n, k = matrix->k;
  check(matrix->type->gemm(rows, n, k, x, k, matrix->packed, y, n, post, work));
}

void read_row(const Matrix *matrix, size_t row, float *weights) {
  check(matrix->type->row(matrix->n, matrix->k, matrix->packed, row, weights));
}
