// plain_names TARGET: the right values where a cheaper kernel would give wrong ones.

#include <stdint.h>
#include <string.h>

#include "expect.h"
#include "rvvk.h"

enum { ONES = 4608 };

static rvvk_f16 ones[ONES];
static _Alignas(64) char packed[1 << 19];

static rvvk_f16 half(float x) {
  rvvk_f16 y = 0;
  rvvk_f16_from_f32(1, &x, &y);
  return y;
}

static float real(rvvk_f16 x) {
  float y = 0;
  rvvk_f16_to_f32(1, &x, &y);
  return y;
}

static float dot(size_t k, const rvvk_f16 *a, const rvvk_f16 *b) {
  rvvk_f16 c = 0;
  EXPECT(rvvk_f16_gemm_pack(1, k, b, 1, k, NULL, packed) == RVVK_OK);
  BETWEEN_MARKS(EXPECT(rvvk_f16_gemm(1, 1, k, a, k, packed, &c, 1, NULL, NULL) == RVVK_OK));
  return real(c);
}

static void check_sums(void) {
  const rvvk_f16 one = half(1);
  for (size_t i = 0; i < ONES; i++) {
    ones[i] = one;
  }
  const rvvk_f16 a[] = {half(300), half(300)};
  const rvvk_f16 b[] = {half(300), half(-299)};
  EXPECT(dot(4096, ones, ones) == 4096 && dot(2, a, b) == 300);

  rvvk_f16 y = 0;
  const rvvk_conv_axis three = {3, 1, 3, 1, 1, 0};
  rvvk_convolution conv = {RVVK_NHWC, 1, 1, 512, 1, three, three};
  EXPECT(rvvk_f16_conv_pack(&conv, ones, NULL, packed) == RVVK_OK);
  BETWEEN_MARKS(EXPECT(rvvk_f16_conv(&conv, ones, packed, &y, NULL, NULL) == RVVK_OK));
  EXPECT(real(y) == 4608);
  conv = (rvvk_convolution){RVVK_NHWC, 1, 1, 1, 1, {1, 1, 1, 1, 1, 0}, {2, 1, 2, 1, 1, 0}};
  BETWEEN_MARKS(EXPECT(rvvk_f16_conv_depthwise(&conv, a, b, NULL, &y, NULL, NULL) == RVVK_OK));
  EXPECT(real(y) == 300);
}

static void check_nan(void) {
  const float x[] = {1, NAN, 3, 2};
  const float other[] = {NAN, 1, 1, 4};
  float y[4];
  const rvvk_pooling pooling = {RVVK_POOL_MAX, RVVK_NCHW, 1, 1, 1, {{4, 1, 4, 1, 1, 0}}};
  BETWEEN_MARKS(EXPECT(rvvk_f32_pool(&pooling, x, y, NULL, NULL) == RVVK_OK));
  EXPECT(isnan(y[0]));
  BETWEEN_MARKS(rvvk_f32_max(4, x, other, y));
  EXPECT(isnan(y[0]) && isnan(y[1]) && y[2] == 3 && y[3] == 4);
  const rvvk_postop least = {.op = RVVK_OP_MIN, .operand = other, .broadcast = RVVK_PER_ELEMENT};
  BETWEEN_MARKS(EXPECT(rvvk_f32_chain(1, 4, x, y, &(rvvk_postops){1, &least}) == RVVK_OK));
  EXPECT(isnan(y[0]) && isnan(y[1]) && y[2] == 1 && y[3] == 2);
  EXPECT(rvvk_f32_argmax(4, x) == 1);
}

static void check_resizing(void) {
  const float x[] = {1, INFINITY, 3, 4};
  float y[8];
  rvvk_resizing resizing = {RVVK_ASYMMETRIC, RVVK_NCHW, 1, 1, 1, 4, 1, 4};
  BETWEEN_MARKS(EXPECT(rvvk_f32_resize_bilinear(&resizing, x, y, NULL, NULL) == RVVK_OK));
  EXPECT(y[0] == 1 && y[1] == INFINITY && y[2] == 3 && y[3] == 4);
  resizing.output_width = 8;
  EXPECT(rvvk_f32_resize_bilinear(&resizing, x, y, NULL, NULL) == RVVK_OK);
  EXPECT(y[0] == 1 && y[1] == INFINITY && y[2] == INFINITY && y[3] == INFINITY && y[4] == 3);
}

