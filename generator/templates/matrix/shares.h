// How the outputs of a call are divided among its parts. None of this may depend on VLEN or on the
// variant, since the parts may run on different cores.

#ifndef RVVK_SHARES_H
#define RVVK_SHARES_H

#include "rvvk_extents.h"

// The outputs: `items` matrices of m by n. Parts get whole pieces of them.
typedef struct {
  size_t items, m, n;
  size_t piece_rows, piece_columns;
} rvvk_pieces;

typedef struct {
  size_t item;
  rvvk_range rows, columns;
} rvvk_rectangle;

// Some columns of some pieces, which are numbered down one item after another.
typedef struct {
  rvvk_range pieces, columns;
} rvvk_outputs_of_part;

static inline size_t rvvk_length(rvvk_range range) { return range.end - range.begin; }

// NOLINTNEXTLINE(clang-analyzer-core.DivideZero): it cannot tell that a quotient is positive
static inline size_t rvvk_divide_up(size_t count, size_t each) { return (count + each - 1) / each; }

// What this part gets, and then one rectangle of that after another, until it returns false.
RVVK_HIDDEN rvvk_outputs_of_part rvvk_share_outputs(const rvvk_pieces *split,
                                                    const rvvk_work *work);
RVVK_HIDDEN bool rvvk_take_rectangle(const rvvk_pieces *split, rvvk_outputs_of_part *own,
                                     rvvk_rectangle *rectangle);

#endif  // RVVK_SHARES_H
