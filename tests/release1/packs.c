// packs save|load TARGET FILE: writes each kind of packed operand to a file, or multiplies by those
// in it. Every value is a small whole number, so every product is exact.

#include <stdint.h>
#include <string.h>

#include "expect.h"
#include "rvvk.h"

enum { BATCH = 2, M = 13, N = 35, K = 3, GROUPS = 2, PIXELS = 5, ROOM = 4096 };

static bool saves;
static FILE *file;

static float a[BATCH * M * K];
static float b[BATCH * K * N];
static float bias[N];
static float c[BATCH * M * N];
static rvvk_f16 half_a[BATCH * M * K];
static rvvk_f16 half_b[BATCH * K * N];
static rvvk_f16 half_bias[N];
static rvvk_f16 half_c[BATCH * M * N];
static _Alignas(64) char weights[ROOM];
static _Alignas(64) char rows[ROOM];

// In a load, what has just been packed gives way to what was saved.
static void exchange(char *packed, size_t size) {
  EXPECT(size > 0 && size <= ROOM);
  EXPECT((saves ? fwrite(packed, size, 1, file) : fread(packed, size, 1, file)) == 1);
}

static void expect_product(rvvk_status status, size_t batch, float scale, bool half) {
  EXPECT(status == RVVK_OK);
  if (half) {
    rvvk_f16_to_f32(batch * M * N, half_c, c);
  }
  for (size_t i = 0; i < batch * M * N; i++) {
    float sum = 0;
    for (size_t step = 0; step < K; step++) {
      sum += a[(i / N * K) + step] * b[(((i / N / M * K) + step) * N) + (i % N)];
    }
    EXPECT(c[i] == (scale * sum) + bias[i % N]);
  }
  memset(c, 0, sizeof c);
  memset(half_c, 0, sizeof half_c);
}

static void floats(void) {
  const size_t size = rvvk_f32_gemm_packed_size(N, K);
  const size_t rows_size = rvvk_f32_ppmm_packed_size(M, K);
  for (size_t i = 0; i < BATCH; i++) {
    rvvk_f32_gemm_pack(N, K, b + (i * K * N), N, 1, bias, weights + (i * size));
    rvvk_f32_ppmm_pack(M, K, a + (i * M * K), K, 1, rows + (i * rows_size));
  }
  exchange(weights, BATCH * size);
  exchange(rows, BATCH * rows_size);
  expect_product(rvvk_f32_gemm(M, N, K, a, K, weights, c, N, NULL, NULL), 1, 1, false);
  expect_product(rvvk_f32_ppmm_batched(BATCH, M, N, K, rows, weights, c, N, M * N, NULL, NULL),
                 BATCH, 1, false);
}

static void halves(void) {
  const size_t size = rvvk_f16_gemm_packed_size(N, K);
  const size_t rows_size = rvvk_f16_ppmm_packed_size(M, K);
  for (size_t i = 0; i < BATCH; i++) {
    rvvk_f16_gemm_pack(N, K, half_b + (i * K * N), N, 1, half_bias, weights + (i * size));
    rvvk_f16_ppmm_pack(M, K, half_a + (i * M * K), K, 1, rows + (i * rows_size));
  }
  exchange(weights, BATCH * size);
  exchange(rows, BATCH * rows_size);
  expect_product(rvvk_f16_gemm(M, N, K, half_a, K, weights, half_c, N, NULL, NULL), 1, 1, true);
  expect_product(rvvk_f16_ppmm_batched(BATCH, M, N, K, rows, weights, half_c, N, M * N, NULL, NULL),
                 BATCH, 1, true);
}

static void bytes(void) {
  int8_t whole_a[M * K];
  int8_t whole_b[K * N];
  float scales[N];
  rvvk_quantization quantization[M];
  for (size_t i = 0; i < sizeof whole_b; i++) {
    whole_a[i % sizeof whole_a] = (int8_t)(a[i % sizeof whole_a] + 3);
    whole_b[i] = (int8_t)b[i];
    scales[i % N] = 0.5f;
    quantization[i % M] = (rvvk_quantization){1, 3};
  }
  rvvk_f32_qc8w_gemm_pack(N, K, whole_b, N, 1, scales, bias, weights);
  exchange(weights, rvvk_f32_qc8w_gemm_packed_size(N, K));
  expect_product(rvvk_f32_qc8w_gemm(M, N, K, a, K, weights, c, N, NULL, NULL), 1, 0.5f, false);
  expect_product(
      rvvk_qd8_f32_qc8w_gemm(M, N, K, whole_a, K, quantization, weights, c, N, NULL, NULL), 1, 0.5f,
      false);
}

// Each group has one input and two outputs, and a kernel of one row of three.
static void convolution(bool half) {
  const rvvk_convolution conv = {RVVK_NCHW,
                                 1,
                                 GROUPS,
                                 GROUPS,
                                 2 * GROUPS,
                                 {1, 1, 1, 1, 1, 0},
                                 {PIXELS + 2, PIXELS, 3, 1, 1, 0}};
  if (half) {
    rvvk_f16_conv_pack(&conv, half_b, half_bias, weights);
    exchange(weights, rvvk_f16_conv_packed_size(&conv));
    EXPECT(rvvk_f16_conv(&conv, half_a, weights, half_c, NULL, NULL) == RVVK_OK);
    rvvk_f16_to_f32(conv.out_channels * PIXELS, half_c, c);
  } else {
    rvvk_f32_conv_pack(&conv, b, bias, weights);
    exchange(weights, rvvk_f32_conv_packed_size(&conv));
    EXPECT(rvvk_f32_conv(&conv, a, weights, c, NULL, NULL) == RVVK_OK);
  }
  for (size_t i = 0; i < conv.out_channels * PIXELS; i++) {
    const size_t channel = i / PIXELS;
    const float *x = a + (channel / 2 * (PIXELS + 2)) + (i % PIXELS);
    const float *w = b + (3 * channel);
    EXPECT(c[i] == (x[0] * w[0]) + (x[1] * w[1]) + (x[2] * w[2]) + bias[channel]);
  }
}

static void fill(float *values, rvvk_f16 *copies, size_t count, size_t period) {
  for (size_t i = 0; i < count; i++) {
    values[i] = (float)(i * i % period) - 3;
  }
  rvvk_f16_from_f32(count, values, copies);
}

int main(int argc, char **argv) {
  EXPECT(argc == 4 && rvvk_select(argv[2]) == RVVK_OK);
  saves = strcmp(argv[1], "save") == 0;
  file = fopen(argv[3], saves ? "wb" : "rb");
  EXPECT(file != NULL);
  fill(a, half_a, sizeof a / sizeof *a, 7);
  fill(b, half_b, sizeof b / sizeof *b, 11);
  fill(bias, half_bias, N, 5);
  floats();
  halves();
  bytes();
  convolution(false);
  yardstick_mark();
  convolution(true);
  yardstick_mark();
  EXPECT(saves || fgetc(file) == EOF);
  return fclose(file);
}
