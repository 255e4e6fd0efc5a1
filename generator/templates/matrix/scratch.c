// Scratch on the stack. A large frame can step over the guard page of a stack that is too small,
// and land in other memory. So small frames go down first, and one of them faults on that page.

#include "rvvk_scratch.h"

// Two of these and the frames around them are less than any guard page.
enum { RVVK_STACK_STEP = 1536 };

// The index is a variable, so that the frame cannot shrink. The result keeps it until the call
// returns.
// NOLINTNEXTLINE(misc-no-recursion)
RVVK_NOINLINE static int rvvk_walk_down_stack(size_t bytes, size_t index) {
  volatile char frame[RVVK_STACK_STEP];
  frame[index] = 0;
  const int below =
      bytes > RVVK_STACK_STEP ? rvvk_walk_down_stack(bytes - RVVK_STACK_STEP, index) : 0;
  return below + frame[index];
}

RVVK_NOINLINE static void rvvk_run_on_walked_stack(rvvk_task *task, void *context, size_t bytes) {
  _Alignas(RVVK_SCRATCH_ALIGNMENT) char scratch[bytes];
  task(context, scratch);
}

void rvvk_run_on_stack(rvvk_task *task, void *context, size_t bytes) {
  if (bytes > RVVK_STACK_STEP) {
    const volatile size_t index = 0;
    rvvk_walk_down_stack(bytes, index);
  }
  rvvk_run_on_walked_stack(task, context, bytes);
}
