// Pooling's known hard cases, on the path that the argument names.

#include <float.h>

#include "expect.h"
#include "rvvk.h"

enum { CHANNELS = 3, MOST = 16 };

// The same plane in each channel must give `want` in each, bit for bit, in both layouts.
static bool gives(rvvk_pool_mode mode, rvvk_pool_axis height, rvvk_pool_axis width,
                  const float *plane, const float *want) {
  const size_t inputs = height.input * width.input;
  const size_t outputs = height.output * width.output;
  bool right = true;
  for (int last = 0; last < 2; last++) {
    float x[CHANNELS * MOST];
    float y[CHANNELS * MOST];
    for (size_t i = 0; i < CHANNELS * inputs; i++) {
      x[i] = plane[last ? i / CHANNELS : i % inputs];
    }
    const rvvk_pooling pooling = {mode, (rvvk_layout)last, 1, CHANNELS, 2, {height, width}};
    EXPECT(rvvk_f32_pool(&pooling, x, y, NULL, NULL) == RVVK_OK);
    for (size_t i = 0; i < CHANNELS * outputs; i++) {
      const float wanted = want[last ? i / CHANNELS : i % outputs];
      right &= isnan(wanted) ? isnan(y[i]) : y[i] == wanted && !signbit(y[i]) == !signbit(wanted);
    }
  }
  return right;
}

static const rvvk_pool_axis one = {1, 1, 1, 1, 1, 0};

static void check_padding(void) {
  const rvvk_pool_axis padded = {2, 2, 2, 2, 1, 1};
  const float ones[] = {-1, -1, -1, -1};
  EXPECT(gives(RVVK_POOL_MAX, padded, padded, ones, ones));
  EXPECT(gives(RVVK_POOL_AVERAGE, padded, padded, ones, ones));
  EXPECT(
      gives(RVVK_POOL_AVERAGE_PADDED, padded, padded, ones, (float[]){-.25f, -.25f, -.25f, -.25f}));
  const float lowest[] = {-INFINITY, -INFINITY, -INFINITY, -INFINITY};
  EXPECT(gives(RVVK_POOL_MAX, padded, padded, lowest, lowest));

  const rvvk_pool_axis outside = {1, 2, 3, 1, 1, 3};
  const float five[] = {5};
  EXPECT(gives(RVVK_POOL_MAX, one, outside, five, (float[]){-FLT_MAX, 5}));
  EXPECT(gives(RVVK_POOL_MAX, outside, one, five, (float[]){-FLT_MAX, 5}));
  EXPECT(gives(RVVK_POOL_AVERAGE, one, outside, five, (float[]){0, 5}));
  EXPECT(gives(RVVK_POOL_AVERAGE, outside, one, five, (float[]){0, 5}));
}

static void check_nan(void) {
  const float x[] = {NAN, -3, -3, __builtin_nansf(""), NAN, NAN, 0, -0.0f, -0.0f, 0};
  const rvvk_pool_axis pairs = {10, 5, 2, 2, 1, 0};
  EXPECT(gives(RVVK_POOL_MAX, one, pairs, x, (float[]){-3, -3, NAN, 0, 0}));
  EXPECT(gives(RVVK_POOL_MAX, pairs, one, x, (float[]){-3, -3, NAN, 0, 0}));
  EXPECT(gives(RVVK_POOL_AVERAGE, one, pairs, x, (float[]){NAN, NAN, NAN, 0, 0}));
  const rvvk_pool_axis sliding = {6, 5, 2, 1, 1, 0};
  EXPECT(gives(RVVK_POOL_MAX, one, sliding, x, (float[]){-3, -3, -3, NAN, NAN}));
  const rvvk_pool_axis global = {6, 1, 6, 1, 1, 0};
  EXPECT(gives(RVVK_POOL_MAX, one, global, x, (float[]){-3}));
}

// A sum of halves would overflow at the second tap.
static void check_half_average(void) {
  const rvvk_f16 largest = 0x7bff;
  const rvvk_f16 x[] = {largest, largest, largest, largest, largest, largest, largest, largest};
  for (int last = 0; last < 2; last++) {
    rvvk_f16 y[] = {0, 0};
    const rvvk_pooling pooling = {RVVK_POOL_AVERAGE,   (rvvk_layout)last, 1, 2, 1,
                                  {{4, 1, 4, 1, 1, 0}}};
    EXPECT(rvvk_f16_pool(&pooling, x, y, NULL, NULL) == RVVK_OK);
    EXPECT(y[0] == largest && y[1] == largest);
  }
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && rvvk_select(argv[1]) == RVVK_OK);
  yardstick_mark();
  check_padding();
  yardstick_mark();
  check_nan();
  check_half_average();
  return 0;
}
