// Working memory for a kernel: the caller's scratch if that is enough, and else the stack.

#ifndef RVVK_SCRATCH_H
#define RVVK_SCRATCH_H

#include "rvvk_format.h"

typedef void rvvk_task(void *context, char *scratch);

// Runs the task on so many bytes of the stack, without stepping over a guard page.
RVVK_HIDDEN void rvvk_run_on_stack(rvvk_task *task, void *context, size_t bytes);

RVVK_INLINE bool rvvk_has_scratch(const rvvk_work *work, size_t bytes) {
  return work != NULL && work->scratch != NULL && work->scratch_size >= bytes &&
         (uintptr_t)work->scratch % RVVK_SUM_SIZE == 0;
}

RVVK_INLINE void rvvk_run_with_scratch(rvvk_task *task, void *context, size_t bytes,
                                       const rvvk_work *work) {
  if (bytes == 0 || rvvk_has_scratch(work, bytes)) {
    task(context, work != NULL ? work->scratch : NULL);
  } else {
    rvvk_run_on_stack(task, context, bytes);
  }
}

#endif  // RVVK_SCRATCH_H
