// Rearranging an operand costs as much as multiplying it by some twenty rows or columns. So a tall
// block of A is rearranged once, and stays in L2 while the weights pass by, a strip at a time. A
// block of K of that strip is rearranged into L1, and stays there while the tiles go down the rows.
// Where too few whole rows fit, each block of K of A is rearranged again for each strip.

#include "rvvk_ime_blocks.h"
#include "rvvk_scratch.h"

enum {
  // With fewer rows than this to a block, the weights cost more than A does for each strip.
  RVVK_IME_ENOUGH_ROWS = 24,
  RVVK_IME_BYTES_OF_A_BLOCK_ROW = 4096,  // `block_rows` counts rows of 1,024 floats
};

static void ime_prepare_b(rvvk_plan *plan, rvvk_block *block) {
  char *widened = plan->scratch + plan->b_at;
  plan->tiling->widen(block, widened);
  block->w = widened;
}

// The size of the fewest and most even blocks of at most `most` that cover `all`.
static size_t ime_even_size(size_t all, size_t most) {
  return all <= most ? all : rvvk_divide_up(all, rvvk_divide_up(all, most));
}

// The same for rows, in whole tiles if there is room, and else in whole groups.
static size_t ime_even_rows(size_t rows, size_t most, size_t group, size_t tile) {
  if (rows <= most) {
    return rows;
  }
  const size_t even = ime_even_size(rows / group, most / group) * group;
  return rvvk_round_up(even, tile) <= most ? rvvk_round_up(even, tile) : even;
}

// The bytes of outputs that await the epilogue, for each row. The rows that only fill a group have
// none.
static size_t ime_values_of_row(const rvvk_plan *plan, size_t strip, size_t group) {
  const size_t rows = RVVK_MIN(rvvk_length(plan->rectangle.rows), group);
  const size_t columns = RVVK_MIN(rvvk_length(plan->rectangle.columns), strip);
  return rvvk_packed_round(rows * columns * plan->format->output_size) / group;
}

size_t rvvk_plan_ime_blocks(rvvk_plan *plan, size_t reserved) {
  const rvvk_ime_tiling *tiling = rvvk_ime_tiling_of(plan);
  const rvvk_tiling *tiles = plan->tiling;
  const bool has_scratch = rvvk_has_scratch(plan->work, tiling->scratch_size);
  size_t room =
      (has_scratch ? tiling->scratch_size : tiling->stack_size) - reserved - RVVK_IME_SLACK;

  const size_t slice = rvvk_ime_slice(plan->format);
  const size_t slices = RVVK_MAX(rvvk_divide_up(plan->weights.k, slice), 1);
  const size_t strip = tiles->lanes, group = tiling->group;
  const size_t weights = strip * tiling->column_bytes, sums = strip * RVVK_SUM_SIZE;
  const size_t values = plan->epilogue != NULL ? ime_values_of_row(plan, strip, group) : 0;
  const size_t whole_row = sums + values + slices * tiling->row_bytes;
  const size_t rows = rvvk_round_up(rvvk_length(plan->rectangle.rows), group);
  const size_t in_l2 = tiles->block_rows * RVVK_IME_BYTES_OF_A_BLOCK_ROW / whole_row;
  const size_t wanted =
      RVVK_MIN(RVVK_MIN(rows, RVVK_IME_MOST_ROWS), RVVK_MAX(in_l2, RVVK_IME_MOST_ROWS / 4));

  // The weights get what the rows leave, but at least a quarter.
  const size_t for_weights = room - RVVK_MIN(wanted * whole_row, room / 4 * 3);
  // Between two uses of a weight, parts of two tiles' activations pass through L1.
  const size_t in_l1 = tiles->block_bytes / (weights + 2 * tiles->rows * tiling->row_bytes);
  const size_t depth = ime_even_size(slices, RVVK_MAX(RVVK_MIN(in_l1, for_weights / weights), 1));
  room -= depth * weights;

  const size_t a_slices =
      RVVK_MIN(wanted, RVVK_IME_ENOUGH_ROWS) * whole_row <= room ? slices : depth;
  const size_t a_row = a_slices * tiling->row_bytes;
  const size_t mc =
      ime_even_rows(rows, RVVK_MIN(wanted, room / (sums + values + a_row)), group, tiles->rows);

  rvvk_add_loop(plan, RVVK_M, mc);
  rvvk_add_loop(plan, RVVK_N, strip);
  rvvk_add_loop(plan, RVVK_K, depth * slice);
  plan->a_steps = slice;
  plan->a_bytes = group * tiling->row_bytes;
  plan->prepare_b = ime_prepare_b;
  plan->multiply = NULL;
  plan->aligns_scratch = true;
  plan->values_at = mc * sums;
  plan->b_at = plan->values_at + mc * values;
  plan->a_at = plan->b_at + depth * weights;
  plan->scratch_size = plan->a_at + mc * a_row + RVVK_IME_SLACK + reserved;
  return a_slices * slice;
}
