// What the kernels share: the compiler's abilities, and the selected target.

#ifndef RVVK_INTERNAL_H
#define RVVK_INTERNAL_H

#include "rvvk_strict.h"

// Templates may rely on these, apart from the atomics.
#include <float.h>
#if __STDC_HOSTED__
#include <math.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#else  // freestanding
#include <stdatomic.h>
#include <stdbool.h>

#include "rvvk_freestanding.h"
#endif  // __STDC_HOSTED__

// A shared library exports the bundle's functions, but its own calls stay with its own copy,
// whatever other bundle the process has loaded.
#if defined(__ELF__) && defined(__GNUC__) && !defined(RVVK_KEEP_VISIBILITY)
#define RVVK_VISIBILITY(pragma) _Pragma(pragma)
#else
#define RVVK_VISIBILITY(pragma)
#endif
RVVK_VISIBILITY("GCC visibility push(protected)")
#include "rvvk.h"
RVVK_VISIBILITY("GCC visibility pop")

#include "rvvk_extensions.h"
#include "rvvk_targets.h"

#ifdef RVVK_V
#include <riscv_vector.h>
#elif defined(RVVK_REQUIRE_VECTOR)
#error "RVVK_REQUIRE_VECTOR: this needs riscv64 and clang 19, GCC 14, or GCC 13 with V in -march"
#endif

#ifdef __GNUC__
#define RVVK_INLINE __attribute__((always_inline, unused)) static inline
#define RVVK_NOINLINE __attribute__((noinline))
#define RVVK_MAYBE_UNUSED __attribute__((unused))
#define RVVK_HIDDEN __attribute__((visibility("hidden")))
#define RVVK_UNLIKELY(condition) __builtin_expect(condition, 0)
#else
#define RVVK_INLINE static inline
#define RVVK_NOINLINE
#define RVVK_MAYBE_UNUSED
#define RVVK_HIDDEN
#define RVVK_UNLIKELY(condition) (condition)
#endif

// GCC 13 reuses an explicit vsetvl, agnostic as it is, for instructions that must leave their tail
// or their inactive lanes alone. If it cannot see where vl came from, it sets the right policy.
#if defined(RVVK_V) && defined(__GNUC__) && __GNUC__ == 13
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

#if __STDC_HOSTED__

// For each extension, the selected target if the CPU has it, and otherwise the portable C. So one
// load tells a kernel both whether it can run vector code, and whose.
RVVK_HIDDEN extern atomic_size_t rvvk_selection[RVVK_EXTENSION_COUNT];
RVVK_HIDDEN void rvvk_select_once(void);

// The index into a table by target. Macros, because GCC inlines nothing across target attributes.
#define rvvk_selected(extension) \
  atomic_load_explicit(&rvvk_selection[extension], memory_order_relaxed)

#else  // freestanding

// The target is a constant, so the optimiser drops the others' code, and the portable C.
RVVK_MAYBE_UNUSED static const struct {
  const char *name;
  unsigned vlen, extensions;
  uint64_t ids[3];
} rvvk_cores[] = RVVK_CORE_FACTS;

#define rvvk_select_once() ((void)0)
#define rvvk_selected(extension)                                                     \
  ((rvvk_cores[RVVK_TARGET].extensions | RVVK_ASSUMED_EXTENSIONS) >> (extension) & 1 \
       ? (size_t)RVVK_FIXED_TARGET                                                   \
       : (size_t)RVVK_TARGET_PORTABLE)
#ifdef RVVK_V
#define RVVK_FIXED_TARGET RVVK_TARGET
#else
#define RVVK_FIXED_TARGET RVVK_TARGET_PORTABLE
#endif

#endif  // __STDC_HOSTED__

#define rvvk_has(extension) (rvvk_selected(extension) > RVVK_TARGET_PORTABLE)

#endif  // RVVK_INTERNAL_H
