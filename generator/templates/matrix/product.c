// The checks of any matrix product, and the plan of those whose tiles read A in its own type.
//
// A block of rows, or a copy of it, stays in L2 while the weights pass by, a strip at a time. A
// block of K of that strip stays in L1 while the tiles go down the rows. Until the last block of K,
// sums are kept in scratch, so the output is written once.

#include "rvvk_copies.h"
#include "rvvk_product.h"
#include "rvvk_scratch.h"

// A single row reuses no widened weight, so it keeps few.
enum { RVVK_WIDENED_FOR_ONE_ROW = 1024 };

RVVK_INLINE bool product_open_item(rvvk_product_plan *x, size_t item) {
  const rvvk_product *p = x->product;
  const rvvk_packing *packing = p->format->weights;
  const size_t before = item ? item * rvvk_packed_size(packing, p->n, p->k) : 0;
  x->plan.weights = rvvk_open_weights((const char *)p->packed + before, packing, p->n, p->k);
  x->a = p->a;
  x->a_panel = 1;
  if (p->a_packing != NULL) {
    x->a += item * rvvk_packed_size(p->a_packing, p->m, p->k);
    x->a_panel = rvvk_panel_width(x->a, p->a_packing, p->m, p->k);
    x->a += rvvk_panels_offset(p->a_packing, p->m);
  }
  return x->plan.weights.panel != 0 && x->a_panel != 0;
}

bool rvvk_open_item(rvvk_product_plan *x, size_t item) { return product_open_item(x, item); }

// Whether a later matrix of the batch has a row that meets one of the first matrix.
static bool product_items_overlap(const rvvk_product *p) {
  const size_t span = (p->m - 1) * p->c_stride + p->n;
  for (size_t item = 1; item < p->batch && item * p->c_batch_stride < span; item++) {
    const size_t past_a_row = p->m == 1 ? 0 : item * p->c_batch_stride % p->c_stride;
    if (past_a_row < p->n || p->c_stride - past_a_row < p->n) {
      return true;
    }
  }
  return false;
}

RVVK_INLINE rvvk_status product_check(const rvvk_product *p) {
  const size_t longest = RVVK_MAX(RVVK_MAX(p->n, p->k), RVVK_MAX(p->a_stride, p->c_stride));
  if (rvvk_too_many(p->m, longest) || rvvk_too_many(p->batch, p->m * longest + p->n * p->k) ||
      rvvk_too_many(p->batch, p->c_batch_stride) || p->k > p->format->largest_k) {
    return RVVK_TOO_LARGE;
  }
  const rvvk_status status = rvvk_check_packing(p->format->weights, p->n, p->k);
  if (status != RVVK_OK) {
    return status;
  }
  const bool lacks_a = p->a == NULL && (p->k > 0 || p->a_packing != NULL);
  const bool lacks_parameters = p->format->has_parameters && p->parameters == NULL;
  const bool overlaps =
      (p->m > 1 && p->c_stride < p->n) || (p->batch > 1 && product_items_overlap(p));
  return lacks_a || lacks_parameters || overlaps || p->c == NULL || p->packed == NULL
             ? RVVK_INVALID_ARGUMENT
             : RVVK_OK;
}

RVVK_INLINE rvvk_status product_begin(rvvk_product_plan *x, const rvvk_product *p) {
  x->product = p;
  x->plan.format = p->format;
  x->plan.work = p->work;
  x->plan.split.items = 0;
  if (rvvk_bad_work(p->work)) {
    return RVVK_INVALID_ARGUMENT;
  }
  if (p->batch == 0 || p->m == 0 || p->n == 0) {
    return RVVK_OK;
  }
  const rvvk_status status = product_check(p);
  if (status != RVVK_OK) {
    return status;
  }
  for (size_t item = 1; item < p->batch; item++) {
    if (!rvvk_open_item(x, item)) {
      return RVVK_BAD_WEIGHTS;
    }
  }
  if (!product_open_item(x, 0)) {
    return RVVK_BAD_WEIGHTS;
  }
  x->plan.split = rvvk_pieces_of(p->format, p->batch, p->m, p->n, x->plan.weights.panel);
  return RVVK_OK;
}

rvvk_status rvvk_begin_product(rvvk_product_plan *x, const rvvk_product *product) {
  return product_begin(x, product);
}

// Copies nothing. A without elements may be NULL, yet the tiles form addresses from it.
static size_t product_point_at_a(rvvk_plan *plan, rvvk_block *block) {
  const rvvk_product_plan *x = (const rvvk_product_plan *)plan;
  const rvvk_product *p = x->product;
  const size_t size = p->format->activation_size;
  block->a = p->k > 0 ? x->a + (block->row * p->a_stride + block->step) * size : plan->c;
  block->a_stride = p->k > 0 ? p->a_stride : 0;
  block->a_gap = block->a_stride * size;
  return p->k;
}

