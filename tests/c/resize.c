// Resizing's known values, on the path that the argument names.

#include "expect.h"
#include "rvvk.h"

// 0 and 12 become four pixels, across and down, with few channels and with many.
static bool stretches(rvvk_coordinates coordinates, const float want[4]) {
  enum { MANY = 11 };
  bool right = true;
  for (int way = 0; way < 4; way++) {
    const size_t channels = way % 2 ? MANY : 3;
    const size_t down = way / 2;
    float x[2 * MANY];
    float y[4 * MANY];
    for (size_t i = 0; i < 2 * channels; i++) {
      x[i] = i < channels ? 0 : 12;
    }
    const rvvk_resizing resizing = {coordinates, RVVK_NHWC,    1,           channels, 1 + down,
                                    2 - down,    down ? 4 : 1, down ? 1 : 4};
    EXPECT(rvvk_f32_resize_bilinear(&resizing, x, y, NULL, NULL) == RVVK_OK);
    for (size_t i = 0; i < 4 * channels; i++) {
      right &= near(y[i], want[i / channels], 1e-6);
    }
  }
  return right;
}

// Positions held in floats would be off by a hundredth of a pixel here.
static void check_wide_image(void) {
  enum { WIDTH = 300001 };
  static float x[WIDTH];
  for (size_t i = 1; i < WIDTH; i += 2) {
    x[i] = 1;
  }
  float y[7];
  const rvvk_resizing resizing = {RVVK_ASYMMETRIC, RVVK_NCHW, 1, 1, 1, WIDTH, 1, 7};
  EXPECT(rvvk_f32_resize_bilinear(&resizing, x, y, NULL, NULL) == RVVK_OK);
  EXPECT(near(y[6], 2.0 / 7, 1e-6));  // at 257143 + 5/7
}

static void check_pointers(void) {
  const float x[] = {-1, 0, 4, 8, 20};
  const float *corners[] = {x, x + 1, x + 2, x + 3};
  float y = 0;
  EXPECT(rvvk_f32_ibilinear(1, 1, corners, 1, (float[]){0.25f, 0.5f}, &y, 1, NULL) == RVVK_OK);
  EXPECT(y == 6);
  const float *later[] = {x + 1, x + 2, x + 3, x + 4};
  EXPECT(rvvk_f32_ibilinear(1, 1, later, SIZE_MAX, (float[]){1, 1}, &y, 1, NULL) == RVVK_OK);
  EXPECT(y == 8);
}

// 9 pixels by 1.5 are 13.5, so the sizes alone would put element 11 at 74.62.
static void check_factor(void) {
  const float x[] = {0, 10, 20, 30, 40, 50, 60, 70, 80};
  float y[13];
  rvvk_resizing_by_factor across = {
      {RVVK_HALF_PIXEL_BY_FACTOR, RVVK_NCHW, 1, 1, 1, 9, 1, 13}, 1, 1.5};
  EXPECT(rvvk_f32_resize_bilinear(&across.resizing, x, y, NULL, NULL) == RVVK_OK);
  EXPECT(near(y[11], 215.0 / 3, 1e-6));
  const rvvk_resizing_by_factor down = {
      {RVVK_ASYMMETRIC_BY_FACTOR, RVVK_NCHW, 1, 1, 9, 1, 13, 1}, 1.5, 1};
  EXPECT(rvvk_f32_resize_bilinear(&down.resizing, x, y, NULL, NULL) == RVVK_OK);
  EXPECT(near(y[11], 220.0 / 3, 1e-6));
  across.width_factor = 0;
  EXPECT(rvvk_f32_resize_bilinear(&across.resizing, x, y, NULL, NULL) == RVVK_INVALID_ARGUMENT);
}

static void check_lowest_halves(void) {
  enum { LOWEST = 0xfbff, ONE = 0x3c00 };
  const rvvk_f16 x = LOWEST;
  const rvvk_f16 *corners[] = {&x, &x, &x, &x};
  for (unsigned i = 0; i < 300; i++) {
    const rvvk_f16 weights[] = {(rvvk_f16)(ONE - (i * 37 % 4099)), (rvvk_f16)(ONE - (i * 13))};
    rvvk_f16 y = 0;
    EXPECT(rvvk_f16_ibilinear(1, 1, corners, 0, weights, &y, 1, NULL) == RVVK_OK);
    EXPECT(y <= LOWEST && y >= LOWEST - 7);
  }
}

int main(int argc, char **argv) {
  EXPECT(argc >= 2 && rvvk_select(argv[1]) == RVVK_OK);
  BETWEEN_MARKS(EXPECT(stretches(RVVK_HALF_PIXEL, (float[]){0, 3, 9, 12})));
  EXPECT(stretches(RVVK_ALIGN_CORNERS, (float[]){0, 4, 8, 12}));
  EXPECT(stretches(RVVK_ASYMMETRIC, (float[]){0, 6, 12, 12}));
  check_wide_image();
  check_pointers();
  check_factor();
  check_lowest_halves();
  return 0;
}
