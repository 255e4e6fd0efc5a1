// lint: -march=rv64gcv
// Runs the function that argv[1] names under the tracer, into the file argv[2].

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "expect.h"
#include "trace.h"

#define LOOP(setup, body)                                                            \
  __asm__ volatile(setup "\nli t1, 1000\n1:\n" body "\naddi t1, t1, -1\nbnez t1, 1b" \
                   :                                                                 \
                   : [data] "r"(data)                                                \
                   : "t0", "t1", "t2", "memory")

static char text[200];
static unsigned char *data;

static int compare(const void *a, const void *b) { return *(const char *)a - *(const char *)b; }

// Calls through pointers, jump tables, floats, and the registers that the tracer borrows.
static void library(void) {
  errno = 0;
  const long large = strtol("99999999999999999999999", NULL, 10);
  snprintf(text, sizeof text, "%ld %d %.3f", large, errno == ERANGE, strtod("2.5e-1", NULL));
  qsort(text, 19, 1, compare);
}

static void apart(void) {
  LOOP("vsetvli t0, zero, e32, m4, ta, ma",
       "vfmacc.vv v8, v0, v4\nvfmacc.vv v12, v0, v4\nvfmacc.vv v16, v0, v4");
}

static void chained(void) {
  LOOP("vsetvli t0, zero, e32, m1, ta, ma",
       "vfmacc.vv v8, v0, v4\nvfmacc.vv v8, v0, v4\nvfmacc.vv v8, v0, v4");
}

static void half_divide(void) { LOOP("vsetvli t0, zero, e16, m2, ta, ma", "vfdiv.vv v8, v0, v4"); }

// Eight lines that are new each time, by stride and by index.
static void strided(void) {
  LOOP("vsetvli t0, zero, e32, m1, ta, ma\nmv t2, %[data]\nli t0, 128",
       "vlse32.v v8, (t2), t0\naddi t2, t2, 1024");
}

static void indexed(void) {
  LOOP("vsetvli t0, zero, e32, m1, ta, ma\nmv t2, %[data]\nvid.v v1\nvsll.vi v1, v1, 7",
       "vluxei32.v v8, (t2), v1\naddi t2, t2, 1024");
}

// The number of steps depends on a sum.
static void counts_by_sums(void) {
  __asm__ volatile(
      "vsetvli t0, zero, e16, m1, ta, ma\nvmv.v.i v1, 5\nvmv.v.i v2, 0\nvmv.v.i v3, 0\nli t1, 20\n"
      "vwmacc.vx v2, t1, v1\nvmv.x.s t1, v2\n1: addi t1, t1, -1\nbgtz t1, 1b" ::
          : "t0", "t1");
}

static void system_call(void) { __asm__ volatile("li a7, 172\necall" ::: "a0", "a7"); }

int main(int argc, char **argv) {
#define NAMED(function) \
  {                     \
    #function, function \
  }
  static const struct {
    const char *name;
    void (*function)(void);
  } ALL[] = {NAMED(library), NAMED(apart),   NAMED(chained),        NAMED(half_divide),
             NAMED(strided), NAMED(indexed), NAMED(counts_by_sums), NAMED(system_call)};
  data = aligned_alloc(4096, 1 << 20);
  for (size_t i = 0; i < sizeof ALL / sizeof *ALL; i++) {
    if (strcmp(ALL[i].name, argv[1]) != 0) {
      continue;
    }
    if (argc == 2) {
      BETWEEN_MARKS(ALL[i].function());
    } else if (trace_call(ALL[i].function, argv[2], 1 << 20, true)) {
      return 1;
    }
  }
  puts(text);
  return 0;
}
