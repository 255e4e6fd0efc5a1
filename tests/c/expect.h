// For test programs: each exits with 1 and says where, at the first thing that is not so.

#ifndef EXPECT_H
#define EXPECT_H

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define EXPECT(condition) expect((condition), #condition, __LINE__)

static inline void expect(bool holds, const char *text, int line) {
  if (!holds) {
    printf("line %d: not so: %s\n", line, text);
    exit(1);
  }
}

static inline bool near(double got, double want, double relative) {
  return fabs(got - want) <= relative * fabs(want);
}

// A test can ask which instructions ran between two calls of this.
__attribute__((noinline, unused)) static void yardstick_mark(void) {
  __asm__ volatile("" ::: "memory");
}

#endif  // EXPECT_H
