// For a child process that may overflow its stack. Define _GNU_SOURCE before any header.

#ifndef TESTS_GUARD_H
#define TESTS_GUARD_H

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "expect.h"

enum { PAGE = 4096, FAULTED_ON_GUARD = 77 };

static unsigned char *guard;  // the page below the stack

static inline void on_fault(int number, siginfo_t *info, void *context) {
  (void)number, (void)context;
  const unsigned char *at = info->si_addr;
  _exit(guard <= at && at < guard + PAGE ? FAULTED_ON_GUARD : 1);
}

// Turns a fault of the calling thread into the exit status.
static inline void catch_faults(void) {
  static char signal_stack[1 << 16];
  const struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  EXPECT(sigaltstack(&(stack_t){.ss_sp = signal_stack, .ss_size = sizeof signal_stack}, NULL) == 0);
  EXPECT(sigaction(SIGSEGV, &action, NULL) == 0);
}

static inline int exit_status_of(pid_t child) {
  int status = 0;
  EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status));
  return WEXITSTATUS(status);
}

#endif  // TESTS_GUARD_H
