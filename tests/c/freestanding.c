// A program with no C library. It exits with 0 if the bundle is right, on the K1's target.

#include "rvvk.h"

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage)

void *memcpy(void *to, const void *from, size_t count) {
  for (size_t i = 0; i < count; i++) {
    ((char *)to)[i] = ((const char *)from)[i];
  }
  return to;
}

void *memset(void *to, int value, size_t count) {
  for (size_t i = 0; i < count; i++) {
    ((char *)to)[i] = (char)value;
  }
  return to;
}

__attribute__((noinline)) static void yardstick_mark(void) { __asm__ volatile("" ::: "memory"); }

static int first_failure(void) {
  static const float a[] = {1, 2}, b[] = {3, 4};
  static _Alignas(16) char packed[4096];
  float e = 1, product = 0;
  yardstick_mark();
  rvvk_f32_exp(1, &e, &e);
  rvvk_f32_gemm_pack(1, 2, b, 1, 1, NULL, packed);
  rvvk_f32_gemm(1, 1, 2, a, 2, packed, &product, 1, NULL, NULL);
  yardstick_mark();
  const int holds[] = {e > 2.718281F && e < 2.718283F,
                       product == 11,
                       rvvk_select(rvvk_target()) == RVVK_OK,
                       rvvk_select("spacemit-k1") == RVVK_OK,
                       rvvk_select("spacemit-k") == RVVK_UNSUPPORTED,
                       rvvk_select("portable") == RVVK_UNSUPPORTED,
                       rvvk_select(NULL) == RVVK_INVALID_ARGUMENT};
  for (int i = 0; i < (int)(sizeof holds / sizeof *holds); i++) {
    if (!holds[i]) {
      return i + 1;
    }
  }
  return 0;
}

void _start(void) {
  __asm__ volatile("mv a0, %0\nli a7, 93\necall" : : "r"(first_failure()) : "a0", "a7");
}

// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)
