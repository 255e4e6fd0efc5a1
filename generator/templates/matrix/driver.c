#include "rvvk_driver.h"
#include "rvvk_scratch.h"

// Where a walk over a plan's loops stands.
typedef struct {
  rvvk_range at[RVVK_K + 1];  // the current block, by dimension
  // The outputs whose sums wait together: those under the outermost loop over K.
  rvvk_range waiting_rows;
  size_t waiting_column;
  rvvk_range gathered;  // the columns that the last loop over N cuts into strips
  // What the block was last pointed at, and may serve again.
  size_t strip_column;
  const char *strip;
  size_t a_row;
  rvvk_range a_steps;
  const char *a;
} driver_walk;

// A tile goes down its residual, which no prefetcher foresees. These loads have it arrive while the
// tile multiplies.
static void driver_warm_residual(const rvvk_block *block, size_t row) {
  const size_t size = block->output_size, bytes = block->width * size;
  for (; row < block->end; row++) {
    const volatile char *residual = (const volatile char *)block->tail.residual +
                                    (block->index + row * block->index_stride) * size;
    for (size_t at = 0; at < bytes; at += RVVK_CACHE_LINE) {
      (void)residual[at];
    }
  }
}

void rvvk_run_tiles(const rvvk_tiling *tiling, rvvk_block *block, size_t row, size_t end) {
  const size_t rows = tiling->rows, fewest = rows - tiling->spare_rows;
  const size_t width = block->width, vl = block->vl, gap = block->w_gap * block->lane_bytes;
  const size_t tile_width = tiling->vectors * vl, tile_gap = tiling->vectors * gap;
  rvvk_tile *const whole =
      tiling->half != NULL && 2 * vl <= tiling->lanes ? tiling->half : tiling->whole;
  const bool warms = block->tail.residual != NULL && block->last;
  // With a short K the loop below is a good part of the time, so the plainest case has its own.
  if (!warms && (tiling->vectors == 1 || width == tile_width)) {
    const char *const first = block->w;
    for (; row + rows <= end; row += rows) {
      block->end = row + rows;
      whole(block, row, 0, first);
      const char *w = first;
      for (size_t column = tile_width; column < width; column += tile_width) {
        whole(block, row, column, w += tile_gap);
      }
    }
  }
  for (; row < end; row += rows) {
    const size_t past = block->end = RVVK_MIN(row + rows, end);
    if (RVVK_UNLIKELY(warms)) {
      driver_warm_residual(block, row);
    }
    const char *w = block->w;
    size_t column = 0;
    for (; past - row >= fewest && column + tile_width <= width; column += tile_width) {
      whole(block, row, column, w);
      w += tile_gap;
    }
    for (; column < width; column += vl, w += gap) {
      for (size_t first = row; first < past; first += tiling->edge_rows) {
        tiling->edge(block, first, column, w);
      }
    }
  }
}

// Points the block at the widest strip from the first of `columns` that has evenly spaced vectors:
// some of one panel, or several narrow panels. Returns its weights at step 0.
RVVK_INLINE const char *driver_find_strip(const rvvk_plan *plan, rvvk_block *block,
                                          rvvk_range columns, size_t lane) {
  const rvvk_weights *weights = &plan->weights;
  const rvvk_packing *packing = weights->packing;
  const size_t start = columns.begin - lane;
  const size_t stride = RVVK_MIN(weights->panel, weights->n - start);
  const size_t room = RVVK_MIN(rvvk_length(columns), RVVK_WIDEST_STRIP);
  const size_t left = RVVK_MIN(stride - lane, room);
  block->vl = RVVK_MIN(left, plan->tiling->lanes);
  block->vectors = left == block->vl ? 1 : left / block->vl;
  block->w_gap = block->vl;
  if ((plan->tiling->vectors > 1 || plan->joins_panels) && block->vl == weights->panel &&
      plan->tiling->vectors * block->vl <= room) {
    block->vectors = room / block->vl;
    block->w_gap = weights->panel * weights->column_bytes / packing->lane_bytes;
  }
  block->width = block->vectors * block->vl;
  block->lane = lane;
  block->lane_bytes = packing->lane_bytes;
  block->w_stride = stride;
  block->channel = plan->channel + columns.begin;
  for (size_t i = 0; i < RVVK_MAX_SECTIONS && i < packing->sections; i++) {
    block->sections[i] = weights->packed + rvvk_section_offset(packing, weights->n, i) +
                         columns.begin * packing->section_bytes;
  }
  return weights->packed + rvvk_panels_offset(packing, weights->n) + start * weights->column_bytes +
         lane * packing->lane_bytes;
}

