// What run-time chains of both element types share.

#ifndef RVVK_POSTOPS_H
#define RVVK_POSTOPS_H

#include "rvvk_extents.h"

typedef enum { RVVK_ALONG_COLUMNS, RVVK_ALONG_ROWS, RVVK_ONE_CHANNEL } rvvk_channels;

// Where a block lies in the whole output, for operands.
typedef struct {
  size_t index;         // of its first value
  size_t index_stride;  // from row to row; along columns, that is the output's channels
  size_t channel;       // of its first value
  rvvk_channels channels;
} rvvk_place;

static inline bool rvvk_has_postops(const rvvk_postops *post) { return post && post->count > 0; }

// Unless it does, a chain can run in place on outputs that are already stored.
static inline bool rvvk_reads_output(const rvvk_postops *post) {
  for (size_t i = 0; post && i < post->count; i++) {
    if (post->steps[i].op == RVVK_OP_SUM) {
      return true;
    }
  }
  return false;
}

static inline bool rvvk_takes_operand(rvvk_op op) {
  return op >= RVVK_OP_ADD && op <= RVVK_OP_SELECT;
}

static inline bool rvvk_has_operand(const rvvk_postop *step, rvvk_broadcast broadcast) {
  return rvvk_takes_operand(step->op) && step->broadcast == broadcast;
}

static inline size_t rvvk_count_operands(const rvvk_postops *post, rvvk_broadcast broadcast) {
  size_t count = 0;
  for (size_t i = 0; post && i < post->count; i++) {
    count += rvvk_has_operand(&post->steps[i], broadcast);
  }
  return count;
}

static inline bool rvvk_is_sound(const rvvk_postop *step) {
  if (rvvk_takes_operand(step->op)) {
    return step->operand && (unsigned)step->broadcast <= RVVK_PER_ROW &&
           (step->op != RVVK_OP_SELECT || step->condition);
  }
  return step->op != RVVK_OP_CLIP || step->alpha <= step->beta;
}

// `allowed` is a table by op, of that length.
static inline bool rvvk_can_run(const rvvk_postops *post, const bool *allowed, size_t length) {
  if (!rvvk_has_postops(post)) {
    return true;
  }
  if (!post->steps || post->count > RVVK_MAX_POSTOPS) {
    return false;
  }
  for (size_t i = 0; i < post->count; i++) {
    const rvvk_postop *step = &post->steps[i];
    if ((size_t)step->op >= length || !allowed[step->op] || !rvvk_is_sound(step)) {
      return false;
    }
  }
  return true;
}

// For an output, not empty, of `rows` that lie `stride` apart. `lacks_tensor` is whether any is
// null.
static inline rvvk_status rvvk_check_rows(size_t rows, size_t columns, size_t stride,
                                          bool lacks_tensor) {
  if (rvvk_too_many(rows, RVVK_MAX(columns, stride))) {
    return RVVK_TOO_LARGE;
  }
  return lacks_tensor || (rows > 1 && stride < columns) ? RVVK_INVALID_ARGUMENT : RVVK_OK;
}

#endif  // RVVK_POSTOPS_H
