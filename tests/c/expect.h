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

static inline void *read_from(FILE *file, size_t bytes) {
  void *data = malloc(bytes);
  EXPECT(data && fread(data, 1, bytes, file) == bytes);
  return data;
}

// A test can ask which instructions ran between two calls of this.
__attribute__((noinline, unused)) static void yardstick_mark(void) {
  __asm__ volatile("" ::: "memory");
}

#define BETWEEN_MARKS(call) (yardstick_mark(), (call), yardstick_mark())

#endif  // EXPECT_H
