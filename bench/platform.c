// The harness on Linux.

#define _GNU_SOURCE
#include "platform.h"

#include <linux/perf_event.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "rvvk_cpu.h"

void platform_print(const char *text, size_t length) {
  fwrite(text, 1, length, stdout);
  fflush(stdout);
}

const char *platform_isolate(void (*work)(void), unsigned timeout_ms) {
  fflush(stdout);
  const pid_t child = fork();
  if (child == 0) {
    const struct itimerval timer = {{0, 0}, {timeout_ms / 1000, (timeout_ms % 1000) * 1000L}};
    setitimer(ITIMER_REAL, &timer, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    work();
    exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) < 0) {
    exit(1);  // No fault of the variant's, so it gets no verdict.
  }
  if (WIFSIGNALED(status)) {
    return WTERMSIG(status) == SIGALRM ? "timeout" : strsignal(WTERMSIG(status));
  }
  return WEXITSTATUS(status) ? "exit with an error" : NULL;
}

bool platform_pin(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  return sched_setaffinity(0, sizeof set, &set) == 0;
}

bool platform_is_on(int cpu) {
  const int now = sched_getcpu();
  return now < 0 || now == cpu;
}

static int open_cycle_counter(bool exclude_kernel) {
  struct perf_event_attr event = {.type = PERF_TYPE_HARDWARE,
                                  .size = sizeof event,
                                  .config = PERF_COUNT_HW_CPU_CYCLES,
                                  .exclude_kernel = exclude_kernel};
  return (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, 0);
}

// rdcycle traps in user mode from Linux 6.6, so cycles come from perf or not at all.
static uint64_t read_cycles(void) {
  static bool tried;
  static int counter;
  if (!tried) {
    counter = open_cycle_counter(true);
    // A core without Sscofpmf, such as the K230, cannot count one mode alone. Counting the
    // kernel's too needs a perf_event_paranoid of 1 or less.
    counter = counter < 0 ? open_cycle_counter(false) : counter;
    tried = true;
  }
  uint64_t cycles = 0;
  return counter >= 0 && read(counter, &cycles, sizeof cycles) == sizeof cycles ? cycles : 0;
}

static uint64_t read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return ((uint64_t)now.tv_sec * 1000000000) + (uint64_t)now.tv_nsec;
}

platform_time platform_now(void) {
  platform_time now;
  now.running_ns = read_clock(CLOCK_THREAD_CPUTIME_ID);
  now.cycles = read_cycles();
  now.ns = read_clock(CLOCK_MONOTONIC);
  return now;
}

uint64_t platform_khz(int cpu) {
  char text[96];
  snprintf(text, sizeof text, "/sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);
  FILE *file = fopen(text, "r");
  if (!file) {
    return 0;
  }
  const uint64_t khz = fgets(text, sizeof text, file) ? strtoull(text, NULL, 10) : 0;
  fclose(file);
  return khz;
}

size_t platform_page_size(void) { return (size_t)sysconf(_SC_PAGESIZE); }

unsigned char *platform_map(size_t bytes) {
  const size_t page = platform_page_size();
  unsigned char *all =
      mmap(NULL, bytes + (2 * page), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (all == MAP_FAILED || mprotect(all + page, bytes, PROT_READ | PROT_WRITE) != 0) {
    return NULL;
  }
  return all + page;
}

void platform_unmap(unsigned char *start, size_t bytes) {
  const size_t page = platform_page_size();
  munmap(start - page, bytes + (2 * page));
}

// So wide that no frame steps over it.
enum { FENCE_BYTES = 1 << 20 };
static uintptr_t fence_top;
static void (*on_overrun)(uintptr_t address);

// Any other fault happens again on return, and then ends the process.
static void on_fault(int number, siginfo_t *fault, void *context) {
  (void)number, (void)context;
  const uintptr_t address = (uintptr_t)fault->si_addr;
  if (address < fence_top && fence_top - address <= FENCE_BYTES) {
    on_overrun(address);
  }
}

uintptr_t platform_fence_stack(size_t depth, void (*overrun)(uintptr_t address)) {
  static char handler_stack[1 << 16];
  const size_t page = platform_page_size();
  char *lowest = __builtin_alloca(depth + FENCE_BYTES + page);
  *(volatile char *)lowest = 0;  // Linux maps a stack only as far as it has been used.
  char *bottom = lowest + (page - ((uintptr_t)lowest % page));
  fence_top = (uintptr_t)bottom + FENCE_BYTES;
  on_overrun = overrun;
  const stack_t stack = {.ss_sp = handler_stack, .ss_size = sizeof handler_stack};
  const struct sigaction action = {.sa_sigaction = on_fault,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND};
  const bool fenced = sigaltstack(&stack, NULL) == 0 && sigaction(SIGSEGV, &action, NULL) == 0 &&
                      mprotect(bottom, FENCE_BYTES, PROT_NONE) == 0;
  return fenced ? fence_top : 0;
}

unsigned platform_vlen(void) { return rvvk_cpu_vlen(); }
