// Keeps a frame that is larger than a page from stepping over the stack's guard page.

#ifndef RVVK_STACK_H
#define RVVK_STACK_H

#if defined(RVVK_V) && defined(__unix__)

enum { RVVK_PAGE = 4096 };

// Reads the stack a page at a time, down to so many bytes below the top of this frame. If it is too
// small for that, the first read to fault is on the guard page.
#define RVVK_PROBE_STACK(bytes)                                                       \
  do {                                                                                \
    const uintptr_t rvvk_top = (uintptr_t)__builtin_frame_address(0);                 \
    for (size_t rvvk_depth = 0, rvvk_deepest = (bytes); rvvk_depth < rvvk_deepest;) { \
      rvvk_depth = RVVK_MIN(rvvk_depth + RVVK_PAGE, rvvk_deepest);                    \
      __asm__ volatile("lb zero, 0(%0)" : : "r"(rvvk_top - rvvk_depth) : "memory");   \
    }                                                                                 \
  } while (0)

#else
#define RVVK_PROBE_STACK(bytes) ((void)0)
#endif

// Starts each public function. Without optimisation, each vector has a slot of its own, and the
// call may take so many KiB and room for so many vector registers.
#if !defined(RVVK_V) || !defined(__unix__) || defined(RVVK_NO_DEBUG_PROBE)

#define RVVK_PROBE_DEBUG_STACK(kib, registers) ((void)0)

#elif !defined(__OPTIMIZE__)

// VLEN can be read only once the selector has found V.
#define RVVK_PROBE_DEBUG_STACK(kib, registers)                             \
  do {                                                                     \
    size_t rvvk_vlenb = 0;                                                 \
    (void)rvvk_target();                                                   \
    if (rvvk_has(RVVK_EXTENSION_V)) {                                      \
      __asm__ volatile("csrr %0, 0xc22" : "=r"(rvvk_vlenb));               \
    }                                                                      \
    RVVK_PROBE_STACK(((size_t)(kib) * 1024) + ((registers) * rvvk_vlenb)); \
  } while (0)

#else

// -Og has frames of up to two pages. No macro tells it from -O2, but only -O2 and its like find
// that equal numbers have equal multiples, and there this leaves no code.
#define RVVK_PROBE_DEBUG_STACK(kib, registers)                        \
  do {                                                                \
    size_t rvvk_one = 0, rvvk_other = 0;                              \
    __asm__("li %0, 0; li %1, 0" : "=r"(rvvk_one), "=r"(rvvk_other)); \
    if (rvvk_one != rvvk_other) {                                     \
      __builtin_unreachable();                                        \
    }                                                                 \
    if (!__builtin_constant_p((3 * rvvk_one) - (3 * rvvk_other))) {   \
      RVVK_PROBE_STACK(RVVK_PAGE);                                    \
    }                                                                 \
  } while (0)

#endif

// Without optimisation GCC 14 takes frames of a megabyte, and GCC 13 can crash.
#if defined(RVVK_V) && !defined(__OPTIMIZE__) && !defined(__clang__)
#pragma GCC optimize("Og")
#endif

#endif  // RVVK_STACK_H
