// The known hard rows for softmax and the norms, on the path that the argument names.

#include <float.h>

#include "expect.h"
#include "rvvk.h"

static void check_softmax(void) {
  float x[3][3] = {
      {1e4f, -INFINITY, 1e4f + 1}, {-INFINITY, -INFINITY, -INFINITY}, {-1e4f, -1e4f, -1e4f}};
  rvvk_f32_softmax(3, 3, x[0], 3, x[0], 3);
  EXPECT(near(x[0][0], 0.26894142, 1e-6) && x[0][1] == 0 && near(x[0][2], 0.73105858, 1e-6));
  EXPECT(isnan(x[1][0]) && isnan(x[1][2]));
  EXPECT(near(x[2][1], 1.0 / 3, 1e-6));
}

// e^-11 is below the smallest normal half, yet these terms are a quarter of the sum.
static void check_long_half_row(void) {
  enum { N = 20000, MINUS_ELEVEN = 0xc980, THREE_QUARTERS = 0x3a00 };
  static rvvk_f16 x[N];
  for (size_t i = 1; i < N; i++) {
    x[i] = MINUS_ELEVEN;
  }
  rvvk_f16_softmax(1, N, x, N, x, N);
  EXPECT(abs(x[0] - THREE_QUARTERS) <= 3);
}

static void check_norms(void) {
  // The mean, 2^23 + 1/2, is not a float.
  float x[] = {0x1p23f, 0x1p23f + 1};
  rvvk_f32_layernorm(1, 2, x, 2, x, 2, (float[]){2, 3}, (float[]){10, 20}, 0);
  EXPECT(x[0] == 8 && x[1] == 23);

  float same[] = {0.1f, 0.1f, 0.1f};
  rvvk_f32_layernorm(1, 3, same, 3, same, 3, NULL, NULL, 1e-12f);
  EXPECT(same[0] == 0 && same[2] == 0);

  float y[2];
  rvvk_f32_rmsnorm(1, 2, (float[]){1, -7}, 2, y, 2, NULL, NULL, 0);
  EXPECT(near(y[0], 0.2, 1e-6) && near(y[1], -1.4, 1e-6));

  // 65504 and its negative, whose squares no half can hold, give 1 and -1.
  rvvk_f16 halves[] = {0x7bff, 0xfbff};
  rvvk_f16_rmsnorm(1, 2, halves, 2, halves, 2, NULL, NULL, 1e-5f);
  EXPECT(halves[0] == 0x3c00 && halves[1] == 0xbc00);
}

static void check_ends_of_the_range(void) {
  static const float sizes[] = {3e18f, FLT_MAX, 1e-21f, 0x1p-149f};
  for (size_t i = 0; i < 2 * sizeof sizes / sizeof *sizes; i++) {
    enum { N = 64 };
    float x[N];
    for (size_t j = 0; j < N; j++) {
      x[j] = j % 2 ? -sizes[i / 2] : sizes[i / 2];
    }
    (i % 2 ? rvvk_f32_layernorm : rvvk_f32_rmsnorm)(1, N, x, N, x, N, NULL, NULL, 0);
    EXPECT(x[0] == 1 && x[N - 1] == -1);
  }
}

int main(int argc, char **argv) {
  EXPECT(argc >= 2 && rvvk_select(argv[1]) == RVVK_OK);
  BETWEEN_MARKS(check_softmax());
  check_long_half_row();
  check_norms();
  check_ends_of_the_range();
  return 0;
}
