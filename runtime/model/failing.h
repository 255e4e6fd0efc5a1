// Ends the program with one message.

#ifndef RVVK_FAILING_H
#define RVVK_FAILING_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((format(printf, 1, 2))) static _Noreturn void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(1);
}

static void *allocate(size_t size) {
  void *memory = malloc(size | 1);
  if (!memory) {
    fail("out of memory: %zu bytes are needed", size);
  }
  return memory;
}

#endif  // RVVK_FAILING_H
