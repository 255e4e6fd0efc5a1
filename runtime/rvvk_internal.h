// What the kernels share: the compiler's abilities, and the selected target.

#ifndef RVVK_INTERNAL_H
#define RVVK_INTERNAL_H

// clang-format off
#include "rvvk_strict.h"
// clang-format on

#include <float.h>
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#include "rvvk.h"
#include "rvvk_targets.h"

// RVVK_V and RVVK_ZVFH mark vector functions. Each is defined only if this compiler can build them.
#if defined(__riscv) && __riscv_xlen == 64 && !defined(__riscv_xtheadvector)
#if defined(__riscv_v) && __riscv_v_intrinsic >= 11000
#define RVVK_V
#elif __clang_major__ >= 19 || __GNUC__ >= 14
#define RVVK_V __attribute__((target("arch=+v")))
#endif
#if defined(__riscv_v) && defined(__riscv_zvfh) && __riscv_v_intrinsic >= 12000
#define RVVK_ZVFH
#elif __clang_major__ >= 22 || __GNUC__ >= 14
#define RVVK_ZVFH __attribute__((target("arch=+v,+zvfh")))
#endif
#endif

#ifdef RVVK_V
#include <riscv_vector.h>
#define RVVK_IF_V(vector, portable) vector
#elif defined(RVVK_REQUIRE_VECTOR)
#error "RVVK_REQUIRE_VECTOR: this needs riscv64 and clang 19, GCC 14, or GCC 13 with V in -march"
#else
#define RVVK_IF_V(vector, portable) portable
#endif

#ifdef RVVK_ZVFH
#define RVVK_IF_ZVFH(vector, portable) vector
#else
#define RVVK_IF_ZVFH(vector, portable) portable
#endif

#ifdef __GNUC__
#define RVVK_INLINE __attribute__((always_inline, unused)) static inline
#define RVVK_NOINLINE __attribute__((noinline))
#define RVVK_HIDDEN __attribute__((visibility("hidden")))
#define RVVK_UNLIKELY(condition) __builtin_expect(condition, 0)
#else
#define RVVK_INLINE static inline
#define RVVK_NOINLINE
#define RVVK_HIDDEN
#define RVVK_UNLIKELY(condition) (condition)
#endif

// GCC 13 reuses an explicit vsetvl, agnostic as it is, for instructions that must leave their tail
// or their inactive lanes alone. If it cannot see where vl came from, it sets the right policy.
#if defined(RVVK_V) && __GNUC__ == 13
RVVK_INLINE size_t rvvk_opaque(size_t vl) {
  __asm__("" : "+r"(vl));
  return vl;
}
#define __riscv_vsetvl_e8mf4(n) rvvk_opaque(__riscv_vsetvl_e8mf4(n))
#define __riscv_vsetvl_e8mf2(n) rvvk_opaque(__riscv_vsetvl_e8mf2(n))
#define __riscv_vsetvl_e8m1(n) rvvk_opaque(__riscv_vsetvl_e8m1(n))
#define __riscv_vsetvl_e8m2(n) rvvk_opaque(__riscv_vsetvl_e8m2(n))
#define __riscv_vsetvl_e8m4(n) rvvk_opaque(__riscv_vsetvl_e8m4(n))
#define __riscv_vsetvl_e8m8(n) rvvk_opaque(__riscv_vsetvl_e8m8(n))
#define __riscv_vsetvl_e16mf2(n) rvvk_opaque(__riscv_vsetvl_e16mf2(n))
#define __riscv_vsetvl_e16m1(n) rvvk_opaque(__riscv_vsetvl_e16m1(n))
#define __riscv_vsetvl_e16m2(n) rvvk_opaque(__riscv_vsetvl_e16m2(n))
#define __riscv_vsetvl_e16m4(n) rvvk_opaque(__riscv_vsetvl_e16m4(n))
#define __riscv_vsetvl_e16m8(n) rvvk_opaque(__riscv_vsetvl_e16m8(n))
#define __riscv_vsetvl_e32mf2(n) rvvk_opaque(__riscv_vsetvl_e32mf2(n))
#define __riscv_vsetvl_e32m1(n) rvvk_opaque(__riscv_vsetvl_e32m1(n))
#define __riscv_vsetvl_e32m2(n) rvvk_opaque(__riscv_vsetvl_e32m2(n))
#define __riscv_vsetvl_e32m4(n) rvvk_opaque(__riscv_vsetvl_e32m4(n))
#define __riscv_vsetvl_e32m8(n) rvvk_opaque(__riscv_vsetvl_e32m8(n))
#endif

#define RVVK_MIN(a, b) ((a) < (b) ? (a) : (b))
#define RVVK_MAX(a, b) ((a) > (b) ? (a) : (b))

// Only Linux can be asked about the CPU. Elsewhere the compiler's flags decide, unless the user
// has: -DRVVK_TARGET=RVVK_TARGET_SPACEMIT_K1, say.
#if !defined(RVVK_TARGET) && !(defined(RVVK_V) && defined(__linux__))
#if defined(RVVK_V) && defined(__riscv_v)
#define RVVK_TARGET RVVK_TARGET_FALLBACK
#else
#define RVVK_TARGET RVVK_TARGET_PORTABLE
#endif
#endif

// f16 kernels have a choice of their own, so that they alone fall back on a CPU without Zvfh.
enum rvvk_extension { RVVK_NEEDS_V, RVVK_NEEDS_ZVFH };

RVVK_HIDDEN extern atomic_size_t rvvk_selection[2];
RVVK_HIDDEN void rvvk_select_once(void);

// The index into a kernel's table of functions by target.
RVVK_INLINE size_t rvvk_selected(enum rvvk_extension extension) {
  return atomic_load_explicit(&rvvk_selection[extension], memory_order_relaxed);
}

#endif  // RVVK_INTERNAL_H