// Points the block at its weights, and ends it where its strip ends.
RVVK_INLINE void driver_find_b(const rvvk_plan *plan, driver_walk *walk, rvvk_block *block) {
  rvvk_range *columns = &walk->at[RVVK_N];
  if (columns->begin != walk->strip_column) {
    // Divisions are slow, and most strips start a panel.
    const size_t panel = plan->weights.panel;
    const bool starts_panel =
        columns->begin == 0 || (columns->begin == walk->strip_column + panel && block->lane == 0);
    walk->strip =
        driver_find_strip(plan, block, *columns, starts_panel ? 0 : columns->begin % panel);
    walk->strip_column = columns->begin;
  }
  columns->end = columns->begin + block->width;
  block->w = walk->strip;
  if (block->step > 0) {
    block->w =
        walk->strip + block->w_stride * rvvk_column_bytes(plan->weights.packing, block->step);
  }
}

// Points the block at its activations, and ends it where those that are prepared end.
RVVK_INLINE void driver_find_a(rvvk_plan *plan, driver_walk *walk, rvvk_block *block) {
  rvvk_range *steps = &walk->at[RVVK_K];
  if (block->row != walk->a_row || block->step < walk->a_steps.begin ||
      block->step >= walk->a_steps.end) {
    walk->a_row = block->row;
    walk->a_steps = (rvvk_range){block->step, plan->prepare_a(plan, block)};
    walk->a = block->a;
    block->parameters = plan->parameters == NULL ? NULL
                                                 : (const char *)plan->parameters +
                                                       block->row * plan->format->parameter_stride;
  }
  block->a = walk->a;
  if (block->step > walk->a_steps.begin) {
    block->a = walk->a + (block->step - walk->a_steps.begin) / plan->a_steps * plan->a_bytes;
  }
  steps->end = RVVK_MIN(steps->end, walk->a_steps.end);
  block->depth = block->runs == 1 ? rvvk_length(*steps) : block->depth;
  block->first = steps->begin == 0;
  block->last = steps->end == plan->weights.k;
}

// Points the block at its outputs. With loops inside that over K, the sums of several blocks wait
// together, a strip after another.
RVVK_INLINE void driver_find_c(const rvvk_plan *plan, const driver_walk *walk, rvvk_block *block) {
  const size_t column = walk->at[RVVK_N].begin;
  if (plan->outside_k + 1 < plan->loop_count) {
    const size_t before = (column - walk->waiting_column) * rvvk_length(walk->waiting_rows);
    const size_t above = (block->row - walk->waiting_rows.begin) * block->width;
    block->sums = plan->scratch + (before + above) * RVVK_SUM_SIZE;
  }
  block->index = plan->index + block->row * plan->index_stride + column;
  if (plan->epilogue == NULL) {
    block->c = plan->c + (block->row * plan->c_stride + column) * plan->format->output_size;
    block->c_stride = plan->c_stride;
  } else if (plan->gathers_values) {
    const size_t before = column - walk->gathered.begin;
    block->c = plan->scratch + plan->values_at + before * plan->format->output_size;
    block->c_stride = rvvk_length(walk->gathered);
  } else {
    block->c = plan->scratch + plan->values_at;
    block->c_stride = block->width;
  }
}

// Gives the epilogue a strip, or all the strips that are gathered once the last is done.
RVVK_INLINE void driver_finish_block(rvvk_plan *plan, const driver_walk *walk, rvvk_block *block,
                                     rvvk_block *spare) {
  if (!plan->gathers_values) {
    plan->epilogue(plan, block);
  } else if (walk->at[RVVK_N].end == walk->gathered.end) {
    const size_t before = block->c_stride - block->width;
    *spare = *block;
    spare->width += before;
    spare->c = plan->scratch + plan->values_at;
    spare->index -= before;
    spare->channel -= before;
    plan->epilogue(plan, spare);
  }
}

