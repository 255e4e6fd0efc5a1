// packs save|load TARGET FILE: writes each kind of packed operand and cache that release 2 added to
// a file, or computes with those in it. Values are small whole numbers, so most sums are exact.

#include <stdint.h>
#include <string.h>

#include "expect.h"
#include "rvvk.h"

enum { M = 3, N = 19, K = 256, SHORT_K = 5, SIDE = 4, PIXELS = SIDE * SIDE, TAPS = 9 };
enum { INPUTS = 2, OUTPUTS = 6, ROOM = 8192, VALUES = 1024 };

static bool saves;
static FILE *file;

static float x[VALUES];
static float w[VALUES];
static float y[VALUES];
static int8_t whole_x[VALUES];
static int8_t whole_w[VALUES];
static int8_t whole_y[VALUES];
static int32_t whole_bias[N];
static float bias[N];
static float scales[N];
static _Alignas(64) char packed[ROOM];

static const rvvk_quantization input = {1, 1};
static const rvvk_qs8_output output = {1, -2, -128, 127};

// In a load, what has just been packed gives way to what was saved. Each has its size before it,
// since a size query may grow.
static void exchange(rvvk_status status, size_t size) {
  uint64_t stored = size;
  EXPECT(status == RVVK_OK && size > 0 && size <= ROOM);
  if (saves) {
    EXPECT(fwrite(&stored, sizeof stored, 1, file) == 1 && fwrite(packed, size, 1, file) == 1);
  } else {
    memset(packed, 0x55, sizeof packed);
    EXPECT(fread(&stored, sizeof stored, 1, file) == 1 && stored <= size);
    EXPECT(fread(packed, stored, 1, file) == 1);
  }
}

// `scale_at` is where a block keeps its f16 scales. They become 2^-6, and the rest is arbitrary.
static void blocks(rvvk_block_type type, size_t scale_at, size_t scale_count) {
  static uint8_t bytes[ROOM];
  static float wanted[N][K];
  const size_t k = type.block_weights == K ? K : 2 * type.block_weights;
  for (size_t i = 0; i < sizeof bytes; i++) {
    const size_t place = (i % type.block_bytes) - scale_at;
    bytes[i] = (uint8_t)(place < 2 * scale_count ? place % 2 * 0x24 : i * i % 251);
  }
  const rvvk_status status = type.pack(N, k, bytes, bias, packed);
  for (size_t j = 0; j < N; j++) {
    EXPECT(type.row(N, k, packed, j, wanted[j]) == RVVK_OK);
  }
  exchange(status, type.packed_size(N, k));
  EXPECT(type.gemm(M, N, k, x, k, packed, y, N, NULL, NULL) == RVVK_OK);
  for (size_t i = 0; i < (size_t)M * N; i++) {
    float row[K];
    float sum = bias[i % N];
    float magnitude = 0;
    EXPECT(type.row(N, k, packed, i % N, row) == RVVK_OK);
    for (size_t step = 0; step < k; step++) {
      EXPECT(row[step] == wanted[i % N][step]);
      sum += x[(i / N * k) + step] * row[step];
      magnitude += 3 * fabsf(row[step]);
    }
    EXPECT(magnitude > 0 && fabsf(y[i] - sum) <= magnitude / 128);
  }
}

static float level(float sum) { return fminf(fmaxf(sum + (float)output.zero_point, -128), 127); }

static void int8_product(void) {
  exchange(rvvk_qs8_gemm_pack(N, SHORT_K, whole_w, N, 1, scales, whole_bias, input, output, packed),
           rvvk_qs8_gemm_packed_size(N, SHORT_K));
  EXPECT(rvvk_qs8_gemm(M, N, SHORT_K, whole_x, SHORT_K, packed, whole_y, N, NULL) == RVVK_OK);
  for (size_t i = 0; i < (size_t)M * N; i++) {
    float sum = bias[i % N];
    for (size_t step = 0; step < SHORT_K; step++) {
      sum += (x[(i / N * SHORT_K) + step] - (float)input.zero_point) * w[(step * N) + (i % N)];
    }
    EXPECT(whole_y[i] == level(sum));
  }
}

