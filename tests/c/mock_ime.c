// rvvk_use_ime on a chip that the arguments describe: VLEN, vendor, architecture, and the thread's
// CPUs as bits. With one more, its vmadot does nothing.

#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include "ime.h"

static char **described;

#define RVVK_CPU_H
enum { RVVK_MAX_CPUS = 64 };
static unsigned rvvk_cpu_vlen(void) { return (unsigned)strtoul(described[1], NULL, 0); }
static void rvvk_cpu_ids(long cpu, uint64_t ids[3]) {
  ids[0] = strtoull(described[2], NULL, 0);
  ids[1] = cpu < 8 ? strtoull(described[3], NULL, 0) : 0x8000000041000002;  // a K3's A100s
}
static long rvvk_syscall(long number, long thread, long size, long set, long unused) {
  (void)number, (void)thread, (void)unused;
  *(uint64_t *)set = strtoull(described[4], NULL, 0);  // NOLINT(performance-no-int-to-ptr)
  return size;
}

#include "rvvk_ime.c"  // NOLINT(bugprone-suspicious-include)

static void skip_instruction(int number, siginfo_t *fault, void *frame) {
  (void)number, (void)fault;
  ((ucontext_t *)frame)->uc_mcontext.__gregs[REG_PC] += 4;
}

int main(int argc, char **argv) {
  ime_emulate();
  if (argc > 5) {
    const struct sigaction skip = {.sa_sigaction = skip_instruction, .sa_flags = SA_SIGINFO};
    sigaction(SIGILL, &skip, NULL);
  }
  described = argv;
  const rvvk_status status = rvvk_use_ime(1);
  printf("%d %u", (int)status, rvvk_ime_vlen);
  const rvvk_status stopped = rvvk_use_ime(0);
  printf(" %d %u", (int)stopped, rvvk_ime_vlen);
  return 0;
}
