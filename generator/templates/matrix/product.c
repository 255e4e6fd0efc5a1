// The checks of any matrix product, and the plan of those whose tiles read A as the caller has it.
//
// A block of rows stays in L2 while the weights pass by, a strip at a time. A block of K of that
// strip stays in L1 while the tiles go down the rows. Until the last block of K, sums are kept in
// scratch, so the output is written once.

#include "rvvk_product.h"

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
  // A piece is one panel wide, so a single row divides too.
  x->plan.split = (rvvk_split){p->batch, p->m, p->n, RVVK_ROWS_SHARED, x->plan.weights.panel};
  return RVVK_OK;
}

rvvk_status rvvk_begin_product(rvvk_product_plan *x, const rvvk_product *product) {
  return product_begin(x, product);
}

// Copies nothing. A without elements may be NULL, yet the tiles form addresses from it.
static size_t product_point_at_a(rvvk_plan *plan, rvvk_block *block) {
  const rvvk_product_plan *x = (const rvvk_product_plan *)plan;
  const rvvk_product *p = x->product;
  block->a = p->k > 0 ? x->a + (block->row * p->a_stride + block->step) * plan->a_bytes : plan->c;
  block->a_stride = p->k > 0 ? p->a_stride : 0;
  return p->k;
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
  if (p->m == 1) {
    return p->k;  // A single row reuses no weight.
  }
  const size_t depth =
      rvvk_block_depth(tiling, rvvk_step_bytes(format->weights, widest), format->activation_size);
  return rvvk_whole_blocks(format->weights, depth);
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
  plan->is_padded = false;

  const size_t nc = rvvk_widest_strip(tiling, plan->weights.panel);
  const size_t mc =
      p->m <= tiling->rows ? p->m : rvvk_block_height(tiling, RVVK_BLOCK_ELEMENTS / nc);
  const size_t kc = product_depth(p, tiling, nc);
  rvvk_add_loop(plan, RVVK_M, mc);
  rvvk_add_loop(plan, RVVK_N, nc);
  rvvk_add_loop(plan, RVVK_K, kc);

  const size_t width = RVVK_MIN(nc, rvvk_length(plan->rectangle.columns));
  plan->b_at = plan->values_at = rvvk_waiting_bytes(plan);
  if (plan->epilogue != NULL) {
    const size_t height = RVVK_MIN(mc, rvvk_length(plan->rectangle.rows));
    plan->b_at += rvvk_array_size(height * width, p->format->output_size);
  }
  plan->scratch_size = plan->b_at;
  if (plan->prepare_b != NULL) {
    plan->scratch_size += rvvk_array_size(RVVK_MIN(kc, p->k) * width, p->format->widened_size);
  }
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
