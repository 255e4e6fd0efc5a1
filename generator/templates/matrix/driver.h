// The driver of every matrix product and convolution.
//
// A kernel says how its outputs may be divided among parts, and makes a plan for each rectangle of
// them that its part gets. The plan holds the loops over blocks of M, N and K, and the stages that
// each block goes through. No plan changes a bit of the result.

#ifndef RVVK_DRIVER_H
#define RVVK_DRIVER_H

#include "rvvk_shares.h"
#include "rvvk_tiles.h"

enum {
  RVVK_DEPTH_MULTIPLE = 16,  // of any unrolling
  RVVK_MOST_LOOPS = 5,
  RVVK_HALF_OF_L1 = 16 * 1024,
};

// Packed weights whose header has been read.
typedef struct {
  const char *packed;
  const rvvk_packing *packing;
  size_t n, k;
  size_t panel;         // 0 if they were not packed as this kind and size
  size_t column_bytes;  // in the panels
} rvvk_weights;

typedef enum { RVVK_M, RVVK_N, RVVK_K } rvvk_dimension;

// Cuts one dimension of the enclosing block into blocks of at most `size`.
typedef struct {
  rvvk_dimension over;
  size_t size;
} rvvk_loop;

typedef struct rvvk_plan rvvk_plan;
typedef void rvvk_stage(rvvk_plan *plan, rvvk_block *block);

// A kernel that needs more keeps this as the first member of a struct of its own.
struct rvvk_plan {
  const rvvk_format *format;
  const rvvk_tiling *tiling;
  const rvvk_work *work;
  rvvk_pieces split;
  rvvk_rectangle rectangle;
  rvvk_weights weights;

  // Outermost first, from rvvk_add_loop. A block of the last over N ends early where its panel
  // does, and one of the last over K where prepare_a's steps do.
  rvvk_loop loops[RVVK_MOST_LOOPS];
  size_t loop_count;
  size_t outside_k;   // the loops before the first over K
  bool joins_panels;  // from rvvk_join_panels

  // Points the block at its rows of A from its step on. Returns the step up to which they serve,
  // and is not called again while they do. Within them, `a_steps` of K take `a_bytes`.
  size_t (*prepare_a)(rvvk_plan *plan, rvvk_block *block);
  size_t a_steps, a_bytes;
  const void *parameters;  // of row 0
  rvvk_stage *prepare_b;   // unless NULL, points the block at a widened copy of its weights
  rvvk_stage *multiply;    // unless NULL, takes the place of rvvk_run_tiles
  rvvk_stage *epilogue;    // unless NULL, the tiles write dense values, and this stores them
  // Whether it takes all the strips of the last loop over N at once. No loop over M may follow
  // that.
  bool gathers_values;

  // Row 0 and column 0 of the item: where it goes, and how post-ops' operands number it.
  char *c;
  size_t c_stride, index, index_stride, channel;
  const rvvk_postops *post;
  rvvk_finisher *finish;
  rvvk_tail tail;  // for the tiles to apply

  // Where the values, the prepared B and the prepared A start in scratch. Any sums that wait lie
  // before the values.
  size_t values_at, b_at, a_at, scratch_size;
  bool aligns_scratch;  // to RVVK_PACKED_ALIGNMENT, for which `scratch_size` has room
  char *scratch;
};

// Fills in the plan for its rectangle.
typedef void rvvk_planner(rvvk_plan *plan);

// Computes this part's outputs. The plan has all that comes before `rectangle`.
RVVK_HIDDEN void rvvk_drive(rvvk_plan *plan, rvvk_planner *planner);

// The epilogue for outputs whose rows are contiguous: it runs the post-ops.
RVVK_HIDDEN void rvvk_finish_rows(rvvk_plan *plan, rvvk_block *block);

// Adds a loop inside the plan's others, unless one block would hold all of M or K. Every plan needs
// one over N, for its strips.
RVVK_INLINE void rvvk_add_loop(rvvk_plan *plan, rvvk_dimension over, size_t size) {
  if (over == RVVK_N ||
      size < (over == RVVK_K ? plan->weights.k : rvvk_length(plan->rectangle.rows))) {
    plan->outside_k += over != RVVK_K && plan->outside_k == plan->loop_count;
    plan->loops[plan->loop_count++] = (rvvk_loop){over, size};
  }
}

