// The forward pass. Activations are dense matrices with a row for each token.

#include <math.h>
#include <string.h>

#include "minilm.h"

static const rvvk_postops gelu = {1, &(const rvvk_postop){.op = RVVK_OP_GELU}};
static const rvvk_postops add_to_output = {1, &(const rvvk_postop){.op = RVVK_OP_SUM, .alpha = 1}};

// Scratch keeps a product's blocks off the stack. This is enough for the largest, of either kind.
static const rvvk_work *with_scratch(void) {
  static rvvk_work work;
  if (!work.scratch) {
    const size_t f32 = rvvk_f32_gemm_scratch_size(MAX_TOKENS, HIDDEN_WIDTH, HIDDEN_WIDTH);
    const size_t qc8w = rvvk_f32_qc8w_gemm_scratch_size(MAX_TOKENS, HIDDEN_WIDTH, HIDDEN_WIDTH);
    work.scratch_size = f32 > qc8w ? f32 : qc8w;
    work.scratch = allocate(work.scratch_size);
  }
  return &work;
}

static void apply(const Dense *dense, size_t tokens, const float *x, float *y,
                  const rvvk_postops *post) {
  static int8_t q[MAX_TOKENS * HIDDEN_WIDTH];
  static rvvk_quantization rows[MAX_TOKENS];
  const rvvk_work *work = with_scratch();
  const size_t n = dense->n, k = dense->k;
  switch (dense->precision) {
    case F32:
      check(rvvk_f32_gemm(tokens, n, k, x, k, dense->packed, y, n, post, work));
      break;
    case QC8W:
      check(rvvk_f32_qc8w_gemm(tokens, n, k, x, k, dense->packed, y, n, post, work));
      break;
    case QD8:
      rvvk_qd8_f32_quantize(tokens, k, x, k, q, k, rows);
      check(rvvk_qd8_f32_qc8w_gemm(tokens, n, k, q, k, rows, dense->packed, y, n, post, work));
      break;
  }
}

static void normalize(const Norm *norm, size_t tokens, float *x) {
  rvvk_f32_layernorm(tokens, WIDTH, x, WIDTH, x, WIDTH, norm->gamma, norm->beta, 1e-12f);
}

// softmax(Q K^T / sqrt(HEAD_WIDTH)) V for each head. A row of `qkv` holds Q, K and V side by side,
// and the strides pick a head's columns from them.
static void attend(size_t tokens, const float *qkv, float *y) {
  static float scores[MAX_TOKENS * MAX_TOKENS];
  const rvvk_work *work = with_scratch();
  const size_t stride = 3 * WIDTH;
  const rvvk_postop linear = {.op = RVVK_OP_LINEAR, .alpha = 1 / sqrtf(HEAD_WIDTH)};
  const rvvk_postops scale = {1, &linear};
  void *keys = allocate(rvvk_f32_gemm_packed_size(tokens, HEAD_WIDTH));
  void *values = allocate(rvvk_f32_gemm_packed_size(HEAD_WIDTH, tokens));
  for (size_t column = 0; column < WIDTH; column += HEAD_WIDTH) {
    const float *q = qkv + column, *k = q + WIDTH, *v = k + WIDTH;
    check(rvvk_f32_gemm_pack(tokens, HEAD_WIDTH, k, 1, stride, NULL, keys));
    check(rvvk_f32_gemm(tokens, tokens, HEAD_WIDTH, q, stride, keys, scores, tokens, &scale, work));
    rvvk_f32_softmax(tokens, tokens, scores, tokens, scores, tokens);
    check(rvvk_f32_gemm_pack(HEAD_WIDTH, tokens, v, stride, 1, NULL, values));
    check(rvvk_f32_gemm(tokens, HEAD_WIDTH, tokens, scores, tokens, values, y + column, WIDTH, NULL,
                        work));
  }
  free(keys);
  free(values);
}

static void run_layer(const Layer *layer, size_t tokens, float *x) {
  static float qkv[MAX_TOKENS * 3 * WIDTH], heads[MAX_TOKENS * WIDTH];
  static float hidden[MAX_TOKENS * HIDDEN_WIDTH];
  apply(&layer->query_key_value, tokens, x, qkv, NULL);
  attend(tokens, qkv, heads);
  apply(&layer->merge_heads, tokens, heads, x, &add_to_output);
  normalize(&layer->attention_norm, tokens, x);
  apply(&layer->expand, tokens, x, hidden, &gelu);
  apply(&layer->contract, tokens, hidden, x, &add_to_output);
  normalize(&layer->output_norm, tokens, x);
}

// The mean of the rows, scaled to length 1. Their sum has the same direction.
static void pool(size_t tokens, const float *x, float embedding[WIDTH]) {
  memset(embedding, 0, WIDTH * sizeof(float));
  for (size_t token = 0; token < tokens; token++) {
    rvvk_f32_add(WIDTH, embedding, x + token * WIDTH, embedding);
  }
  float squares = 0;
  for (size_t i = 0; i < WIDTH; i++) {
    squares += embedding[i] * embedding[i];
  }
  const float length = sqrtf(squares);
  for (size_t i = 0; i < WIDTH; i++) {
    embedding[i] /= length;
  }
}

void encode(const Model *model, size_t tokens, const size_t *ids, float embedding[WIDTH]) {
  static float x[MAX_TOKENS * WIDTH];
  for (size_t token = 0; token < tokens; token++) {
    rvvk_f32_add(WIDTH, model->words[ids[token]], model->positions[token], x + token * WIDTH);
  }
  normalize(&model->input_norm, tokens, x);
  for (size_t layer = 0; layer < LAYERS; layer++) {
    run_layer(&model->layers[layer], tokens, x);
  }
  pool(tokens, x, embedding);
}