RVVK_INLINE void driver_run_block(rvvk_plan *plan, driver_walk *walk, rvvk_block *block) {
  block->row = walk->at[RVVK_M].begin;
  block->rows = block->end = rvvk_length(walk->at[RVVK_M]);
  block->step = walk->at[RVVK_K].begin;
  driver_find_a(plan, walk, block);
  driver_find_b(plan, walk, block);
  driver_find_c(plan, walk, block);

  // The next block may need what this one was pointed at.
  rvvk_block changed, *ready = block;
  if (plan->prepare_b != NULL) {
    changed = *block;
    ready = &changed;
    plan->prepare_b(plan, ready);
  }
  if (plan->multiply != NULL) {
    plan->multiply(plan, ready);
  } else {
    rvvk_run_tiles(plan->tiling, ready, 0, ready->rows);
  }
  if (block->last && plan->epilogue != NULL) {
    driver_finish_block(plan, walk, block, &changed);
  }
}

// Walks the plan's loops over its rectangle, like an odometer.
static void driver_walk_loops(void *context, char *scratch) {
  rvvk_plan *plan = context;
  plan->scratch =
      plan->aligns_scratch ? scratch + -(uintptr_t)scratch % RVVK_PACKED_ALIGNMENT : scratch;
  driver_walk walk = {
      .at = {plan->rectangle.rows, plan->rectangle.columns, {0, plan->weights.k}},
      .strip_column = SIZE_MAX,
  };
  rvvk_block block;
  block.runs = 1;
  block.a_offset = 0;
  block.in_passes = false;
  block.lanes = plan->tiling->lanes;
  block.output_size = plan->format->output_size;
  block.lane = 1;  // of no strip yet
  block.sums = plan->scratch;
  block.tail = plan->tail;
  block.index_stride = plan->index_stride;

  rvvk_range whole[RVVK_MOST_LOOPS];  // what each loop cuts up
  const rvvk_loop *const loops = plan->loops;
  const size_t count = plan->loop_count;
  for (size_t level = 0;;) {
    for (; level < count; level++) {
      if (level == plan->outside_k) {
        walk.waiting_rows = walk.at[RVVK_M];
        walk.waiting_column = walk.at[RVVK_N].begin;
      }
      rvvk_range *at = &walk.at[loops[level].over];
      whole[level] = *at;
      walk.gathered = loops[level].over == RVVK_N ? *at : walk.gathered;
      at->end = RVVK_MIN(at->end, at->begin + loops[level].size);
    }
    driver_run_block(plan, &walk, &block);

    // Leaves the loops that are done, and moves the next one on.
    rvvk_range *at = &walk.at[loops[level - 1].over];
    while (at->end == whole[level - 1].end) {
      if (--level == 0) {
        return;
      }
      *at = whole[level];
      at = &walk.at[loops[level - 1].over];
    }
    *at = (rvvk_range){at->end, RVVK_MIN(whole[level - 1].end, at->end + loops[level - 1].size)};
  }
}

RVVK_INLINE void driver_run_rectangle(rvvk_plan *plan, rvvk_planner *planner) {
  plan->loop_count = plan->outside_k = 0;
  plan->joins_panels = plan->gathers_values = false;
  planner(plan);
  rvvk_run_with_scratch(driver_walk_loops, plan, plan->scratch_size, plan->work);
}

void rvvk_drive(rvvk_plan *plan, rvvk_planner *planner) {
  const rvvk_pieces *split = &plan->split;
  // Divisions are slow, and some calls are short.
  if (split->items == 1 && (plan->work == NULL || plan->work->parts <= 1)) {
    plan->rectangle = (rvvk_rectangle){0, {0, split->m}, {0, split->n}};
    driver_run_rectangle(plan, planner);
    return;
  }
  rvvk_outputs_of_part own = rvvk_share_outputs(split, plan->work);
  while (rvvk_take_rectangle(split, &own, &plan->rectangle)) {
    driver_run_rectangle(plan, planner);
  }
}

void rvvk_finish_rows(rvvk_plan *plan, rvvk_block *block) {
  const size_t first = block->row * plan->c_stride + block->channel - plan->channel;
  const rvvk_place place = {.index = block->index,
                            .index_stride = plan->index_stride,
                            .channel = block->channel,
                            .channels = RVVK_ALONG_COLUMNS};
  plan->finish(plan->post, block->c, block->rows, block->width,
               plan->c + first * plan->format->output_size, plan->c_stride, &place);
}
