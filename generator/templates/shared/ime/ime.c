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

rvvk_status rvvk_use_ime(int wanted) {
  rvvk_thread_has_ime = wanted && rvvk_can_use_ime();
  return wanted && !rvvk_thread_has_ime ? RVVK_UNSUPPORTED : RVVK_OK;
}

#else

rvvk_status rvvk_use_ime(int wanted) { return wanted ? RVVK_UNSUPPORTED : RVVK_OK; }

#endif
