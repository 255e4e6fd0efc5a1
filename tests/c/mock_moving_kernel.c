// Whether the probe finds IME on CPU 4, where Linux treats a vmadot as the argument says: "runs"
// it there, "moves" the thread to CPU 0, or "spins" because the cpuset has no CPU for it.

#define RVVK_CPU_H
#define main probe_main
#define _GNU_SOURCE
#include <stdint.h>

enum { RVVK_MAX_CPUS = 8 };
static unsigned rvvk_cpu_vlen(void) { return 256; }
static long rvvk_current_cpu(void) { return 4; }
static uint64_t rvvk_cpu_extensions(void) { return 0; }
static void rvvk_cpu_ids(long cpu, uint64_t ids[3]) { ids[0] = ids[1] = ids[2] = (uint64_t)cpu; }

#include "probe.c"  // NOLINT(bugprone-suspicious-include)
#undef main

static const char *treatment;
static int present_cpu = 4;

int sched_getcpu(void) { return present_cpu; }

bool ime_multiplies(void) {
  if (strcmp(treatment, "spins") == 0) {
    pause();
  }
  present_cpu = strcmp(treatment, "moves") == 0 ? 0 : present_cpu;
  return true;
}

int main(int argc, char **argv) {
  treatment = argv[argc - 1];
  cpu = present_cpu;
  printf("%d", has_ime(0x710));
}