static size_t product_copy_a(rvvk_plan *plan, rvvk_block *block) {
  const rvvk_product_plan *x = (const rvvk_product_plan *)plan;
  const size_t size = plan->format->activation_size;
  const size_t steps = RVVK_MIN(x->a_depth, product_point_at_a(plan, block) - block->step);
  const rvvk_copy copy =
      rvvk_begin_copy(plan->tiling, plan->scratch + plan->a_at, block->rows, steps * size);
  for (size_t row = 0; row < block->rows; row++) {
    rvvk_copy_row(plan->tiling, &copy, row, (const char *)block->a + row * block->a_gap);
  }
  block->a = copy.start;
  block->a_stride = copy.stride / size;
  block->a_gap = copy.gap;
  block->in_passes = plan->tiling->pass_bytes > 0;
  return block->step + steps;
}

// The tiles of packed A go down one panel of its rows at a time.
static void product_multiply_panels(rvvk_plan *plan, rvvk_block *block) {
  const rvvk_product_plan *x = (const rvvk_product_plan *)plan;
  const rvvk_product *p = x->product;
  for (size_t done = 0, run; done < block->rows; done += run) {
    const size_t offset = (block->row + done) % x->a_panel, start = block->row + done - offset;
    block->a_stride = RVVK_MIN(x->a_panel, p->m - start);
    run = RVVK_MIN(block->a_stride - offset, block->rows - done);
    block->a =
        x->a + (start * p->k + block->step * block->a_stride + offset - done) * plan->a_bytes;
    rvvk_run_tiles(plan->tiling, block, done, done + run);
  }
}

static void product_widen(rvvk_plan *plan, rvvk_block *block) {
  char *widened = plan->scratch + plan->b_at;
  plan->tiling->widen(block, widened);
  block->w = widened;
  block->lane = 0;
  block->w_stride = block->width;
  block->w_gap = block->vl;
  block->lane_bytes = plan->format->widened_size;
}

// The steps in a block of K, for strips of at most `widest` columns.
RVVK_INLINE size_t product_depth(const rvvk_product *p, const rvvk_tiling *tiling, size_t widest) {
  const rvvk_format *format = p->format;
  if (tiling->widen != NULL) {
    const size_t room = (p->m == 1 ? RVVK_WIDENED_FOR_ONE_ROW : RVVK_BLOCK_ELEMENTS) / widest;
    const size_t depth =
        rvvk_block_depth(tiling, widest * format->widened_size, format->activation_size);
    return rvvk_whole_blocks(format->weights, RVVK_MIN(depth, room));
  }
  if (p->m <= tiling->rows) {
    return p->k;  // A single tile reuses no weight.
  }
  const size_t depth =
      rvvk_block_depth(tiling, rvvk_step_bytes(format->weights, widest), format->activation_size);
  return rvvk_whole_blocks(format->weights, depth);
}

RVVK_INLINE size_t product_widened_bytes(const rvvk_product_plan *x, size_t kc, size_t width) {
  const rvvk_product *p = x->product;
  return x->plan.prepare_b != NULL
             ? rvvk_array_size(RVVK_MIN(kc, p->k) * width, p->format->widened_size)
             : 0;
}

// Lowers `mc` and sets the plan's `a_depth`, so that the copy fits in `room`. Whole rows are copied
// once for all columns. Longer ones are copied again for each block of them.
static size_t product_fit_copy(rvvk_product_plan *x, size_t mc, size_t room) {
  enum { ENOUGH_ROWS = 48 };  // to share the cost of bringing in the weights
  const rvvk_product *p = x->product;
  const size_t size = p->format->activation_size, rows = x->plan.tiling->rows;
  const size_t tiles = room / rvvk_copy_size(rows, p->k * size);
  if (tiles * rows >= RVVK_MIN(mc, ENOUGH_ROWS)) {
    return RVVK_MIN(tiles * rows, mc);
  }
  mc = RVVK_MIN(mc, rvvk_round_up(room < RVVK_MOST_COPIED_BYTES ? 1 : ENOUGH_ROWS, rows));
  const size_t steps = (room / mc - 2 * rvvk_staggered(0)) / size;
  x->a_depth =
      RVVK_MIN(rvvk_whole_blocks(p->format->weights, steps - steps % RVVK_DEPTH_MULTIPLE), p->k);
  return mc;
}

// In a block of sums or of values. With a short K, post-ops are much of the work, and their values
// had better stay in L1.
static size_t product_most_outputs(const rvvk_product *p, bool has_room) {
  enum { ON_STACK = 2048, SHORT_K = 256 };
  if (!has_room) {
    return ON_STACK;
  }
  return p->k <= SHORT_K ? RVVK_BLOCK_ELEMENTS : RVVK_MOST_OUTPUTS;
}

