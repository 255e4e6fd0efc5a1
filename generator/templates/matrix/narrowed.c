// The plan of the matrix products whose tiles read a narrowed copy of A.
//
// A block of rows is narrowed once, and stays in L2 while the weights pass by, a strip at a time. A
// block of K of that strip, widened if the variant says so, stays in L1 while the tiles go down the
// rows. Where too few whole rows fit, each block of K is narrowed again for each strip.

#include "rvvk_narrowed.h"
#include "rvvk_scratch.h"
#include "rvvk_shared_rows.h"

enum {
  RVVK_MOST_WIDENED_BYTES = 24 * 1024,
  // With fewer rows than this to a block, widening each weight costs more than narrowing again.
  RVVK_ENOUGH_ROWS = 16,
};

static inline const rvvk_narrowed_tiling *narrowed_tiling(const rvvk_plan *plan) {
  return (const rvvk_narrowed_tiling *)plan->tiling;
}

static inline size_t narrowed_blocks(const rvvk_narrowed_tiling *tiling, size_t steps) {
  return (steps + tiling->block_steps - 1) / tiling->block_steps;
}

static size_t narrowed_prepare_a(rvvk_plan *plan, rvvk_block *block) {
  const rvvk_product_plan *x = (const rvvk_product_plan *)plan;
  const rvvk_product *p = x->product;
  const rvvk_narrowed_tiling *tiling = narrowed_tiling(plan);
  const char *shared = rvvk_shared_rows(p->work);
  if (shared != NULL) {
    block->a_stride = narrowed_blocks(tiling, p->k);
    block->a = shared + (block->row * block->a_stride + block->step / tiling->block_steps) *
                            tiling->block_bytes;
    return p->k;
  }
  const size_t steps = RVVK_MIN(x->a_depth, p->k - block->step);
  char *narrowed = plan->scratch + plan->a_at;
  block->a = narrowed;
  block->a_stride = narrowed_blocks(tiling, x->a_depth);
  if (steps > 0) {
    const char *a = x->a + (block->row * p->a_stride + block->step) * p->format->activation_size;
    tiling->narrow(a, p->a_stride, block->rows, steps, narrowed, block->a_stride);
  }
  return block->step + steps;
}

static void narrowed_prepare_b(rvvk_plan *plan, rvvk_block *block) {
  char *widened = plan->scratch + plan->b_at;
  plan->tiling->widen(block, widened);
  block->w = widened;
  block->w_stride = block->w_gap = plan->tiling->lanes;
  block->lane_bytes = block->depth / RVVK_WIDENED_STEPS * narrowed_tiling(plan)->widened_bytes;
}

// The steps in a block of K. The widened weights may take `room`.
static size_t narrowed_depth(const rvvk_product *p, const rvvk_narrowed_tiling *tiling,
                             size_t width, size_t room) {
  const bool widens = tiling->tiles.widen != NULL;
  if (p->m == 1 && !widens) {
    return p->k;  // A single row reuses no weight.
  }
  const size_t weights =
      width *
      (widens ? tiling->widened_bytes : rvvk_column_bytes(p->format->weights, tiling->block_steps));
  const size_t in_l1 =
      tiling->tiles.block_bytes / (weights + tiling->tiles.rows * tiling->block_bytes);
  const size_t most = RVVK_MAX(widens ? RVVK_MIN(in_l1, room / weights) : in_l1, 1);
  // As even as they can be.
  const size_t all = RVVK_MAX(narrowed_blocks(tiling, p->k), 1), count = (all + most - 1) / most;
  return (all + count - 1) / count * tiling->block_steps;
}

// Chooses the cache blocks that fit in `room`. The sums and the outputs that await post-ops get up
// to half, and the widened weights up to half of the rest.
static void narrowed_choose_blocks(rvvk_product_plan *x, size_t room) {
  rvvk_plan *plan = &x->plan;
  const rvvk_product *p = x->product;
  const rvvk_narrowed_tiling *tiling = narrowed_tiling(plan);
  const size_t nc =
      RVVK_MIN(RVVK_MIN(tiling->widest, plan->weights.panel), rvvk_length(plan->rectangle.columns));
  const size_t most_rows =
      RVVK_MIN(room / 2 / (nc * (RVVK_SUM_SIZE + p->format->output_size)), RVVK_MOST_NARROWED_ROWS);
  size_t mc =
      RVVK_MIN(rvvk_block_height(&tiling->tiles, most_rows), rvvk_length(plan->rectangle.rows));
  plan->values_at = rvvk_packed_round(mc * nc * RVVK_SUM_SIZE);
  const size_t values = plan->epilogue != NULL ? mc * nc * p->format->output_size : 0;
  plan->b_at = plan->values_at + rvvk_packed_round(values);

  const size_t columns =
      tiling->tiles.widen != NULL ? rvvk_round_up(nc, tiling->widened_columns) : nc;
  size_t kc = narrowed_depth(p, tiling, columns,
                             RVVK_MIN((room - plan->b_at) / 2, RVVK_MOST_WIDENED_BYTES));
  const size_t widened = kc / RVVK_WIDENED_STEPS * columns * tiling->widened_bytes;
  plan->a_at = plan->b_at + rvvk_packed_round(widened);

  const size_t blocks = (room - plan->a_at) / tiling->block_bytes;
  const size_t whole_rows = blocks / RVVK_MAX(narrowed_blocks(tiling, p->k), 1);
  x->a_depth = p->k;
  if (whole_rows < mc && whole_rows >= (widened > 0 ? RVVK_ENOUGH_ROWS : tiling->tiles.rows)) {
    mc = whole_rows - whole_rows % tiling->tiles.rows;
  } else if (whole_rows < mc) {
    x->a_depth = kc = RVVK_MIN(kc, blocks / mc * tiling->block_steps);
  }
  plan->scratch_size = plan->a_at + mc * narrowed_blocks(tiling, x->a_depth) * tiling->block_bytes;
  rvvk_add_loop(plan, RVVK_M, mc);
  rvvk_add_loop(plan, RVVK_N, nc);
  rvvk_add_loop(plan, RVVK_K, kc);
}

static void narrowed_plan(rvvk_plan *plan) {
  rvvk_product_plan *x = (rvvk_product_plan *)plan;
  const rvvk_narrowed_tiling *tiling = narrowed_tiling(plan);
  rvvk_plan_operands(x);
  plan->prepare_a = narrowed_prepare_a;
  plan->a_steps = tiling->block_steps;
  plan->a_bytes = tiling->block_bytes;
  plan->prepare_b = tiling->tiles.widen != NULL ? narrowed_prepare_b : NULL;
  plan->multiply = NULL;
  plan->aligns_scratch = true;
  const size_t room = rvvk_has_scratch(plan->work, tiling->scratch_size) ? tiling->scratch_size
                                                                         : tiling->stack_size;
  narrowed_choose_blocks(x, room - RVVK_PACKED_ALIGNMENT);
  plan->scratch_size += RVVK_PACKED_ALIGNMENT;
}

rvvk_status rvvk_run_narrowed_product(const rvvk_product *product,
                                      const rvvk_narrowed_tiling *tiling) {
  rvvk_product_plan x;
  const rvvk_status status = rvvk_begin_product(&x, product);
  if (status == RVVK_OK) {
    const size_t blocks = narrowed_blocks(tiling, product->k);
    const rvvk_narrowing narrowing = {tiling->narrow, blocks, 1, blocks * tiling->block_bytes};
    rvvk_share_rows(product, &narrowing);
    x.plan.tiling = &tiling->tiles;
    rvvk_drive(&x.plan, narrowed_plan);
  }
  return status;
}
