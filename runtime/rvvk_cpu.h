// Asks RISC-V Linux about a core. Needs no vector support from the compiler, and leaves errno be.

#ifndef RVVK_CPU_H
#define RVVK_CPU_H

#if __STDC_HOSTED__
#if defined(__riscv) && __riscv_xlen == 64 && defined(__linux__)

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/auxv.h>

enum {
  RVVK_SYS_OPENAT = 56,
  RVVK_SYS_CLOSE = 57,
  RVVK_SYS_READ = 63,
  RVVK_SYS_PRCTL = 167,
  RVVK_SYS_GETCPU = 168,
  RVVK_SYS_HWPROBE = 258,
  RVVK_MAX_CPUS = 1024,
};

// A system call leaves every vector register unspecified, which matters with V in -march. GCC 13
// has no names for vl and vtype, but sets them again after any asm.
#ifndef __riscv_vector
#define RVVK_VECTOR_STATE
#elif defined(__clang__) || __GNUC__ >= 14
#define RVVK_VECTOR_STATE RVVK_VECTOR_REGISTERS, "vl", "vtype",
#else
#define RVVK_VECTOR_STATE RVVK_VECTOR_REGISTERS,
#endif
#define RVVK_VECTOR_REGISTERS                                                                    \
  "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", \
      "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", \
      "v28", "v29", "v30", "v31"

static inline long rvvk_syscall(long number, long first, long second, long third, long fourth) {
  register long a0 __asm__("a0") = first;
  register long a1 __asm__("a1") = second;
  register long a2 __asm__("a2") = third;
  register long a3 __asm__("a3") = fourth;
  register long a4 __asm__("a4") = 0;
  register long a7 __asm__("a7") = number;
  __asm__ volatile("ecall"
                   : "+r"(a0)
                   : "r"(a1), "r"(a2), "r"(a3), "r"(a4), "r"(a7)
                   : RVVK_VECTOR_STATE "memory");
  return a0;
}

// VLEN in bits, or 0 where RVV 1.0 cannot be used.
__attribute__((noinline, unused)) static unsigned rvvk_cpu_vlen(void) {
  const long control = rvvk_syscall(RVVK_SYS_PRCTL, 70, 0, 0, 0);  // PR_RISCV_V_GET_CONTROL
  const bool turned_off = control >= 0 && (control & 3) == 1;
  if (!(getauxval(AT_HWCAP) & (1UL << ('V' - 'A'))) || turned_off) {
    return 0;
  }
  // Some kernels report RVV 0.7.1 as V. It has no agnostic policies, and sets vill when asked.
  long vtype = 0;
  __asm__ volatile(
      ".4byte 0x0c0072d7\n"  // vsetvli t0, zero, e8, m1, ta, ma
      "csrr %0, 0xc21"
      : "=r"(vtype)
      :
      : RVVK_VECTOR_STATE "t0");
  if (vtype < 0) {
    return 0;
  }
  unsigned long vlenb = 0;
  __asm__ volatile("csrr %0, 0xc22" : "=r"(vlenb));
  return (unsigned)vlenb * 8;
}

// What hwprobe says of one CPU, or of all of them for a negative `cpu`. False if it cannot say.
static inline bool rvvk_hwprobe(int64_t key, long cpu, uint64_t *value) {
  uint64_t set[RVVK_MAX_CPUS / 64] = {0};
  const bool one = cpu >= 0 && cpu < RVVK_MAX_CPUS;
  if (one) {
    set[cpu / 64] = UINT64_C(1) << (cpu % 64);
  }
  int64_t pair[2] = {key, 0};
  const long status = rvvk_syscall(RVVK_SYS_HWPROBE, (long)pair, 1, one ? (long)sizeof set : 0,
                                   one ? (long)set : 0);
  *value = (uint64_t)pair[1];
  return status == 0 && pair[0] == key;
}

// hwprobe's bits for the extensions of every CPU, since a thread may move.
static inline uint64_t rvvk_cpu_extensions(void) {
  uint64_t bits = 0;
  return rvvk_hwprobe(4, -1, &bits) ? bits : 0;
}

// An ID of the first CPU, for kernels before hwprobe. Its lines read "mvendorid : 0x710".
static inline uint64_t rvvk_cpuinfo_id(const char *label) {
  static const char digits[] = "0123456789abcdef";
  char text[2048] = {0};
  const long read_only_cloexec = 02000000;
  const long file = rvvk_syscall(RVVK_SYS_OPENAT, 0, (long)"/proc/cpuinfo", read_only_cloexec, 0);
  if (file >= 0) {
    rvvk_syscall(RVVK_SYS_READ, file, (long)text, sizeof text - 1, 0);
    rvvk_syscall(RVVK_SYS_CLOSE, file, 0, 0, 0);
  }
  const char *line = strstr(text, label);
  const char *number = line ? strstr(line, "0x") : NULL;
  uint64_t id = 0;
  for (size_t i = 2; number && number[i] && strchr(digits, number[i]); i++) {
    id = (id << 4) | (uint64_t)(strchr(digits, number[i]) - digits);
  }
  return id;
}

// mvendorid, marchid and mimpid; 0 where unknown.
static inline void rvvk_cpu_ids(long cpu, uint64_t ids[3]) {
  static const char *const labels[3] = {"mvendorid", "marchid", "mimpid"};
  for (int key = 0; key < 3; key++) {
    if (!rvvk_hwprobe(key, cpu, &ids[key])) {
      ids[key] = rvvk_cpuinfo_id(labels[key]);
    }
  }
}

static inline long rvvk_current_cpu(void) {
  unsigned cpu = 0;
  return rvvk_syscall(RVVK_SYS_GETCPU, (long)&cpu, 0, 0, 0) == 0 ? (long)cpu : -1;
}

#endif
#endif  // __STDC_HOSTED__
#endif  // RVVK_CPU_H
