// Describes the core, in the lines of ../probe.c.

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "job.h"
#include "metal/image.h"
#include "metal/machine.h"
#include "platform.h"

// Sets `result` to whether the instructions run without a trap.
#define TRY(result, instructions)                        \
  __asm__ volatile(                                      \
      "lla t0, 1f\ncsrrw t0, mtvec, t0\nli %0, 0\n"      \
      ".option push\n.option arch, +v, +zfh\n"           \
      "vsetivli zero, 1, e16, m1, ta, ma\n" instructions \
      "\n.option pop\n"                                  \
      "li %0, 1\nj 1f\n.balign 256\n1:csrw mtvec, t0"    \
      : "=&r"(result)                                    \
      :                                                  \
      : "t0", "ft0")

// As Linux's hwprobe would report them.
static uint64_t extensions(void) {
  enum { ZVBB = 17, ZVFH = 30 };
  uint64_t has_zvfh = 0, has_zvbb = 0;
  TRY(has_zvfh, "fmv.h.x ft0, zero\nvfadd.vf v1, v2, ft0");
  TRY(has_zvbb, ".4byte 0x062180d7");  // vandn.vv v1, v2, v3
  return has_zvfh << ZVFH | has_zvbb << ZVBB;
}

// Spike and qemu advance both counters alike, whatever the instruction.
static bool divides_in_no_time(void) {
  uint64_t instructions[2], cycles[2];
  READ_CSR(minstret, instructions[0]);
  READ_CSR(mcycle, cycles[0]);
  double quotient = 1;
  __asm__ volatile(".rept 64\nfdiv.d %0, %0, %1\n.endr" : "+f"(quotient) : "f"(1.1));
  READ_CSR(mcycle, cycles[1]);
  READ_CSR(minstret, instructions[1]);
  const uint64_t taken = cycles[1] - cycles[0];
  return taken > 0 && taken <= instructions[1] - instructions[0];
}

static void print(const char *line) { platform_print(line, strlen(line)); }

void run_image(uint64_t start) {
  if (divides_in_no_time()) {
    print("\nrvvtune1 0 emulator it counts a division as one cycle\n");
  }
  if (machine_cycles() == start) {
    report("setup finds that machine_cycles does not advance");
    return;
  }
  uint64_t ids[3];
  READ_CSR(mvendorid, ids[0]);
  READ_CSR(marchid, ids[1]);
  READ_CSR(mimpid, ids[2]);
  const unsigned vlen = platform_vlen();
  char line[256];
  snprintf(line, sizeof line,
           "\nrvvtune1 0 core mvendorid=%" PRIu64 " marchid=%" PRIu64 " mimpid=%" PRIu64
           " reachable=1 vlen=%u hwprobe=%" PRIu64 " l1d_kib=0 l2_kib=0 khz=0\n",
           ids[0], ids[1], ids[2], vlen, vlen ? extensions() : 0);
  print(line);
}
