// Rows of floats with gaps between them.

#ifndef ATTENTION_ROWS_H
#define ATTENTION_ROWS_H

#include "mechanics.h"

struct rows {
  size_t count, n, stride, size;
  float *x;
};

// All is NaN, which spoils the result if a gap is read.
static inline struct rows new_rows(size_t count, size_t n) {
  const size_t stride = n + random_below(3);
  const size_t size = count ? ((count - 1) * stride) + n : 0;
  float *x = memset(guarded(size * sizeof(float)), 0xff, size * sizeof(float));
  return (struct rows){count, n, stride, size, x};
}

static inline float *row_of(const struct rows *rows, size_t row) {
  return rows->x + (row * rows->stride);
}

static inline struct rows random_rows(size_t count, size_t n, double largest) {
  const struct rows rows = new_rows(count, n);
  for (size_t row = 0; row < count; row++) {
    for (size_t i = 0; i < n; i++) {
      row_of(&rows, row)[i] = (float)(largest * random_between(-1, 1));
    }
  }
  return rows;
}

static inline bool same_bytes(const void *a, const void *b, size_t bytes) {
  return memcmp(a, b, bytes) == 0;
}

static inline bool is_untouched(const float *x, size_t count) {
  const uint32_t filler = UINT32_MAX;
  for (size_t i = 0; i < count; i++) {
    if (!same_bytes(x + i, &filler, sizeof filler)) {
      return false;
    }
  }
  return true;
}

static inline void check_gaps(const struct rows *rows) {
  for (size_t row = 0; row + 1 < rows->count; row++) {
    if (!is_untouched(row_of(rows, row) + rows->n, rows->stride - rows->n)) {
      fail("wrote between rows of %zu elements", rows->n);
    }
  }
}

static inline float *workload_floats(size_t count) {
  guard_starts(true);
  float *x = guarded(count * sizeof(float));
  fill_floats(x, count, sizeof(float), -1, 1);
  return x;
}

#endif  // ATTENTION_ROWS_H
