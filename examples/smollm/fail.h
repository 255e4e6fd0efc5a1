// Every failure ends the program with one message.

#ifndef FAIL_H
#define FAIL_H

#include "rvvk.h"

__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);

void check(rvvk_status status);

// Aligned to a cache line, and not cleared. Memory lasts as long as the program.
void *allocate(size_t count, size_t size);

#endif  // FAIL_H
