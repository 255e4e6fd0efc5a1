// Preloaded under qemu, this emulates vmadot, and prints how many ran. With FIRST_THREAD_ONLY set,
// the other threads cannot learn their CPUs, and so go without IME.

#define _GNU_SOURCE
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ime.h"

static struct sigaction emulator;
static atomic_long vmadots;

static void count(int number, siginfo_t *fault, void *frame) {
  vmadots++;
  emulator.sa_sigaction(number, fault, frame);
}

__attribute__((constructor)) static void start(void) {
  ime_emulate();
  const struct sigaction counting = {.sa_sigaction = count, .sa_flags = SA_SIGINFO};
  sigaction(SIGILL, &counting, &emulator);
}

__attribute__((destructor)) static void finish(void) {
  fprintf(stderr, "vmadots: %ld\n", (long)vmadots);
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int sched_getaffinity(pid_t thread, size_t size, cpu_set_t *set) {
  CPU_ZERO_S(size, set);
  const bool is_hidden = getenv("FIRST_THREAD_ONLY") && gettid() != getpid();
  return is_hidden || syscall(SYS_sched_getaffinity, thread, size, set) < 0 ? -1 : 0;
}
