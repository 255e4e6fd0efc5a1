// The post-ops that a kernel applies to its sums while they are still in registers.

#ifndef RVVK_TAIL_H
#define RVVK_TAIL_H

#include "rvvk_postops.h"

// What a variant has code for. Hardswish of halves may need floats, for which there is no room.
typedef enum {
  RVVK_APPLIES_NOTHING,
  RVVK_APPLIES_CLIP,       // a residual, and then a clip or a ReLU
  RVVK_APPLIES_HARDSWISH,  // or that in place of the clip
  RVVK_APPLIES_CHAIN,      // the one that it was fused with
} rvvk_applies;

// All zeros if there is nothing to apply.
typedef struct {
  const rvvk_postop *chain;  // only for a fused kernel
  const void *residual;      // to add first; it has a value for each output
  bool clips, gates;         // to [alpha, beta]; as hardswish does
  float alpha, beta;
} rvvk_tail;

// Returns whether `tail` is all of the post-ops. If not, it is none of them.
RVVK_INLINE bool rvvk_find_tail(rvvk_applies applies, const rvvk_postops *post, rvvk_tail *tail) {
  *tail = (rvvk_tail){0};
  if (!rvvk_has_postops(post)) {
    return true;
  }
  const rvvk_postop *step = post->steps, *const end = step + post->count;
  if (applies == RVVK_APPLIES_CHAIN) {
    tail->chain = step;
    return true;
  }
  rvvk_tail found = {0};
  if (step->op == RVVK_OP_ADD && step->broadcast == RVVK_PER_ELEMENT) {
    found.residual = step++->operand;
  }
  if (step != end) {
    const bool is_relu = step->op == RVVK_OP_RELU && step->alpha == 0;
    found.clips = is_relu || step->op == RVVK_OP_CLIP;
    found.alpha = step->alpha;
    found.beta = is_relu ? INFINITY : step->beta;
    // The clamp inside hardswish would drop a scalar that is NaN.
    found.gates = step->op == RVVK_OP_HARDSWISH && applies == RVVK_APPLIES_HARDSWISH &&
                  !isunordered(step->alpha, step->beta);
    step += found.clips || found.gates;
  }
  if (step != end || applies == RVVK_APPLIES_NOTHING) {
    return false;
  }
  *tail = found;
  return true;
}

#endif  // RVVK_TAIL_H
