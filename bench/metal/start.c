// From reset to run_image, and what follows a trap.

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"
#include "metal/image.h"
#include "metal/machine.h"

// From image.ld.
extern void (*const constructors_start[])(void), (*const constructors_end[])(void);
extern char variables_start[], variables_end[];
extern char thread_variables[], thread_data_start[], thread_data_end[];

// Without V, the vector bit of mstatus stays clear. A trap starts the stack afresh.
__asm__(
    ".pushsection .text.entry, \"ax\"\n"
    ".globl _start\n"
    "_start:\n"
    "  csrr t0, mhartid\n"
    "  bnez t0, 2f\n"
    "  csrw mie, zero\n"
    "  lla t0, 1f\n"
    "  csrw mtvec, t0\n"
    "  li t0, 0x2200\n"  // turns on floats and vectors
    "  csrs mstatus, t0\n"
    "  csrw fcsr, zero\n"
    "  lla sp, memory_end\n"
    "  lla tp, thread_variables\n"
    "  tail start_image\n"
    ".balign 256\n"
    "1:lla sp, memory_end\n"
    "  lla tp, thread_variables\n"
    "  lla t0, 2f\n"
    "  csrw mtvec, t0\n"
    "  tail report_trap\n"
    ".balign 256\n"
    "2:wfi\n"
    "  j 2b\n"
    ".popsection");

static size_t span(const void *start, const void *end) { return (uintptr_t)end - (uintptr_t)start; }

// NOLINTBEGIN(misc-use-internal-linkage): the assembly calls these.

__attribute__((used)) _Noreturn void start_image(void) {
  memcpy(thread_variables, thread_data_start, span(thread_data_start, thread_data_end));
  machine_start();
  const uint64_t start = machine_cycles();
  for (size_t i = 0; i < span(constructors_start, constructors_end) / sizeof(void *); i++) {
    constructors_start[i]();
  }
  memcpy(variables_end, variables_start, span(variables_start, variables_end));
  run_image(start);
  exit(0);
}

__attribute__((used)) _Noreturn void report_trap(void) {
  static const char *const CAUSES[] = {"a misaligned jump",      "a fetch from no memory",
                                       "an illegal instruction", "a breakpoint",
                                       "a misaligned load",      "a load from no memory",
                                       "a misaligned store",     "a store to no memory"};
  uint64_t cause = 0, place = 0, value = 0;
  READ_CSR(mcause, cause);
  READ_CSR(mepc, place);
  READ_CSR(mtval, value);
  report("crash the core trapped on %s (mcause %" PRIu64 ", mepc %#" PRIx64 ", mtval %#" PRIx64 ")",
         cause < sizeof CAUSES / sizeof *CAUSES ? CAUSES[cause] : "an exception", cause, place,
         value);
  exit(0);
}

// NOLINTEND(misc-use-internal-linkage)

void reset_variables(void) {
  bulk_copy(variables_start, variables_end, span(variables_start, variables_end));
}
