#include "rvvk_shares.h"

// Beside its products, a part reads its columns of B and its rows of A. On common cores that costs
// about as much as so many more rows, and columns.
enum { RVVK_ROWS_FOR_B = 6, RVVK_COLUMNS_FOR_A = 12 };

// The parts form a grid. Returns the number across with which the slowest is estimated to end
// first.
static size_t shares_parts_across(const rvvk_pieces *split, size_t down, size_t across,
                                  size_t parts) {
  if (down == 1) {
    return parts;
  }
  size_t best = 1;
  double least = DBL_MAX;
  for (size_t wide = 1; wide <= RVVK_MIN(parts, across); wide++) {
    const size_t pieces = rvvk_divide_up(down, parts / wide);
    const size_t columns = rvvk_divide_up(across, wide) * split->piece_columns;
    const size_t rows = pieces * RVVK_MIN(split->piece_rows, split->m);
    const double cost = (double)(rows + RVVK_ROWS_FOR_B * rvvk_divide_up(rows, split->m)) *
                        (double)(RVVK_MIN(columns, split->n) + RVVK_COLUMNS_FOR_A);
    if (cost < least) {
      least = cost;
      best = wide;
    }
  }
  return best;
}

rvvk_outputs_of_part rvvk_share_outputs(const rvvk_pieces *split, const rvvk_work *work) {
  if (split->items == 0) {
    return (rvvk_outputs_of_part){{0, 0}, {0, 0}};
  }
  const size_t down = split->items * rvvk_divide_up(split->m, split->piece_rows);
  if (work == NULL || work->parts <= 1) {
    return (rvvk_outputs_of_part){{0, down}, {0, split->n}};
  }
  const size_t across = rvvk_divide_up(split->n, split->piece_columns);
  const size_t wide = shares_parts_across(split, down, across, work->parts);
  const rvvk_work in_row = {.part = work->part % wide, .parts = wide};
  const rvvk_work in_column = {.part = work->part / wide, .parts = work->parts / wide};
  const rvvk_range own = rvvk_share(&in_row, across);
  if (rvvk_bad_work(&in_column) || own.begin == own.end) {
    return (rvvk_outputs_of_part){{0, 0}, {0, 0}};
  }
  return (rvvk_outputs_of_part){
      rvvk_share(&in_column, down),
      {own.begin * split->piece_columns, RVVK_MIN(own.end * split->piece_columns, split->n)}};
}

bool rvvk_take_rectangle(const rvvk_pieces *split, rvvk_outputs_of_part *own,
                         rvvk_rectangle *rectangle) {
  if (own->pieces.begin == own->pieces.end) {
    return false;
  }
  const size_t down = rvvk_divide_up(split->m, split->piece_rows);
  const size_t top = own->pieces.begin % down;
  const size_t tall = RVVK_MIN(down - top, rvvk_length(own->pieces));
  *rectangle = (rvvk_rectangle){
      .item = own->pieces.begin / down,
      .rows = {top * split->piece_rows, RVVK_MIN((top + tall) * split->piece_rows, split->m)},
      .columns = own->columns,
  };
  own->pieces.begin += tall;
  return true;
}
