// Runs the parts of one call on threads of their own.

#ifndef TESTS_THREADS_H
#define TESTS_THREADS_H

#include <pthread.h>

#include "expect.h"
#include "rvvk.h"

enum { THREADS = 3 };

typedef rvvk_status part_function(const rvvk_work *work);

struct part {
  part_function *function;
  rvvk_work work;
};

static inline void *run_part(void *argument) {
  const struct part *part = argument;
  EXPECT(part->function(&part->work) == RVVK_OK);
  return NULL;
}

static inline void on_threads(part_function *function) {
  pthread_t threads[THREADS];
  struct part parts[THREADS];
  for (size_t i = 0; i < THREADS; i++) {
    parts[i] = (struct part){function, {NULL, 0, i, THREADS}};
    EXPECT(pthread_create(&threads[i], NULL, run_part, &parts[i]) == 0);
  }
  for (size_t i = 0; i < THREADS; i++) {
    EXPECT(pthread_join(threads[i], NULL) == 0);
  }
}

// A chain under which a part that ran twice would add twice.
#define ADD_TO_OUTPUT (&(rvvk_postops){1, &(rvvk_postop){.op = RVVK_OP_SUM, .alpha = 1}})

static inline void fill_unevenly(float *x, size_t count) {
  for (size_t i = 0; i < count; i++) {
    x[i] = ((float)(i * 7919 % 1009) / 504) - 1;
  }
}

static inline bool same(const float *x, const float *y, size_t count) {
  for (size_t i = 0; i < count; i++) {
    if (x[i] != y[i]) {
      return false;
    }
  }
  return true;
}

#endif  // TESTS_THREADS_H
