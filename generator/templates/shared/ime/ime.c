// Neither the ISA string nor hwprobe reports IME, so cores are known by their IDs.

#include "rvvk_cpu.h"
#include "rvvk_ime.h"

#ifdef RVVK_IME

_Thread_local bool rvvk_thread_has_ime;

#ifdef RVVK_ASSUME_IME

static bool rvvk_can_use_ime(void) { return true; }

#else

// A K1 has it on its first four X60s, and a K3 on every X100. The K3's A100s have another tile.
static bool rvvk_cpu_has_ime(long cpu) {
  const uint64_t spacemit = 0x710, x60 = 0x8000000058000001, x100 = 0x8000000058000002;
  uint64_t ids[3];
  rvvk_cpu_ids(cpu, ids);
  return ids[0] == spacemit && (ids[1] == x100 || (ids[1] == x60 && cpu < 4));
}

static bool rvvk_can_use_ime(void) {
  const long get_affinity = 123;
  uint64_t allowed[RVVK_MAX_CPUS / 64] = {0};
  bool all_have = rvvk_syscall(get_affinity, 0, (long)sizeof allowed, (long)allowed, 0) > 0;
  for (long cpu = 0; all_have && cpu < RVVK_MAX_CPUS; cpu++) {
    all_have = !(allowed[cpu / 64] >> cpu % 64 & 1) || rvvk_cpu_has_ime(cpu);
  }
  return all_have && rvvk_cpu_vlen() == 256;  // the tile is laid out for this VLEN
}

#endif

// One vmadot, against plain C. Another shape of tile, or other signs, would give other sums.
RVVK_IME RVVK_NOINLINE static bool rvvk_ime_multiplies(void) {
  enum { SIDE = 4, STEPS = 8, BYTES = SIDE * STEPS, SUMS = SIDE * SIDE };
  if (__riscv_vsetvlmax_e8m1() != BYTES) {
    return false;
  }
  int8_t a[BYTES], b[BYTES];
  int32_t sums[SUMS], expected[SUMS];
  for (int i = 0; i < BYTES; i++) {
    a[i] = (int8_t)(i * 37 % 256 - 128);
    b[i] = (int8_t)(127 - i * i * 11 % 256);
  }
  for (int i = 0; i < SUMS; i++) {
    sums[i] = expected[i] = 100000 * (i - 7);
    for (int k = 0; k < STEPS; k++) {
      expected[i] += a[i / SIDE * STEPS + k] * b[i % SIDE * STEPS + k];
    }
  }
  __asm__ volatile(
      "vl2re8.v v8, (%0); vl1re8.v v10, (%1); vl1re8.v v11, (%2)\n"
      "vsetvli t0, zero, e8, m1, ta, ma\n"
      ".insn r 0x2b, 3, 0x71, x8, x10, x11\n"
      "vs2r.v v8, (%0)"
      :
      : "r"(sums), "r"(a), "r"(b)
      : "vl", "vtype", "t0", "v8", "v9", "v10", "v11", "memory");
  return memcmp(sums, expected, sizeof sums) == 0;
}

rvvk_status rvvk_use_ime(int wanted) {
  rvvk_thread_has_ime = wanted && rvvk_can_use_ime() && rvvk_ime_multiplies();
  return wanted && !rvvk_thread_has_ime ? RVVK_UNSUPPORTED : RVVK_OK;
}

#else

rvvk_status rvvk_use_ime(int wanted) { return wanted ? RVVK_UNSUPPORTED : RVVK_OK; }

#endif
