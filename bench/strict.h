// Under qemu, refuses what qemu allows and a real core need not, and sees which code has run.

#ifndef STRICT_H
#define STRICT_H

#include "harness.h"

// From now on, `kernel` and all the shipped code that is linked before the harness run strictly.
void strict_start(any_function *kernel, bool aligns_scalars);
// Fails if the job's variant has a function that the check has not put to work.
void strict_expect_own_code_ran(void);

#endif  // STRICT_H
