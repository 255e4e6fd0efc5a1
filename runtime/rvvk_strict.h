// Keeps floating point exact in the kernels' files, whatever the flags, or else stops the build.
// It comes before every other header, and rvvk.h does not include it, so callers keep their flags.

#ifndef RVVK_STRICT_H
#define RVVK_STRICT_H

// GCC has a macro for each liberty that it takes. Before version 12 it has one for them all.
#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__) || \
    defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) ||                     \
    defined(__NO_SIGNED_ZEROS__) ||                                                      \
    (defined(__GCC_IEC_559) && __GCC_IEC_559 == 0 && __GNUC__ < 12 &&                    \
     (defined(__x86_64__) || defined(__aarch64__) || defined(__riscv_flen)))
#error "rvvk needs NaN, infinity and exact rounding: build it without -ffast-math"
#endif

// The x87 rounds a float when it pleases, except under GCC's ISO modes.
#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ == 2 && \
    !(defined(__STRICT_ANSI__) && defined(__GCC_IEC_559) && __GCC_IEC_559 > 0)
#error "rvvk needs exact rounding: build it with -msse2 -mfpmath=sse, or with GCC's -std=c11"
#endif

_Static_assert(sizeof 1.0 == sizeof(double),
               "rvvk needs exact rounding: build it without -fsingle-precision-constant");

#ifdef __clang__
// clang has no such macros, but its liberties show in what the optimiser claims to know about a
// number that could be anything. It reorders sums only if it may also ignore the sign of zero.
#if __has_attribute(error)
__attribute__((
    error("rvvk needs NaN, infinity and exact rounding: build it without -ffast-math "
          "or its parts, such as -fno-signed-zeros"))) void rvvk_refuse_loose_math(void);

__attribute__((used)) static void rvvk_notice_loose_math(float any) {
  if (__builtin_constant_p(__builtin_isnan(any)) || __builtin_constant_p(__builtin_isinf(any)) ||
      __builtin_constant_p(__builtin_signbit(any + 0) == __builtin_signbit(any))) {
    rvvk_refuse_loose_math();
  }
}
#endif

// This withdraws the others, such as reciprocals. Some targets ignore it, with a warning.
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Wignored-pragmas"
#pragma clang diagnostic ignored "-Wunknown-pragmas"
#pragma float_control(precise, on)
#pragma clang diagnostic pop
#endif

#endif  // RVVK_STRICT_H