static rvvk_convolution padded_3x3(size_t groups, size_t inputs, size_t outputs) {
  const rvvk_axis axis = {SIDE, SIDE, 3, 1, 1, 1};
  return (rvvk_convolution){RVVK_NCHW, 1, groups, inputs, outputs, axis, axis};
}

static float convolved(const rvvk_convolution *conv, size_t place, int32_t zero_point) {
  const size_t channel = place / PIXELS;
  const size_t inputs = conv->in_channels / conv->groups;
  const size_t first = channel / (conv->out_channels / conv->groups) * inputs;
  float sum = bias[channel];
  for (size_t i = 0; i < inputs * TAPS; i++) {
    const size_t row = (place / SIDE % SIDE) + (i / 3 % 3) - 1;
    const size_t column = (place % SIDE) + (i % 3) - 1;
    if (row < SIDE && column < SIDE) {
      const float value = x[((first + (i / TAPS)) * PIXELS) + (row * SIDE) + column];
      sum += (value - (float)zero_point) * w[(channel * inputs * TAPS) + i];
    }
  }
  return sum;
}

static void expect_floats(rvvk_status status, const rvvk_convolution *conv, float tolerance) {
  EXPECT(status == RVVK_OK);
  for (size_t i = 0; i < conv->out_channels * PIXELS; i++) {
    EXPECT(fabsf(y[i] - convolved(conv, i, 0)) <= tolerance);
  }
  memset(y, 0, sizeof y);
}

static void expect_levels(rvvk_status status, const rvvk_convolution *conv) {
  EXPECT(status == RVVK_OK);
  for (size_t i = 0; i < conv->out_channels * PIXELS; i++) {
    EXPECT(whole_y[i] == level(convolved(conv, i, input.zero_point)));
  }
}

static void float_convolutions(void) {
  static rvvk_f16 halves[4][VALUES];
  rvvk_convolution conv = padded_3x3(2, (size_t)2 * INPUTS, OUTPUTS);
  exchange(rvvk_f32_conv_pack(&conv, w, bias, packed), rvvk_f32_conv_packed_size(&conv));
  expect_floats(rvvk_f32_conv(&conv, x, packed, y, NULL, NULL), &conv, 0);

  rvvk_f16_from_f32(VALUES, x, halves[0]);
  rvvk_f16_from_f32(VALUES, w, halves[1]);
  rvvk_f16_from_f32(N, bias, halves[2]);
  exchange(rvvk_f16_conv_pack(&conv, halves[1], halves[2], packed),
           rvvk_f16_conv_packed_size(&conv));
  const rvvk_status status = rvvk_f16_conv(&conv, halves[0], packed, halves[3], NULL, NULL);
  rvvk_f16_to_f32(VALUES, halves[3], y);
  expect_floats(status, &conv, 0);

  conv = padded_3x3(1, INPUTS, OUTPUTS);
  for (size_t tile = 2; tile <= 4; tile += 2) {
    exchange(rvvk_f32_conv_winograd_pack(&conv, tile, w, bias, packed),
             rvvk_f32_conv_winograd_packed_size(&conv, tile));
    expect_floats(rvvk_f32_conv_winograd(&conv, x, packed, y, NULL, NULL), &conv, 0.01f);
  }
}

static void int8_convolution(void) {
  const rvvk_convolution conv = padded_3x3(2, (size_t)2 * INPUTS, OUTPUTS);
  exchange(rvvk_qs8_conv_pack(&conv, whole_w, scales, whole_bias, input, output, packed),
           rvvk_qs8_conv_packed_size(&conv));
  expect_levels(rvvk_qs8_conv(&conv, whole_x, packed, whole_y, NULL), &conv);
}

