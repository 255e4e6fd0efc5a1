#include "matrix.h"

#include <inttypes.h>

#include "fail.h"

typedef struct BlockType {
  uint32_t number;  // in a GGUF file
  size_t weights, bytes;
  size_t (*packed_size)(size_t n, size_t k);
  rvvk_status (*pack)(size_t n, size_t k, const void *blocks, const float *bias, void *packed);
  rvvk_status (*row)(size_t n, size_t k, const void *packed, size_t row, float *weights);
  rvvk_status (*gemm)(size_t m, size_t n, size_t k, const float *a, size_t a_stride,
                      const void *packed, float *c, size_t c_stride, const rvvk_postops *post,
                      const rvvk_work *work);
} BlockType;

#define FUNCTIONS(gemm) gemm##_packed_size, gemm##_pack, gemm##_row, gemm

static const BlockType block_types[] = {
    {2, 32, 18, FUNCTIONS(rvvk_f32_q4_0_gemm)},    {6, 32, 22, FUNCTIONS(rvvk_f32_q5_0_gemm)},
    {8, 32, 34, FUNCTIONS(rvvk_f32_q8_0_gemm)},    {12, 256, 144, FUNCTIONS(rvvk_f32_q4_k_gemm)},
    {14, 256, 210, FUNCTIONS(rvvk_f32_q6_k_gemm)},
};

static const BlockType *block_type(const Gguf *file, const GgufTensor *tensor) {
  for (size_t i = 0; i < sizeof block_types / sizeof *block_types; i++) {
    if (block_types[i].number == tensor->type) {
      return &block_types[i];
    }
  }
  fail("%s: %.*s has unsupported type %" PRIu32 "; a matrix must be Q4_0, Q5_0, Q8_0, Q4_K or Q6_K",
       file->path, tensor->name.length, tensor->name.text, tensor->type);
}

Matrix pack_matrix(const Gguf *file, GgufTensor *tensor) {
  const BlockType *type = block_type(file, tensor);
  const size_t n = tensor->shape[1], k = tensor->shape[0];
  if (k % type->weights != 0) {
    fail("%s: the rows of %.*s are not whole blocks", file->path, tensor->name.length,
         tensor->name.text);
  }
  const void *blocks = gguf_take(file, tensor, n * (k / type->weights) * type->bytes);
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
