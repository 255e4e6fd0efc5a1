// All that the harness needs of an operating system. metal/platform.c does without one.

#ifndef PLATFORM_H
#define PLATFORM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// At once, with no buffer.
void platform_print(const char *text, size_t length);

// Runs `work` where a crash or a hang cannot harm the caller. Returns NULL, or what went wrong.
const char *platform_isolate(void (*work)(void), unsigned timeout_ms);
bool platform_pin(int cpu);
// A vendor's Linux may move even a pinned thread, to retry an instruction that has trapped.
bool platform_is_on(int cpu);

typedef struct {
  uint64_t ns;          // monotonic
  uint64_t running_ns;  // on the CPU
  uint64_t cycles;      // 0 where there is no counter
} platform_time;
platform_time platform_now(void);
// The CPU's present clock speed; 0 where unknown.
uint64_t platform_khz(int cpu);

size_t platform_page_size(void);
// Whole pages, with an inaccessible one on each side. NULL when memory has run out.
unsigned char *platform_map(size_t bytes);
void platform_unmap(unsigned char *start, size_t bytes);
// Makes the stack inaccessible from about `depth` below the caller, for good, and returns the
// lowest address that is left, or 0. An access beyond it calls `overrun`, which must not return.
uintptr_t platform_fence_stack(size_t depth, void (*overrun)(uintptr_t address));
// 0 without RVV 1.0.
unsigned platform_vlen(void);

#endif  // PLATFORM_H
