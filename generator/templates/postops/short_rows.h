// Runs a chain on rows of few channels as on fewer and longer ones, by repeating its operands.

#ifndef RVVK_SHORT_ROWS_H
#define RVVK_SHORT_ROWS_H

#include "rvvk_postops.h"

// Applies a chain to rows that are dense and not empty.
typedef void rvvk_chain_rows(size_t rows, size_t channels, const void *x, void *y,
                             const rvvk_postops *post);

enum { RVVK_LONGEST_SHORT_ROW = 127 };

// With fewer rows, joining them costs more than it saves.
static inline bool rvvk_are_short_rows(size_t rows, size_t channels) {
  return rows >= 8 && channels <= RVVK_LONGEST_SHORT_ROW;
}

// `size` is that of an element.
RVVK_MAYBE_UNUSED RVVK_NOINLINE static void rvvk_join_short_rows(rvvk_chain_rows *apply,
                                                                 size_t size, size_t rows,
                                                                 size_t channels, const char *x,
                                                                 char *y,
                                                                 const rvvk_postops *post) {
  _Alignas(float) char repeated[1536];
  const size_t operands = rvvk_count_operands(post, RVVK_PER_CHANNEL);
  size_t group = 1;
  while (operands > 0 && 3 * group <= rows && group * channels <= RVVK_LONGEST_SHORT_ROW &&
         2 * group * channels * size * operands <= sizeof repeated) {
    group *= 2;
  }
  if (group == 1 || rvvk_count_operands(post, RVVK_PER_ROW) > 0) {
    apply(rows, channels, x, y, post);
    return;
  }

  rvvk_postop steps[RVVK_MAX_POSTOPS];
  const rvvk_postops joined = {post->count, steps};
  const size_t row_bytes = channels * size;
  char *place = repeated;
  for (size_t i = 0; i < post->count; i++) {
    steps[i] = post->steps[i];
    if (rvvk_has_operand(&steps[i], RVVK_PER_CHANNEL)) {
      steps[i].operand = memcpy(place, steps[i].operand, row_bytes);
      for (size_t bytes = row_bytes; bytes < group * row_bytes; bytes *= 2) {
        memcpy(place + bytes, place, bytes);
      }
      place += group * row_bytes;
    }
  }
  const size_t whole = (rows - 1) / group, done = whole * group * channels;
  apply(whole, group * channels, x, y, &joined);

  // The last joined row may be shorter.
  for (size_t i = 0; i < post->count; i++) {
    if (rvvk_has_operand(&steps[i], RVVK_PER_ELEMENT)) {
      steps[i].operand = (const char *)steps[i].operand + done * size;
    }
    if (steps[i].op == RVVK_OP_SELECT) {
      steps[i].condition += done;
    }
  }
  apply(1, rows * channels - done, x + done * size, y + done * size, &joined);
}

#endif  // RVVK_SHORT_ROWS_H
