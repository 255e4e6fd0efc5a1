// What loose floating point would get wrong, on the path that the argument names.

#include <string.h>

#include "expect.h"
#include "rvvk.h"

static void check_quantiser(void) {
  // With a scale of 1, each level is its input rounded to the nearest.
  const float x[] = {0, 255, 0.6f, 100.7f, 127.4f, 200.6f};
  const int8_t want[] = {-128, 127, -127, -27, -1, 73};
  int8_t q[6];
  rvvk_quantization quantization;
  rvvk_qd8_f32_quantize(1, 6, x, 6, q, 6, &quantization);
  EXPECT(memcmp(q, want, sizeof q) == 0);
  // The range must not overflow.
  rvvk_qd8_f32_quantize(1, 3, (float[]){3e38f, -3e38f, 0}, 3, q, 3, &quantization);
  EXPECT(near(quantization.scale, 6e38 / 255, 1e-6) && q[0] >= 126 && q[1] <= -127);
}

static void check_special_values(void) {
  float y[2];
  rvvk_f32_max_scalar(2, (float[]){1, -INFINITY}, NAN, y);
  EXPECT(isnan(y[0]) && isnan(y[1]));
  rvvk_f32_div_scalar(2, (float[]){5, -0.0f}, 3, y);
  EXPECT(y[0] == 0x1.aaaaaap0f && signbit(y[1]));
  // The mean, 2^23 + 1/2, is lost if the two parts of it are added first.
  rvvk_f32_layernorm(1, 2, (float[]){0x1p23f, 0x1p23f + 1}, 2, y, 2, NULL, NULL, 0);
  EXPECT(y[0] == -1 && y[1] == 1);
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && rvvk_select(argv[1]) == RVVK_OK);
  BETWEEN_MARKS(check_quantiser());
  check_special_values();
  return 0;
}