// It takes only channels last.
static void int8_depthwise(void) {
  int8_t image[PIXELS][OUTPUTS];
  int8_t found[PIXELS][OUTPUTS];
  for (size_t i = 0; i < PIXELS * OUTPUTS; i++) {
    image[i % PIXELS][i / PIXELS] = whole_x[i];
  }
  rvvk_convolution conv = padded_3x3(OUTPUTS, OUTPUTS, OUTPUTS);
  conv.layout = RVVK_NHWC;
  exchange(rvvk_qs8_conv_depthwise_pack(&conv, whole_w, scales, whole_bias, input, output, packed),
           rvvk_qs8_conv_depthwise_packed_size(&conv));
  const rvvk_status status = rvvk_qs8_conv_depthwise(&conv, *image, packed, *found, NULL);
  for (size_t i = 0; i < PIXELS * OUTPUTS; i++) {
    whole_y[i] = found[i % PIXELS][i / PIXELS];
  }
  expect_levels(status, &conv);
}

// The keys are in x and the values in w. One query for each of two heads sees all the tokens.
static void cache(bool half) {
  enum { HEADS = 2, SIZE = 3, WIDTH = HEADS * SIZE, TOKENS = 66 };
  const rvvk_attention attention = {HEADS, HEADS, SIZE, 1, TOKENS, .scale = 0.25f};
  const float *query = bias;
  memset(packed, 0, sizeof packed);
  EXPECT((half ? rvvk_f16_kv_cache_init : rvvk_f32_kv_cache_init)(HEADS, SIZE, TOKENS, packed) ==
         RVVK_OK);
  exchange((half ? rvvk_f16_kv_cache_append : rvvk_f32_kv_cache_append)(packed, 0, TOKENS, x, WIDTH,
                                                                        w, WIDTH),
           (half ? rvvk_f16_kv_cache_size : rvvk_f32_kv_cache_size)(HEADS, SIZE, TOKENS));
  EXPECT((half ? rvvk_f32_f16_attention : rvvk_f32_attention)(&attention, query, WIDTH, packed, y,
                                                              WIDTH, NULL) == RVVK_OK);
  for (size_t i = 0; i < WIDTH; i++) {
    float total = 0;
    float sum = 0;
    for (size_t token = 0; token < TOKENS; token++) {
      float score = 0;
      for (size_t j = i - (i % SIZE); j < i - (i % SIZE) + SIZE; j++) {
        score += query[j] * x[(token * WIDTH) + j];
      }
      total += expf(attention.scale * score);
      sum += expf(attention.scale * score) * w[(token * WIDTH) + i];
    }
    EXPECT(fabsf(y[i] - (sum / total)) < 0.01f);
  }
}

int main(int argc, char **argv) {
  EXPECT(argc == 4 && rvvk_select(argv[2]) == RVVK_OK);
  saves = strcmp(argv[1], "save") == 0;
  file = fopen(argv[3], saves ? "wb" : "rb");
  EXPECT(file != NULL);
  for (int i = 0; i < VALUES; i++) {
    x[i] = whole_x[i] = (int8_t)(((i + (i / 5)) % 7) - 3);
    w[i] = whole_w[i] = (int8_t)(((i + (i / 7)) % 9) - 4);
    whole_bias[i % N] = (i % N % 5) - 2;
    bias[i % N] = (float)whole_bias[i % N];
    scales[i % N] = 1;
  }
  blocks((rvvk_block_type)RVVK_Q4_0_TYPE, 0, 1);
  blocks((rvvk_block_type)RVVK_Q5_0_TYPE, 0, 1);
  blocks((rvvk_block_type)RVVK_Q8_0_TYPE, 0, 1);
  blocks((rvvk_block_type)RVVK_Q4_K_TYPE, 0, 2);
  blocks((rvvk_block_type)RVVK_Q6_K_TYPE, 208, 1);
  int8_product();
  float_convolutions();
  int8_convolution();
  int8_depthwise();
  cache(false);
  cache(true);
  EXPECT(saves || fgetc(file) == EOF);
  return fclose(file);
}