// One output, by each of the three kernels. Every weight is w, and every input x.
static void expect_level(size_t k, int x, int w, int32_t bias, float scale, int level) {
  static int8_t inputs[1 << 18];
  static int8_t weights[1 << 18];
  memset(inputs, x, k);
  memset(weights, w, k);
  const rvvk_quantization in = {1, 0};
  const rvvk_qs8_output out = {1, 0, INT8_MIN, INT8_MAX};
  int8_t y = 0;
  EXPECT(rvvk_qs8_gemm_pack(1, k, weights, 1, k, &scale, &bias, in, out, packed) == RVVK_OK);
  EXPECT(rvvk_qs8_gemm(1, 1, k, inputs, k, packed, &y, 1, NULL) == RVVK_OK && y == level);
  const rvvk_convolution conv = {RVVK_NHWC, 1, 1, 1, 1, {1, 1, 1, 1, 1, 0}, {k, 1, k, 1, 1, 0}};
  if (k <= RVVK_QS8_DEPTHWISE_MAX_TAPS) {
    EXPECT(rvvk_qs8_conv_pack(&conv, weights, &scale, &bias, in, out, packed) == RVVK_OK);
    BETWEEN_MARKS(EXPECT(rvvk_qs8_conv(&conv, inputs, packed, &y, NULL) == RVVK_OK && y == level));
    EXPECT(rvvk_qs8_conv_depthwise_pack(&conv, weights, &scale, &bias, in, out, packed) == RVVK_OK);
    BETWEEN_MARKS(EXPECT(rvvk_qs8_conv_depthwise(&conv, inputs, packed, &y, NULL) == RVVK_OK));
    EXPECT(y == level);
  }
}

static void check_int8(void) {
  expect_level(1, 1, 1, INT32_MAX, 1e-8F, 21);
  expect_level(1, -1, 1, INT32_MIN, 1e-8F, -21);
  expect_level(16, 127, 127, 2147268914, 1e-8F, 21);
  expect_level(1, 3, -128, 0, 0.25F, -96);
  expect_level(4, -128, -128, 0, 0x1p-10F, 64);
  expect_level(200000, 127, 127, 0, 1e-8F, 32);
}

static float function_at(void (*f)(size_t, const rvvk_f16 *, rvvk_f16 *), float x) {
  rvvk_f16 y = half(x);
  BETWEEN_MARKS(f(1, &y, &y));
  return real(y);
}

static float step_at(rvvk_postop step, float x) {
  rvvk_f16 y = half(x);
  BETWEEN_MARKS(EXPECT(rvvk_f16_chain(1, 1, &y, &y, &(rvvk_postops){1, &step}) == RVVK_OK));
  return real(y);
}

static float with_scalar(void (*f)(size_t, const rvvk_f16 *, float, rvvk_f16 *), float a, float b) {
  rvvk_f16 y = half(a);
  BETWEEN_MARKS(f(1, &y, b, &y));
  return real(y);
}

static void check_halves(void) {
  EXPECT(near(function_at(rvvk_f16_gelu, -3), -0.00405, 0.02));
  EXPECT(near(function_at(rvvk_f16_exp, -10), 4.54e-5, 0.004));
  EXPECT(near(function_at(rvvk_f16_sigmoid, -10), 4.54e-5, 0.004));
  EXPECT(near(function_at(rvvk_f16_silu, -12), -7.373e-5, 0.005));
  EXPECT(near(step_at((rvvk_postop){.op = RVVK_OP_EXP}, -10), 4.54e-5, 0.004));
  EXPECT(near(with_scalar(rvvk_f16_div_scalar, 60000, 1e5F), 0.6, 0.001));
  EXPECT(with_scalar(rvvk_f16_mul_scalar, 0, 1e5F) == 0);
  EXPECT(with_scalar(rvvk_f16_lt_scalar, 1, 1.0001F) == 1);
  EXPECT(near(step_at((rvvk_postop){.op = RVVK_OP_LINEAR, .alpha = 1e5F}, 0.5F), 5e4, 0.001));
}

static void check_large_key(void) {
  const float key = 70000;
  const float value = 2;
  float y = 0;
  EXPECT(rvvk_f16_kv_cache_init(1, 1, 1, packed) == RVVK_OK);
  BETWEEN_MARKS(EXPECT(rvvk_f16_kv_cache_append(packed, 0, 1, &key, 1, &value, 1) == RVVK_OK));
  const rvvk_attention attention = {1, 1, 1, 1, 1, 1, 0, NULL, 0};
  EXPECT(rvvk_f32_f16_attention(&attention, &value, 1, packed, &y, 1, NULL) == RVVK_OK && y == 2);
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && rvvk_select(argv[1]) == RVVK_OK);
  check_sums();
  check_nan();
  check_resizing();
  check_int8();
  check_halves();
  check_large_key();
  return 0;
}
