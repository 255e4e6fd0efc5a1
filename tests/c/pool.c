// Pooling's known hard cases, on the path that the argument names. A second argument adds those
// that are too long to trace.

#include <fenv.h>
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

// PyTorch's ceil_mode gives a fourth window, whose last tap lies beyond the padding.
static void check_counted_padding(void) {
  const rvvk_pool_axis ceiling = {6, 4, 3, 2, 1, 1};
  const float sixes[] = {6, 6, 6, 6, 6, 6};
  EXPECT(gives(RVVK_POOL_AVERAGE_PADDED, one, ceiling, sixes, (float[]){4, 6, 6, 2}));
  EXPECT(gives(RVVK_POOL_AVERAGE_PADDED_EVENLY, one, ceiling, sixes, (float[]){4, 6, 6, 3}));
  EXPECT(gives(RVVK_POOL_AVERAGE_PADDED_EVENLY, ceiling, one, sixes, (float[]){4, 6, 6, 3}));
}

static void check_largest_inputs(void) {
  const float x[] = {FLT_MAX, FLT_MAX, FLT_MAX, -FLT_MAX, 1, 2};
  const rvvk_pool_axis pairs = {6, 3, 2, 2, 1, 0};
  EXPECT(gives(RVVK_POOL_AVERAGE, one, pairs, x, (float[]){FLT_MAX, 0, 1.5f}));
  // The kernel borrows this flag, and must give the caller's back.
  feraiseexcept(FE_OVERFLOW);
  EXPECT(gives(RVVK_POOL_AVERAGE, pairs, one, x, (float[]){FLT_MAX, 0, 1.5f}));
  EXPECT(fetestexcept(FE_OVERFLOW));
}

static void check_arguments(void) {
  rvvk_pooling pooling = {RVVK_POOL_MAX, RVVK_NHWC, 1, 1, 1, {one}};
  float y = 7;
  EXPECT(rvvk_f32_pool(&pooling, NULL, &y, NULL, NULL) == RVVK_INVALID_ARGUMENT && y == 7);
  pooling.batch = (size_t)1 << 40;
  pooling.channels = 0;
  EXPECT(rvvk_f32_pool(&pooling, NULL, NULL, NULL, NULL) == RVVK_OK);
}

// In floats, each further tap of 65504 would count as 65536.
static void check_long_half_average(void) {
  enum { TAPS = 100000, LARGEST = 0x7bff };
  static rvvk_f16 x[2 * TAPS];
  for (size_t i = 0; i < sizeof x / sizeof *x; i++) {
    x[i] = LARGEST;
  }
  const rvvk_pooling pooling = {RVVK_POOL_AVERAGE, RVVK_NHWC, 1, 2, 1, {{TAPS, 1, TAPS, 1, 1, 0}}};
  rvvk_f16 y[] = {0, 0};
  EXPECT(rvvk_f16_pool(&pooling, x, y, NULL, NULL) == RVVK_OK && y[0] == LARGEST);
}

static void check_nan(void) {
  const float x[] = {NAN, -3, -3, __builtin_nansf(""), NAN, NAN, 0, -0.0f, -0.0f, 0};
  const rvvk_pool_axis pairs = {10, 5, 2, 2, 1, 0};
  EXPECT(gives(RVVK_POOL_MAX, one, pairs, x, (float[]){NAN, NAN, NAN, 0, 0}));
  EXPECT(gives(RVVK_POOL_MAX, pairs, one, x, (float[]){NAN, NAN, NAN, 0, 0}));
  EXPECT(gives(RVVK_POOL_AVERAGE, one, pairs, x, (float[]){NAN, NAN, NAN, 0, 0}));
  const rvvk_pool_axis sliding = {6, 5, 2, 1, 1, 0};
  EXPECT(gives(RVVK_POOL_MAX, one, sliding, x, (float[]){NAN, -3, NAN, NAN, NAN}));
  const rvvk_pool_axis global = {6, 1, 6, 1, 1, 0};
  EXPECT(gives(RVVK_POOL_MAX, one, global, x, (float[]){NAN}));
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
  EXPECT(argc >= 2 && rvvk_select(argv[1]) == RVVK_OK);
  BETWEEN_MARKS(check_padding());
  check_counted_padding();
  check_largest_inputs();
  check_arguments();
  check_nan();
  check_half_average();
  if (argc > 2) {
    check_long_half_average();
  }
  return 0;
}
