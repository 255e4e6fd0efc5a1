// For checks of kernels that move bytes.

#ifndef TENSORS_BYTES_H
#define TENSORS_BYTES_H

#include <string.h>

#include "harness.h"

static inline unsigned char *random_bytes(size_t count) {
  unsigned char *bytes = guarded(count);
  for (size_t i = 0; i < count; i++) {
    bytes[i] = (unsigned char)random_bits();
  }
  return bytes;
}

static inline unsigned char *copy_of(const void *bytes, size_t count) {
  return memcpy(guarded(count), bytes, count);
}

// For `prepare`. Pages that were never written would all be the same page of zeros.
static inline void touch_pages(unsigned char *start, size_t count, size_t stride) {
  enum { PAGE = 4096 };
  const size_t step = stride == 0 ? count : (PAGE / stride) + (stride > PAGE);
  for (size_t i = 0; i < count; i += step) {
    start[i * stride] = 1;
  }
  start[(count - 1) * stride] = 1;
}

#endif  // TENSORS_BYTES_H
