// Prints the harness's count of cycles on a core whose counter cannot leave out the kernel.

#define _GNU_SOURCE
#include <errno.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "platform.h"

// Stands in for perf_event_open. The counter is a pipe that holds one reading.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's is reserved.
long syscall(long number, ...) {
  va_list arguments;
  va_start(arguments, number);
  const struct perf_event_attr *event = va_arg(arguments, const struct perf_event_attr *);
  va_end(arguments);
  const uint64_t cycles = 12345;
  int ends[2];
  if (event->exclude_kernel || pipe(ends) != 0 || write(ends[1], &cycles, sizeof cycles) < 0) {
    errno = EOPNOTSUPP;
    return -1;
  }
  return ends[0];
}

int main(void) { printf("%llu\n", (unsigned long long)platform_now().cycles); }
