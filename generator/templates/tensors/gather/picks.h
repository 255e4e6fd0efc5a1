// Checks a gather, and divides it into blocks of whole rows or of one row.

#ifndef RVVK_PICKS_H
#define RVVK_PICKS_H

#include "rvvk_internal.h"

// The same `count` slices of `bytes`, from each of `rows` rows of `length` slices.
typedef struct {
  size_t rows, length, count, bytes;
  const uint8_t *x;
  const int64_t *indices;
  uint8_t *y;
  size_t y_row;  // in bytes
} rvvk_picks;

typedef struct {
  // The largest of index + length, as unsigned numbers.
  uint64_t (*farthest)(size_t count, const int64_t *indices, size_t length);
  void (*slices)(const rvvk_picks *picks);
  void (*elements[4])(const rvvk_picks *picks);  // aligned, of 1, 2, 4 and 8 bytes
} rvvk_pickers;

// A macro, because GCC inlines nothing across target attributes.
#define RVVK_PICKED(index, length) ((size_t)(index) + ((index) < 0 ? (length) : 0))

RVVK_HIDDEN rvvk_status rvvk_gather_by_picks(const rvvk_pickers *pickers, rvvk_picks *whole,
                                             const rvvk_work *work);

#endif  // RVVK_PICKS_H
