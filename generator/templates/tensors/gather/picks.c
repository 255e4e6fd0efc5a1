#include "rvvk_extents.h"
#include "rvvk_picks.h"

// With few indices and many rows, each index is a strided copy down a block of rows.
enum { RVVK_FEW_PICKS = 8, RVVK_MANY_PICKED_ROWS = 64, RVVK_PICKED_BLOCK = 256 };

static void picks_copy_down(const rvvk_picks *picks) {
  const size_t x_row = picks->length * picks->bytes;
  rvvk_copying down = {
      1, 2, {0, picks->bytes}, {(ptrdiff_t)x_row, 1}, {(ptrdiff_t)picks->y_row, 1}};
  for (size_t row = 0; row < picks->rows; row += RVVK_PICKED_BLOCK) {
    down.sizes[0] = RVVK_MIN(picks->rows - row, RVVK_PICKED_BLOCK);
    for (size_t i = 0; i < picks->count; i++) {
      const size_t place = RVVK_PICKED(picks->indices[i], picks->length);
      (void)rvvk_strided_copy(&down, picks->x + (row * x_row) + (place * picks->bytes),
                              picks->y + (row * picks->y_row) + (i * picks->bytes), NULL);
    }
  }
}

// Takes `count` indices from `first` on, in `rows` rows from `row` on.
static void picks_take(const rvvk_pickers *pickers, const rvvk_picks *whole, size_t row,
                       size_t rows, size_t first, size_t count) {
  const size_t bytes = whole->bytes;
  const rvvk_picks picks = {rows,
                            whole->length,
                            count,
                            bytes,
                            whole->x + (row * whole->length * bytes),
                            whole->indices + first,
                            whole->y + (row * whole->y_row) + (first * bytes),
                            whole->y_row};
  if (count < RVVK_FEW_PICKS && rows >= RVVK_MANY_PICKED_ROWS) {
    picks_copy_down(&picks);
  } else if (bytes <= 8 && ((bytes | (uintptr_t)picks.x | (uintptr_t)picks.y) & (bytes - 1)) == 0) {
    pickers->elements[bytes == 8 ? 3 : bytes >> 1](&picks);
  } else {
    pickers->slices(&picks);
  }
}

// A part's slices may start and end within rows.
static void picks_take_share(const rvvk_pickers *pickers, const rvvk_picks *whole,
                             const rvvk_work *work) {
  const size_t count = whole->count;
  const rvvk_range own = rvvk_share(work, whole->rows * count);
  for (size_t at = own.begin; at < own.end;) {
    const size_t first = at % count, taken = RVVK_MIN(count - first, own.end - at);
    const size_t rows = taken == count ? (own.end - at) / count : 1;
    picks_take(pickers, whole, at / count, rows, first, taken);
    at += rows * taken;
  }
}

rvvk_status rvvk_gather_by_picks(const rvvk_pickers *pickers, rvvk_picks *whole,
                                 const rvvk_work *work) {
  if (rvvk_bad_work(work)) {
    return RVVK_INVALID_ARGUMENT;
  }
  if (whole->rows == 0 || whole->count == 0 || whole->bytes == 0) {
    return RVVK_OK;
  }
  const size_t longer = RVVK_MAX(whole->length, whole->count);
  if (rvvk_too_many(longer, whole->bytes) || rvvk_too_many(longer * whole->bytes, whole->rows)) {
    return RVVK_TOO_LARGE;
  }
  if (whole->x == NULL || whole->indices == NULL || whole->y == NULL ||
      pickers->farthest(whole->count, whole->indices, whole->length) >=
          2 * (uint64_t)whole->length) {
    return RVVK_INVALID_ARGUMENT;
  }
  whole->y_row = whole->count * whole->bytes;
  picks_take_share(pickers, whole, work);
  return RVVK_OK;
}
