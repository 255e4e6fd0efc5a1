// Holds a kernel to its stated stack, by calling it just that far above a fence.

#include "job.h"
#include "platform.h"

any_function *held_kernel;
static any_function *caller_at_limit;
static size_t limit;
static uintptr_t fence;

void hold_to_conventions(any_function *stand_in, size_t stack_bytes) {
  caller_at_limit = stand_in;
  limit = stack_bytes;
}

bool conventions_apply(void) { return caller_at_limit && job_value("conventions", 1); }

void limit_stack(size_t bytes) { limit = bytes; }

// A function's frame starts where its caller's stack ends.
__attribute__((noinline)) size_t stack_beyond_limit(void) {
  const size_t left = (uintptr_t)__builtin_frame_address(0) - fence;
  if (left <= limit) {
    fail("the check has left the kernel only %zu bytes of stack", left);
  }
  return left - limit;
}

static void report_overrun(uintptr_t address) {
  fail("takes at least %zu bytes of stack, and may take %zu: use less, or raise stack_kib",
       limit + (fence - address), limit);
}

any_function *with_stack_limit(any_function *kernel) {
  enum { ROOM_FOR_THE_CHECK = 512 * 1024 };
  if (!conventions_apply()) {
    return kernel;
  }
  held_kernel = kernel;
  fence = platform_fence_stack(ROOM_FOR_THE_CHECK + limit, report_overrun);
  if (!fence) {
    fail("the harness cannot fence its stack");
  }
  return caller_at_limit;
}
