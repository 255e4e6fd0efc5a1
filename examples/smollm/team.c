#define _GNU_SOURCE

#include "team.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "fail.h"

enum { ANY_CPU = -1 };

typedef struct {
  pthread_t thread;
  int cpu;
  bool has_ime;
  rvvk_work work;
  void (*task)(void *context, const rvvk_work *work);
  void *context;
} Member;

// A step of one token takes about as long as waking a thread, so none sleeps.
void wait_for_team(const rvvk_work *work) {
  static atomic_size_t arrivals;
  const size_t complete = (atomic_fetch_add(&arrivals, 1) / work->parts + 1) * work->parts;
  while (atomic_load(&arrivals) < complete) {
    sched_yield();
  }
}

static int allowed_cpu(size_t index) {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) {
    fail("cannot list the CPUs: %s", strerror(errno));
  }
  for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
    if (CPU_ISSET(cpu, &allowed) && index-- == 0) {
      return cpu;
    }
  }
  fail("--pin needs a CPU for each thread, and there are %d", CPU_COUNT(&allowed));
}

static void pin_to(int cpu) {
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(cpu, &one);
  if (sched_setaffinity(0, sizeof one, &one) != 0) {
    fail("cannot pin a thread to CPU %d: %s", cpu, strerror(errno));
  }
}

static void *run_member(void *argument) {
  Member *member = argument;
  if (member->cpu != ANY_CPU) {
    pin_to(member->cpu);
    member->has_ime = rvvk_use_ime(1) == RVVK_OK;
  }
  wait_for_team(&member->work);
  member->task(member->context, &member->work);
  return NULL;
}

size_t run_team(size_t threads, bool pinned, size_t scratch_size,
                void (*task)(void *context, const rvvk_work *work), void *context) {
  Member *members = allocate(threads, sizeof *members);
  for (size_t part = 0; part < threads; part++) {
    members[part] = (Member){
        .cpu = pinned ? allowed_cpu(part) : ANY_CPU,
        .work = {allocate(scratch_size, 1), scratch_size, part, threads},
        .task = task,
        .context = context,
    };
    const int error = pthread_create(&members[part].thread, NULL, run_member, &members[part]);
    if (error != 0) {
      fail("cannot start a thread: %s", strerror(error));
    }
  }
  size_t with_ime = 0;
  for (size_t part = 0; part < threads; part++) {
    pthread_join(members[part].thread, NULL);
    with_ime += members[part].has_ime;
    free(members[part].work.scratch);
  }
  free(members);
  return with_ime;
}
