// The selector on a CPU that the arguments describe: VLEN, Zvfh, and the three IDs.

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static char **described;

#define RVVK_CPU_H
static unsigned rvvk_cpu_vlen(void) { return (unsigned)strtoul(described[1], NULL, 0); }
static uint64_t rvvk_cpu_extensions(void) { return strtoull(described[2], NULL, 0) << 30; }
static long rvvk_current_cpu(void) { return 0; }
static void rvvk_cpu_ids(long cpu, uint64_t ids[3]) {
  for (int i = 0; i < 3; i++) {
    ids[i] = strtoull(described[3 + i + cpu], NULL, 0);
  }
}

#include "rvvk_select.c"  // NOLINT(bugprone-suspicious-include)

int main(int argc, char **argv) {
  described = argv;
  printf("%s ", argc == 6 ? rvvk_target() : "");
  puts(rvvk_cores[rvvk_selected(RVVK_EXTENSION_ZVFH)].name);
  return 0;
}
