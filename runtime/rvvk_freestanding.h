// Under -ffreestanding, stands in for <math.h> and <string.h>.

#ifndef RVVK_FREESTANDING_H
#define RVVK_FREESTANDING_H

#if !__STDC_HOSTED__

#include <stddef.h>
#include <stdint.h>

// Nothing is asked of an operating system, even if the compiler is one for Linux.
#undef __linux__

// By these names the compiler still inlines what it can. Of the rest, it calls the plain name.
#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define isfinite __builtin_isfinite
#define isinf __builtin_isinf
#define isnan __builtin_isnan
#define isunordered __builtin_isunordered
#define signbit __builtin_signbit
#define ceil __builtin_ceil
#define ceilf __builtin_ceilf
#define copysign __builtin_copysign
#define copysignf __builtin_copysignf
#define cos __builtin_cos
#define cosf __builtin_cosf
#define erf __builtin_erf
#define erff __builtin_erff
#define erfc __builtin_erfc
#define erfcf __builtin_erfcf
#define exp __builtin_exp
#define expf __builtin_expf
#define expm1 __builtin_expm1
#define expm1f __builtin_expm1f
#define fabs __builtin_fabs
#define fabsf __builtin_fabsf
#define floor __builtin_floor
#define floorf __builtin_floorf
#define fma __builtin_fma
#if defined(__clang__) && __clang_major__ >= 17  // Without glibc, it calls fmaf for errno's sake.
#define fmaf(a, b, c) __builtin_elementwise_fma((float)(a), (float)(b), (float)(c))
#else
#define fmaf __builtin_fmaf
#endif
#define fmax __builtin_fmax
#define fmaxf __builtin_fmaxf
#define fmin __builtin_fmin
#define fminf __builtin_fminf
#define log __builtin_log
#define logf __builtin_logf
#define pow __builtin_pow
#define powf __builtin_powf
#define rint __builtin_rint
#define rintf __builtin_rintf
#define sin __builtin_sin
#define sinf __builtin_sinf
#define sqrt __builtin_sqrt
#define sqrtf __builtin_sqrtf
#define tanh __builtin_tanh
#define tanhf __builtin_tanhf
#define trunc __builtin_trunc
#define truncf __builtin_truncf
#define memcpy __builtin_memcpy
#define memset __builtin_memset

// A compiler needs those two of any system, but not these.
#define memchr rvvk_memchr
#define memcmp rvvk_memcmp
#define memmove rvvk_memmove

__attribute__((unused)) static inline const void *rvvk_memchr(const void *start, int wanted,
                                                              size_t count) {
  for (const unsigned char *at = start; count > 0; at++, count--) {
    if (*at == (unsigned char)wanted) {
      return at;
    }
  }
  return NULL;
}

__attribute__((unused)) static inline int rvvk_memcmp(const void *left, const void *right,
                                                      size_t count) {
  for (const unsigned char *a = left, *b = right; count > 0; a++, b++, count--) {
    if (*a != *b) {
      return *a - *b;
    }
  }
  return 0;
}

// Volatile, or a compiler would see what the loop does, and call memmove.
__attribute__((unused)) static inline void rvvk_memmove(void *to, const void *from, size_t count) {
  for (size_t i = 0; i < count; i++) {
    const size_t at = (uintptr_t)to < (uintptr_t)from ? i : count - 1 - i;
    ((volatile unsigned char *)to)[at] = ((const unsigned char *)from)[at];
  }
}

#endif

#endif  // RVVK_FREESTANDING_H
