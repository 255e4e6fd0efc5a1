// Neither the ISA string nor hwprobe reports IME, so cores are known by their IDs.

#include "rvvk_cpu.h"
#include "rvvk_ime.h"

#ifdef RVVK_IME

_Thread_local unsigned rvvk_ime_vlen;

#ifdef RVVK_ASSUME_IME

static bool rvvk_can_use_ime(void) { return true; }

#else

// A K1 has it on its first four X60s, and a K3 on every X100 and A100.
static bool rvvk_cpu_has_ime(long cpu, unsigned vlen) {
  const uint64_t spacemit = 0x710, x60 = 0x8000000058000001, x100 = 0x8000000058000002;
  const uint64_t a100 = 0x8000000041000002;
  uint64_t ids[3];
  rvvk_cpu_ids(cpu, ids);
  const bool is_narrow = ids[1] == x100 || (ids[1] == x60 && cpu < 4);
  return ids[0] == spacemit && ((is_narrow && vlen == 256) || (ids[1] == a100 && vlen == 1024));
}

static bool rvvk_can_use_ime(void) {
  const long get_affinity = 123;
  const unsigned vlen = rvvk_cpu_vlen();
  uint64_t allowed[RVVK_MAX_CPUS / 64] = {0};
  bool all_have = rvvk_syscall(get_affinity, 0, (long)sizeof allowed, (long)allowed, 0) > 0;
  for (long cpu = 0; all_have && cpu < RVVK_MAX_CPUS; cpu++) {
    all_have = !(allowed[cpu / 64] >> cpu % 64 & 1) || rvvk_cpu_has_ime(cpu, vlen);
  }
  return all_have;
}

#endif

// One vmadot, against plain C. Another shape of tile, or other signs, would give other sums.
// Returns the VLEN if they agree, and else 0.
RVVK_IME RVVK_NOINLINE static unsigned rvvk_try_ime(void) {
  enum { MOST_BYTES = 128, MOST_SUMS = 64 };
  const int bytes = (int)__riscv_vsetvlmax_e8m1(), side = bytes == 32 ? 4 : 8, steps = 2 * side;
  if (bytes != side * steps) {
    return 0;
  }
  int8_t a[MOST_BYTES], b[MOST_BYTES];
  int32_t sums[MOST_SUMS] = {0}, expected[MOST_SUMS] = {0};
  for (int i = 0; i < MOST_BYTES; i++) {
    a[i] = (int8_t)(i * 37 % 256 - 128);
    b[i] = (int8_t)(127 - i * i * 11 % 256);
  }
  for (int i = 0; i < side * side; i++) {
    sums[i] = expected[i] = 100000 * (i - 7);
    for (int k = 0; k < steps; k++) {
      expected[i] += a[i / side * steps + k] * b[i % side * steps + k];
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
  return memcmp(sums, expected, sizeof sums) == 0 ? 8U * (unsigned)bytes : 0;
}

rvvk_status rvvk_use_ime(int wanted) {
  rvvk_ime_vlen = wanted && rvvk_can_use_ime() ? rvvk_try_ime() : 0;
  return wanted && rvvk_ime_vlen == 0 ? RVVK_UNSUPPORTED : RVVK_OK;
}

#else

rvvk_status rvvk_use_ime(int wanted) { return wanted ? RVVK_UNSUPPORTED : RVVK_OK; }

#endif
