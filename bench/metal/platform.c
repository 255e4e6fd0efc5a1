// The harness on bare metal: as much of platform.h as timing needs, and the C library's ways out.

#include "platform.h"

#include <stdlib.h>

#include "job.h"
#include "metal/image.h"
#include "metal/machine.h"

enum { PAGE_BYTES = 4096, STACK_ROOM = 256 << 10 };

extern unsigned char memory_end[];
static size_t taken = STACK_ROOM;

void platform_print(const char *text, size_t length) { machine_write(text, length); }

// As on Linux, so that buffers fall in the same sets of the cache.
size_t platform_page_size(void) { return PAGE_BYTES; }

// There are no guard pages. qemu has had those.
unsigned char *platform_map(size_t bytes) {
  const size_t room = (uintptr_t)memory_end - (uintptr_t)&image_jobs - image_jobs.bytes;
  if (bytes > room || taken > room - bytes) {
    report("setup has no room for a buffer of %zu bytes", bytes);
    exit(0);
  }
  taken += bytes;
  return bulk_fill(memory_end - taken, 0, bytes);
}

// The next job gets it all back.
// NOLINTNEXTLINE(readability-non-const-parameter)
void platform_unmap(unsigned char *start, size_t bytes) { (void)start, (void)bytes; }

unsigned platform_vlen(void) {
  enum { VECTOR_STATE = 0x600 };
  uint64_t status = 0, isa = 0, bytes = 0;
  READ_CSR(mstatus, status);
  READ_CSR(misa, isa);
  // A core need not fill in misa.
  if (status & VECTOR_STATE && (isa == 0 || isa >> ('V' - 'A') & 1)) {
    READ_CSR(0xc22, bytes);
  }
  return (unsigned)bytes * 8;
}

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage,readability-inconsistent-*)

void exit(int status) {
  (void)status;
  machine_exit();
  for (;;) {
    __asm__ volatile("wfi");
  }
}

void abort(void) {
  report("crash it called abort");
  exit(0);
}

_Noreturn void __assert_func(const char *file, int line, const char *function, const char *test) {
  (void)function;
  report("crash %s:%d: the assertion %s failed", file, line, test);
  exit(0);
}

// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage,readability-inconsistent-*)
