// Runs a model on pthreads. A layer is too short for them to sleep between two, so they spin.

#ifndef RVVK_TEAM_H
#define RVVK_TEAM_H

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "failing.h"
#include "rvvk_graph.h"

enum { SPINS = 2000 };

static struct {
  void (*task)(void *argument, size_t part);  // null ends them
  void *argument;
  size_t count;
  atomic_size_t round, finished, joined;
  int has_ime;
} team;

static void wait_for(atomic_size_t *counter, size_t value) {
  for (unsigned spins = 0; atomic_load_explicit(counter, memory_order_acquire) != value; spins++) {
    if (spins >= SPINS) {
      sched_yield();
    }
  }
}

static void run_parts(void *pool, void (*task)(void *argument, size_t part), void *argument) {
  (void)pool;
  team.task = task;
  team.argument = argument;
  atomic_store(&team.finished, 0);
  atomic_fetch_add(&team.round, 1);
  if (task) {
    task(argument, 0);
  }
  wait_for(&team.finished, team.count - 1);
}

#if defined(RVVK_MODEL_CAN_USE_IME) && defined(__linux__)
// Keeps this thread, and those that it starts, to the CPUs that have IME, if there are any.
static int move_to_ime(void) {
  cpu_set_t allowed, chosen, one;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    return 0;
  }
  CPU_ZERO(&chosen);
  for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    CPU_ZERO(&one);
    CPU_SET(cpu, &one);
    const int is_there = CPU_ISSET(cpu, &allowed) && sched_setaffinity(0, sizeof one, &one) == 0;
    if (is_there && rvvk_use_ime(1) == RVVK_OK) {
      CPU_SET(cpu, &chosen);
    }
    rvvk_use_ime(0);
  }
  sched_setaffinity(0, sizeof chosen, CPU_COUNT(&chosen) ? &chosen : &allowed);
  return CPU_COUNT(&chosen) && rvvk_use_ime(1) == RVVK_OK;
}

static void join_ime(void) { rvvk_use_ime(team.has_ime); }
#else
static int move_to_ime(void) { return 0; }
static void join_ime(void) {}
#endif

static void *serve(void *unused) {
  join_ime();
  const size_t part = atomic_fetch_add(&team.joined, 1) + 1;
  for (size_t round = 1;; round++) {
    wait_for(&team.round, round);
    void (*task)(void *, size_t) = team.task;
    if (task) {
      task(team.argument, part);
    }
    atomic_fetch_add(&team.finished, 1);
    if (!task) {
      return unused;
    }
  }
}

static void start_team(size_t count) {
  team.count = count;
  for (size_t i = 1; i < count; i++) {
    pthread_t thread;
    const int error = pthread_create(&thread, NULL, serve, NULL);
    if (error) {
      fail("cannot start %zu threads: %s", count, strerror(error));
    }
    pthread_detach(thread);
  }
  wait_for(&team.joined, count - 1);
}

static void end_team(void) { run_parts(NULL, NULL, NULL); }

static double milliseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

// `tensors` holds the inputs, and then the outputs. `time` gets that of the quickest run, in ms.
static rvvk_status run_timed(const rvvk_graph *model, const void *prepared, void *memory,
                             void *const *tensors, size_t runs, double *time, const char **why) {
  const rvvk_threads threads = {team.count, run_parts, NULL};
  rvvk_status status = RVVK_OK;
  for (size_t run = 0; run < runs && status == RVVK_OK; run++) {
    const double start = milliseconds();
    status = rvvk_graph_run(model, prepared, memory, &threads, (const void *const *)tensors,
                            tensors + model->input_count, why);
    const double taken = milliseconds() - start;
    if (run == 0 || taken < *time) {
      *time = taken;
    }
  }
  return status;
}

#endif  // RVVK_TEAM_H
