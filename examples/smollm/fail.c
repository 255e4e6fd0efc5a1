#include "fail.h"

#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { CACHE_LINE = 64 };

void fail(const char *format, ...) {
  // Threads tend to fail together, and only the first is to say so.
  static atomic_flag is_failing = ATOMIC_FLAG_INIT;
  while (atomic_flag_test_and_set(&is_failing)) {
    pause();
  }
  va_list arguments;
  va_start(arguments, format);
  (void)fputs("smollm: ", stderr);
  (void)vfprintf(stderr, format, arguments);
  (void)fputc('\n', stderr);
  va_end(arguments);
  exit(EXIT_FAILURE);
}

void check(rvvk_status status) {
  if (status != RVVK_OK) {
    fail("a kernel returned %s", rvvk_status_name(status));
  }
}

void *allocate(size_t count, size_t size) {
  void *memory = NULL;
  if (size == 0 || count <= (SIZE_MAX - CACHE_LINE) / size) {
    memory = aligned_alloc(CACHE_LINE, (count * size / CACHE_LINE + 1) * CACHE_LINE);
  }
  if (!memory) {
    fail("out of memory");
  }
  return memory;
}
