// Makes the first call from many threads at once. Prints the target, and the status of
// selecting the K1.

#define _POSIX_C_SOURCE 200809L
#include <pthread.h>

#include "expect.h"
#include "rvvk.h"

enum { THREADS = 16 };
static pthread_barrier_t start;

static void *work(void *unused) {
  float value = 1;
  pthread_barrier_wait(&start);
  rvvk_f32_exp(1, &value, &value);
  EXPECT(near(value, 2.7182818, 1e-6));
  return unused;
}

int main(void) {
  pthread_t threads[THREADS];
  pthread_barrier_init(&start, NULL, THREADS);
  for (int i = 0; i < THREADS; i++) {
    EXPECT(pthread_create(&threads[i], NULL, work, NULL) == 0);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
  }
  EXPECT(rvvk_select("no such core") == RVVK_INVALID_ARGUMENT);
  EXPECT(rvvk_select(NULL) == RVVK_INVALID_ARGUMENT);
  printf("%s ", rvvk_target());
  printf("%d\n", rvvk_select("spacemit-k1"));
  return 0;
}
