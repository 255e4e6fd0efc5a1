// Sets up a workload and compares its outputs, which in scalar code take longer than its calls.
// Only the harness uses these. It is built without V, so they may take any vector register.

#include "metal/image.h"

#define VECTOR(text) ".option push\n.option arch, +v\n" text "\n.option pop"

void *bulk_copy(void *to, const void *from, size_t bytes) {
  for (size_t at = 0, step = 0; at < bytes; at += step) {
    __asm__ volatile(VECTOR("vsetvli %0, %1, e8, m8, ta, ma\nvle8.v v8, (%2)\nvse8.v v8, (%3)")
                     : "=&r"(step)
                     : "r"(bytes - at), "r"((const char *)from + at), "r"((char *)to + at)
                     : "memory");
  }
  return to;
}

void *bulk_fill(void *to, int value, size_t bytes) {
  for (size_t at = 0, step = 0; at < bytes; at += step) {
    __asm__ volatile(VECTOR("vsetvli %0, %1, e8, m8, ta, ma\nvmv.v.x v8, %2\nvse8.v v8, (%3)")
                     : "=&r"(step)
                     : "r"(bytes - at), "r"(value), "r"((char *)to + at)
                     : "memory");
  }
  return to;
}

static bool differ(const char *left, const char *right, size_t bytes) {
  enum { WORDS = 64 };
  uint64_t seen[WORDS];
  size_t most = 0;
  __asm__ volatile(VECTOR("vsetvli %0, %1, e8, m8, ta, ma\nvmv.v.i v24, 0")
                   : "=r"(most)
                   : "r"(bytes < sizeof seen ? (bytes + 63) / 64 * 64 : sizeof seen));
  most -= most % sizeof *seen;
  for (size_t at = 0, step = 0; at < bytes; at += step) {
    __asm__ volatile(VECTOR("vsetvli %0, %1, e8, m8, tu, ma\nvle8.v v8, (%2)\nvle8.v v16, (%3)\n"
                            "vxor.vv v8, v8, v16\nvor.vv v24, v24, v8")
                     : "=&r"(step)
                     : "r"(bytes - at < most ? bytes - at : most), "r"(left + at), "r"(right + at)
                     : "memory");
  }
  __asm__ volatile(VECTOR("vsetvli zero, %1, e8, m8, ta, ma\nvse8.v v24, (%2)")
                   : "=m"(seen)
                   : "r"(most), "r"(seen));
  uint64_t any = 0;
  for (size_t i = 0; i < most / sizeof *seen; i++) {
    any |= seen[i];
  }
  return any != 0;
}

// The vector unit is itself on trial, so it must also see a difference that is known.
bool bulk_same(const void *left, const void *right, size_t bytes) {
  return !differ(left, right, bytes) && differ("0", "1", 1);
}
