// Inputs at which other libraries have gone wrong, with the right values. argv[1] is the target.

#include <string.h>

#include "expect.h"
#include "rvvk.h"

typedef void function(size_t n, const float *x, float *y);
enum { COUNT = 300 };

// In the middle of a long run, whose other lanes must not notice.
static float at(function *f, float value) {
  float x[COUNT];
  float y[COUNT];
  for (int i = 0; i < COUNT; i++) {
    x[i] = i == 77 ? value : 0.5f;
  }
  f(COUNT, x, y);
  float alone = 0;
  f(1, x, &alone);
  for (int i = 0; i < COUNT; i++) {
    EXPECT(i == 77 || y[i] == alone);
  }
  return y[77];
}

static void elu(size_t n, const float *x, float *y) { rvvk_f32_elu(n, x, y, 1); }

static void relu(size_t n, const float *x, float *y) { rvvk_f32_relu(n, x, y, 0); }

static void clip(size_t n, const float *x, float *y) { rvvk_f32_clip(n, x, y, -1, 2); }

static void check_halves(void) {
  const float x[] = {1, -INFINITY, NAN, 65520, 0x1p-24f, 11};
  rvvk_f16 halves[6];
  float y[6];
  rvvk_f16_from_f32(6, x, halves);
  EXPECT(halves[0] == 0x3c00 && halves[3] == 0x7c00 && halves[4] == 1);
  BETWEEN_MARKS(rvvk_f16_exp(6, halves, halves));
  rvvk_f16_to_f32(6, halves, y);
  EXPECT(near(y[0], 2.71828, 3e-3) && y[1] == 0 && isnan(y[2]) && y[3] == INFINITY);
  EXPECT(y[4] == 1 && near(y[5], 59874.1, 3e-3));
}

int main(int argc, char **argv) {
  EXPECT(argc < 2 || rvvk_select(argv[1]) == RVVK_OK);
  function *const all[] = {rvvk_f32_exp,     rvvk_f32_log, rvvk_f32_sin,  rvvk_f32_cos,
                           rvvk_f32_tanh,    elu,          rvvk_f32_gelu, rvvk_f32_approxgelu,
                           rvvk_f32_sigmoid, relu,         clip};
  for (size_t i = 0; i < sizeof all / sizeof *all; i++) {
    all[i](0, NULL, NULL);
    float value = 2;
    BETWEEN_MARKS(all[i](1, &value, &value));
    EXPECT(isnan(at(all[i], NAN)) && isnan(at(all[i], -NAN)));
  }
  EXPECT(near(at(elu, -1), -0.63212056, 5e-7) && at(elu, 2) == 2 && at(elu, -INFINITY) == -1);
  EXPECT(at(rvvk_f32_exp, -INFINITY) == 0 && at(rvvk_f32_exp, 89) == INFINITY);
  EXPECT(near(at(rvvk_f32_exp, 88), 1.6516363e38, 5e-7) && at(rvvk_f32_exp, 0) == 1);
  EXPECT(near(at(rvvk_f32_cos, 1e10f), 0.8731196, 5e-7) && isnan(at(rvvk_f32_sin, INFINITY)));
  EXPECT(near(at(rvvk_f32_log, 0x1p-149f), -103.27893, 5e-7) && at(rvvk_f32_log, 1) == 0);
  EXPECT(at(rvvk_f32_log, 0) == -INFINITY && isnan(at(rvvk_f32_log, -1)));
  EXPECT(at(rvvk_f32_tanh, INFINITY) == 1 && at(rvvk_f32_tanh, -INFINITY) == -1);
  EXPECT(at(rvvk_f32_sigmoid, INFINITY) == 1 && at(rvvk_f32_sigmoid, -INFINITY) == 0);
  EXPECT(at(rvvk_f32_gelu, -INFINITY) == 0 && at(rvvk_f32_approxgelu, INFINITY) == INFINITY);
  EXPECT(at(relu, -INFINITY) == 0 && at(clip, INFINITY) == 2);
  check_halves();
  puts(rvvk_target());
  return 0;
}
