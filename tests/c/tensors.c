// Known answers of the kernels that move, convert and reduce tensors, on the path that the argument
// names. Each kernel's calls stand between two marks.

#include <float.h>
#include <string.h>

#include "expect.h"
#include "rvvk.h"

#define HOLDS(array, type, ...) (memcmp(array, (type[]){__VA_ARGS__}, sizeof(array)) == 0)

static void check_copies(void) {
  const int16_t x[] = {1, 2, 3, 4, 5, 6};
  int16_t y[6], doubled[12], padded[] = {9, 9, 9, 9, 9, 9, 9, 9};
  EXPECT(rvvk_strided_copy(&(rvvk_copying){2, 2, {3, 2}, {2, 1}, {1, 3}}, x, y, NULL) == RVVK_OK);
  EXPECT(HOLDS(y, int16_t, 1, 3, 5, 2, 4, 6));
  rvvk_strided_copy(&(rvvk_copying){2, 1, {6}, {-1}, {1}}, x + 5, y, NULL);
  EXPECT(HOLDS(y, int16_t, 6, 5, 4, 3, 2, 1));
  rvvk_strided_copy(&(rvvk_copying){2, 3, {2, 3, 2}, {0, 1, 0}, {6, 2, 1}}, x, doubled, NULL);
  EXPECT(HOLDS(doubled, int16_t, 1, 1, 2, 2, 3, 3, 1, 1, 2, 2, 3, 3));
  int16_t apart[12];
  rvvk_strided_copy(&(rvvk_copying){2, 2, {6, 2}, {2, 1}, {1, 6}}, doubled, apart, NULL);
  EXPECT(HOLDS(apart, int16_t, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1, 2, 3));
  rvvk_strided_copy(&(rvvk_copying){2, 2, {2, 3}, {3, 1}, {4, 1}}, x, padded + 1, NULL);
  EXPECT(HOLDS(padded, int16_t, 9, 1, 2, 3, 9, 4, 5, 6));
  rvvk_strided_copy(&(rvvk_copying){2, 1, {5}, {0}, {1}}, x + 2, y, NULL);
  EXPECT(HOLDS(y, int16_t, 3, 3, 3, 3, 3, 1));
}

static void check_gathers(void) {
  char y[13] = "";
  EXPECT(rvvk_gather(2, 3, 2, 3, "onetwosixONETWOSIX", (int64_t[]){-1, 0}, y, NULL) == RVVK_OK);
  EXPECT(strcmp(y, "sixoneSIXONE") == 0);
  EXPECT(rvvk_gather(1, 3, 2, 1, "abc", (int64_t[]){0, 3}, y, NULL) == RVVK_INVALID_ARGUMENT);
  EXPECT(strcmp(y, "sixoneSIXONE") == 0);
  rvvk_gather(1, 3, 3, 1, "abc", (int64_t[]){2, -3, 1}, y, NULL);
  EXPECT(strcmp(y, "caboneSIXONE") == 0);
}

static void check_casts(void) {
  const float x[] = {-1.9f, 300.5f, NAN, INFINITY, -0.0f};
  int64_t wide[5];
  uint8_t bytes[5];
  EXPECT(rvvk_cast(5, RVVK_F32, x, RVVK_I64, wide) == RVVK_OK);
  EXPECT(HOLDS(wide, int64_t, -1, 300, 0, INT64_MAX, 0));
  rvvk_cast(5, RVVK_I64, wide, RVVK_U8, bytes);
  EXPECT(HOLDS(bytes, uint8_t, 255, 44, 0, 255, 0));
  rvvk_cast(5, RVVK_F32, x, RVVK_BOOL, bytes);
  EXPECT(HOLDS(bytes, uint8_t, 1, 1, 1, 1, 0));
  // By way of a double, this would round to a tie, and then down.
  float rounded;
  rvvk_cast(1, RVVK_I64, (int64_t[]){0x1000001000000001}, RVVK_F32, &rounded);
  EXPECT(rounded == 0x1.000002p60f);
}

static void check_integers(void) {
  const int64_t a[] = {-7, 7, INT64_MIN}, b[] = {2, 0, -1};
  int64_t y[3];
  EXPECT(rvvk_i64_binary(3, RVVK_INTEGER_DIV, a, b, y) == RVVK_OK);
  EXPECT(HOLDS(y, int64_t, -3, -1, INT64_MIN));
  rvvk_i64_binary(3, RVVK_INTEGER_ADD, a, b, y);
  EXPECT(HOLDS(y, int64_t, -5, 7, INT64_MAX));
  rvvk_i64_binary(3, RVVK_INTEGER_LT, a, b, y);
  EXPECT(HOLDS(y, int64_t, 1, 0, 1));
}

static void check_reductions(void) {
  const float x[] = {0x1p30f, FLT_MAX, 1, FLT_MAX, -0x1p30f, FLT_MAX};
  float y[2];
  EXPECT(rvvk_f32_reduce(RVVK_REDUCE_SUM, 1, 3, 2, x, y, NULL) == RVVK_OK);
  EXPECT(y[0] == 1 && y[1] == INFINITY);
  rvvk_f32_reduce(RVVK_REDUCE_MEAN, 1, 3, 2, x, y, NULL);
  EXPECT(y[0] == 1.0f / 3 && y[1] == FLT_MAX);
  const float special[] = {1, NAN, 3, -INFINITY, 2, INFINITY};
  rvvk_f32_reduce(RVVK_REDUCE_MAX, 2, 3, 1, special, y, NULL);
  EXPECT(isnan(y[0]) && y[1] == INFINITY);
  rvvk_f32_reduce(RVVK_REDUCE_MIN, 1, 3, 2, special, y, NULL);
  EXPECT(y[0] == 1 && isnan(y[1]));
  rvvk_f32_reduce(RVVK_REDUCE_MAX, 1, 0, 1, NULL, y, NULL);
  EXPECT(y[0] == -INFINITY);
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && rvvk_select(argv[1]) == RVVK_OK);
  void (*const checks[])(void) = {check_copies, check_gathers, check_casts, check_integers,
                                  check_reductions};
  for (size_t i = 0; i < sizeof checks / sizeof *checks; i++) {
    BETWEEN_MARKS(checks[i]());
  }
  return 0;
}