// The bytes for the sums that wait for the next block of K, in the plan's order of loops.
RVVK_INLINE size_t rvvk_waiting_bytes(const rvvk_plan *plan) {
  if (plan->outside_k == plan->loop_count) {
    return 0;
  }
  size_t rows = rvvk_length(plan->rectangle.rows);
  size_t columns = rvvk_length(plan->rectangle.columns);
  for (const rvvk_loop *loop = plan->loops; loop < plan->loops + plan->outside_k; loop++) {
    rows = loop->over == RVVK_M ? RVVK_MIN(rows, loop->size) : rows;
    columns = loop->over == RVVK_N ? RVVK_MIN(columns, loop->size) : columns;
  }
  return rvvk_array_size(rows * columns, RVVK_SUM_SIZE);
}

RVVK_INLINE rvvk_weights rvvk_open_weights(const void *packed, const rvvk_packing *packing,
                                           size_t n, size_t k) {
  return (rvvk_weights){.packed = packed,
                        .packing = packing,
                        .n = n,
                        .k = k,
                        .panel = rvvk_panel_width(packed, packing, n, k),
                        .column_bytes = rvvk_column_bytes(packing, k)};
}

// Tiles of floats cost as much as the rows that they have, and others are often four rows tall.
// Pieces are half a panel wide, so a single row divides too.
RVVK_INLINE rvvk_pieces rvvk_pieces_of(const rvvk_format *format, size_t items, size_t m, size_t n,
                                       size_t panel) {
  const bool is_float = format->weights->lane_bytes > 1;
  return (rvvk_pieces){items, m, n, is_float ? 1 : 4, panel % 32 == 0 ? panel / 2 : panel};
}

static inline size_t rvvk_widest_strip(const rvvk_tiling *tiling, size_t panel) {
  return RVVK_MIN(panel * (panel <= tiling->lanes ? tiling->vectors : 1), RVVK_WIDEST_STRIP);
}

// Where K is one block, a strip of several whole panels takes fewer turns of the driver. Their
// weights stay in L1, unless the rows are one tile, which never comes back to them. Returns its
// width.
static inline size_t rvvk_join_panels(rvvk_plan *plan, size_t strip) {
  const bool reuses = rvvk_length(plan->rectangle.rows) > plan->tiling->rows;
  plan->joins_panels = plan->weights.panel == plan->tiling->lanes;
  while (plan->joins_panels && strip < rvvk_length(plan->rectangle.columns) &&
         2 * strip <= RVVK_WIDEST_STRIP &&
         (!reuses || 2 * strip * plan->weights.column_bytes <= RVVK_HALF_OF_L1)) {
    strip *= 2;
  }
  return strip;
}

// The steps of K for which a strip's weights, of `strip_bytes` a step, stay in L1 while one tile's
// activations after another pass through it.
static inline size_t rvvk_block_depth(const rvvk_tiling *tiling, size_t strip_bytes,
                                      size_t activation_size) {
  const size_t steps = tiling->block_bytes / (strip_bytes + tiling->rows * activation_size);
  return RVVK_MAX(steps - steps % RVVK_DEPTH_MULTIPLE, RVVK_DEPTH_MULTIPLE);
}

// The bytes that a step of K takes in so many columns, on average.
static inline size_t rvvk_step_bytes(const rvvk_packing *packing, size_t columns) {
  return columns * packing->block_bytes / packing->block_steps;
}

// The rows of as many whole tiles as `block_rows` and `room` allow, but at least one.
static inline size_t rvvk_block_height(const rvvk_tiling *tiling, size_t room) {
  return RVVK_MAX(RVVK_MIN(tiling->block_rows, room) / tiling->rows, 1) * tiling->rows;
}

// Runs the tiles over some of a block's rows: across the strip, and then down to the next rows.
RVVK_HIDDEN void rvvk_run_tiles(const rvvk_tiling *tiling, rvvk_block *block, size_t row,
                                size_t end);

#endif  // RVVK_DRIVER_H