// Only for a product that copies A or has an epilogue. Both want blocks of several strips.
RVVK_NOINLINE static void product_plan_wide_blocks(rvvk_product_plan *x, bool copies) {
  enum { COPIED_ON_STACK = 12 * 1024 };
  rvvk_plan *plan = &x->plan;
  const rvvk_product *p = x->product;
  const rvvk_tiling *tiling = plan->tiling;
  const size_t rows = rvvk_length(plan->rectangle.rows);
  const size_t columns = rvvk_length(plan->rectangle.columns);
  const bool has_room =
      rvvk_has_scratch(plan->work, rvvk_product_scratch_size(p->format, p->m, p->n, p->k));
  const size_t strip = RVVK_MIN(rvvk_widest_strip(tiling, plan->weights.panel), columns);
  size_t mc = RVVK_MIN(rows, rvvk_block_height(tiling, RVVK_BLOCK_ELEMENTS / strip));
  x->a_depth = p->k;
  if (copies) {
    plan->prepare_a = product_copy_a;
    mc = product_fit_copy(x, mc, has_room ? RVVK_MOST_COPIED_BYTES : COPIED_ON_STACK);
  }
  size_t nc = columns;
  if (plan->epilogue != NULL || x->a_depth < p->k) {
    const size_t outputs = product_most_outputs(p, has_room);
    const size_t widest = RVVK_MIN(RVVK_WIDEST_STRIP, outputs / RVVK_MIN(mc, tiling->rows));
    nc = RVVK_MIN(columns, RVVK_MAX(widest - widest % strip, strip));
    mc = RVVK_MIN(mc, rvvk_block_height(tiling, outputs / nc));
  }
  // A copy in passes is one stream, which L2 can feed.
  const size_t kc = copies && tiling->pass_bytes > 0 ? p->k : product_depth(p, tiling, strip);
  rvvk_add_loop(plan, RVVK_M, mc);
  rvvk_add_loop(plan, RVVK_N, nc);
  rvvk_add_loop(plan, RVVK_K, x->a_depth);
  rvvk_add_loop(plan, RVVK_N, strip);
  rvvk_add_loop(plan, RVVK_K, kc);

  plan->gathers_values = plan->epilogue != NULL;
  plan->values_at = rvvk_waiting_bytes(plan);
  plan->b_at =
      plan->values_at + rvvk_array_size(plan->gathers_values ? mc * nc : 0, p->format->output_size);
  plan->a_at = plan->b_at + product_widened_bytes(x, kc, strip);
  plan->scratch_size =
      plan->a_at + (copies ? rvvk_copy_size(mc, x->a_depth * p->format->activation_size) : 0);
}

static void product_plan(rvvk_plan *plan) {
  rvvk_product_plan *x = (rvvk_product_plan *)plan;
  const rvvk_product *p = x->product;
  const rvvk_tiling *tiling = plan->tiling;
  rvvk_plan_operands(x);
  plan->prepare_a = product_point_at_a;
  plan->a_steps = 1;
  plan->a_bytes = p->format->activation_size;
  plan->prepare_b = tiling->widen != NULL && p->k > 0 ? product_widen : NULL;
  plan->multiply = p->a_packing != NULL && p->k > 0 ? product_multiply_panels : NULL;
  plan->aligns_scratch = false;

  const size_t columns = rvvk_length(plan->rectangle.columns);
  const size_t rows = rvvk_length(plan->rectangle.rows);
  const bool copies =
      p->k > 0 && rvvk_should_copy(tiling, rows, p->a_stride * plan->a_bytes, columns);
  if (copies || plan->epilogue != NULL) {
    product_plan_wide_blocks(x, copies);
    return;
  }
  size_t nc = rvvk_widest_strip(tiling, plan->weights.panel);
  size_t mc = p->m <= tiling->rows ? p->m : rvvk_block_height(tiling, RVVK_BLOCK_ELEMENTS / nc);
  const size_t kc = product_depth(p, tiling, nc);
  if (plan->prepare_b != NULL) {
    // A second, short block of rows would have every weight widened again.
    mc = rows < 2 * mc && rows * nc <= RVVK_BLOCK_ELEMENTS ? rows : mc;
  } else if (kc >= p->k) {
    nc = rvvk_join_panels(plan, nc);
    mc *= 2 * mc * p->k * plan->a_bytes <= RVVK_HALF_OF_L1 ? 2 : 1;
  }
  rvvk_add_loop(plan, RVVK_M, mc);
  rvvk_add_loop(plan, RVVK_N, nc);
  rvvk_add_loop(plan, RVVK_K, kc);
  plan->b_at = rvvk_waiting_bytes(plan);
  plan->scratch_size = plan->b_at + product_widened_bytes(x, kc, RVVK_MIN(nc, columns));
}

rvvk_status rvvk_run_product(const rvvk_product *product, const rvvk_tiling *tiling) {
  rvvk_product_plan x;
  const rvvk_status status = product_begin(&x, product);
  if (status == RVVK_OK) {
    x.plan.tiling = tiling;
    rvvk_drive(&x.plan, product_plan);
  }
  return status;
}
