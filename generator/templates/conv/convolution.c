// Convolution as a matrix product: a row for each output pixel, a column for each channel, and an
// item for each group of each image.
//
// Each block of the rows of A, the patches, serves several strips of weights, whose sums wait for
// the next block of K.

#include "rvvk_conv_outputs.h"
#include "rvvk_conv_plan.h"
#include "rvvk_copies.h"
#include "rvvk_scratch.h"

// Points the table at a copy of each run.
static void conv_copy_runs(const rvvk_conv_plan *p, rvvk_block *block, const void **starts) {
  const rvvk_tiling *tiling = p->plan.tiling;
  const size_t bytes = block->depth * p->plan.format->activation_size;
  char *room = p->plan.scratch + p->room.patches_at;
  for (size_t run = 0; run < block->runs; run++, room += rvvk_copy_size(block->rows, bytes)) {
    const rvvk_copy copy = rvvk_begin_copy(tiling, room, block->rows, bytes);
    for (size_t row = 0; row < block->rows; row++, starts++) {
      *starts = rvvk_copy_row(tiling, &copy, row, *starts);
    }
  }
  block->in_passes = tiling->pass_bytes > 0;
}

static size_t conv_prepare_a(rvvk_plan *plan, rvvk_block *block) {
  rvvk_conv_plan *p = (rvvk_conv_plan *)plan;
  const rvvk_range pixels = {block->row, block->row + block->rows}, served = p->band.serves;
  if (p->band.outputs > 0 && (pixels.begin < served.begin || pixels.end > served.end)) {
    p->patches.in = rvvk_fill_band(&p->band, p->patches.call,
                                   (rvvk_range){pixels.begin, plan->rectangle.rows.end},
                                   plan->scratch + p->room.band_at);
  }
  char *room = plan->scratch + p->room.starts_at;
  void *table = room + -(uintptr_t)room % sizeof(void *);
  const void **starts = (const void **)table;
  rvvk_find_patches(&p->patches, pixels, block, starts, plan->scratch + p->room.patches_at);
  if (p->copies) {
    conv_copy_runs(p, block, starts);
  }
  return block->step + block->runs * block->depth;
}

// The epilogue for channels first.
static void conv_store_channels(rvvk_plan *plan, rvvk_block *block) {
  const rvvk_conv_plan *p = (const rvvk_conv_plan *)plan;
  const rvvk_conv_outputs outputs = {block->c,    p->image,       block->row,
                                     block->rows, block->channel, block->width};
  rvvk_store_channels(p->patches.call, &outputs, plan->tiling->applies);
}

// Fills in where the outputs of the rectangle's item go, and the epilogue.
static void conv_plan_outputs(rvvk_conv_plan *p) {
  rvvk_plan *plan = &p->plan;
  const rvvk_conv_call *call = p->patches.call;
  const rvvk_convolution *conv = call->conv;
  plan->channel = p->group * p->n;
  plan->index = p->image * plan->split.m * conv->out_channels + plan->channel;
  plan->c = (char *)call->y + plan->index * call->format->output_size;
  plan->c_stride = plan->index_stride = conv->out_channels;
  plan->epilogue = conv_store_channels;
  if (conv->layout == RVVK_NHWC) {
    plan->gathers_values = !rvvk_find_tail(plan->tiling->applies, call->post, &plan->tail);
    plan->epilogue = plan->gathers_values ? rvvk_finish_rows : NULL;
  }
}

// The most steps in a block whose runs are copied.
static size_t conv_copied_depth(const rvvk_conv_plan *p, size_t mc) {
  const size_t room = p->room.band_at - p->room.patches_at, size = p->plan.format->activation_size;
  const size_t run = RVVK_MIN(p->patches.run, p->patches.depth);
  return RVVK_MIN(p->patches.depth, RVVK_MAX(room / rvvk_copy_size(mc, run * size), 1) * run);
}

static void conv_plan_group(rvvk_conv_plan *p, size_t mc, size_t widest) {
  rvvk_plan *plan = &p->plan;
  rvvk_patches *patches = &p->patches;
  const rvvk_convolution *conv = patches->call->conv;
  const size_t size = plan->format->activation_size;
  if (conv->layout != RVVK_NHWC && conv->width.kernel >= conv->width.stride) {
    rvvk_use_band(p, patches->inputs, 1, mc);
  }
  const size_t depth =
      rvvk_block_depth(plan->tiling, rvvk_step_bytes(plan->format->weights, widest), size);
  // One more block costs more than a few steps too many.
  rvvk_plan_patches(patches, RVVK_MIN(depth + depth / 4, p->room.steps));
  const size_t stride = conv->width.stride * patches->in.pixel_stride * size;
  // Under a window of several taps, all but the first find their rows in cache. In a band they are
  // spread over it already.
  const bool is_one_tap = patches->k == patches->inputs;
  const size_t rows = is_one_tap ? rvvk_length(plan->rectangle.rows) : mc;
  p->copies = patches->taps == 1 && patches->run * size >= RVVK_CACHE_LINE &&
              (is_one_tap || p->band.outputs == 0) &&
              rvvk_should_copy(plan->tiling, rows, stride, rvvk_length(plan->rectangle.columns));
  if (p->copies) {
    rvvk_plan_patches(patches, conv_copied_depth(p, mc));
  }
}

static void conv_plan_blocks(rvvk_plan *plan) {
  rvvk_conv_plan *p = (rvvk_conv_plan *)plan;
  const rvvk_conv_call *call = p->patches.call;
  const size_t items = rvvk_divide_up(call->conv->groups, p->merged);
  p->image = plan->rectangle.item / items;
  p->group = plan->rectangle.item % items * p->merged;
  plan->weights = rvvk_open_weights((const char *)call->packed + p->group * p->group_bytes,
                                    call->format->weights, p->n, p->patches.k);
  p->patches.in = rvvk_view_of(call, p->image, p->group * p->patches.inputs);
  p->band.outputs = 0;
  conv_plan_outputs(p);

  const size_t rows = rvvk_length(plan->rectangle.rows);
  const size_t mc = rows <= RVVK_MIN(p->room.rows, plan->tiling->block_rows)
                        ? rows
                        : RVVK_MIN(rvvk_block_height(plan->tiling, p->room.rows), rows);
  size_t widest = RVVK_MIN(rvvk_widest_strip(plan->tiling, plan->weights.panel), p->room.columns);
  if (p->merged > 1) {
    rvvk_plan_merged_groups(p, mc);
    widest = plan->weights.panel;
  } else {
    conv_plan_group(p, mc, widest);
    if (p->patches.depth >= p->patches.k && plan->epilogue == NULL) {
      widest = rvvk_join_panels(plan, widest);
    }
  }
  if (rvvk_length(plan->rectangle.columns) > p->room.columns) {
    rvvk_add_loop(plan, RVVK_N, p->room.columns);
  }
  rvvk_add_loop(plan, RVVK_M, mc);
  rvvk_add_loop(plan, RVVK_K, p->patches.depth);
  rvvk_add_loop(plan, RVVK_N, widest);
  plan->values_at = p->room.values_at;
  plan->scratch_size = p->room.end;
}

// Returns the narrowest panel of any group, or 0 unless all were packed for this convolution.
static size_t conv_narrowest_panel(const rvvk_conv_plan *p) {
  const rvvk_conv_call *call = p->patches.call;
  size_t narrowest = p->n;
  for (size_t group = 0; group < call->conv->groups; group++) {
    const char *own = (const char *)call->packed + group * p->group_bytes;
    const size_t panel = rvvk_panel_width(own, call->format->weights, p->n, p->patches.k);
    narrowest = rvvk_is_other_filter(own, call->conv) ? 0 : RVVK_MIN(narrowest, panel);
  }
  return narrowest;
}

bool rvvk_split_convolution(rvvk_conv_plan *p, const rvvk_conv_call *call,
                            const rvvk_tiling *tiling) {
  const rvvk_convolution *conv = call->conv;
  *p = (rvvk_conv_plan){
      .plan = {.format = call->format, .tiling = tiling, .work = call->work},
      .patches = {.call = call,
                  .k = rvvk_patch_size(conv),
                  .inputs = conv->in_channels / conv->groups},
      .room = rvvk_lay_out_convolution(call->format, conv, false),
      .merged = 1,
      .n = conv->out_channels / conv->groups,
      .group_bytes = rvvk_group_bytes(call->format->weights, conv),
  };
  const size_t panel = conv_narrowest_panel(p);
  if (panel == 0) {
    return false;
  }
  if (!rvvk_has_scratch(call->work, p->room.end)) {
    p->room = rvvk_lay_out_convolution(call->format, conv, true);
  }
  const size_t pixels = conv->height.output * conv->width.output;
  p->plan.split = rvvk_pieces_of(call->format, conv->batch * conv->groups, pixels, p->n, panel);
  if (conv->groups > 1 && panel == p->n) {
    rvvk_merge_groups(p);
  }
  return true;
}

rvvk_status rvvk_run_convolution(const rvvk_conv_call *given, const rvvk_tiling *tiling) {
  const rvvk_status status =
      rvvk_check_call(given->conv, given->x, given->packed, given->y, given->work);
  if (status != RVVK_OK || rvvk_output_size(given->conv) == 0) {
    return status;
  }
  rvvk_convolution conv = *given->conv;
  rvvk_conv_call call = *given;
  call.conv = &conv;
  const size_t pixels = conv.height.output * conv.width.output;
  // One long row has fewer edges.
  if (rvvk_is_pointwise(&conv.height) && rvvk_is_pointwise(&conv.width) && pixels <= INT32_MAX) {
    conv.width.input = conv.width.output = pixels;
    conv.height.input = conv.height.output = 1;
  }
  rvvk_conv_plan p;
  if (!rvvk_split_convolution(&p, &call, tiling)) {
    return RVVK_BAD_WEIGHTS;
  }
  static const float zeros[RVVK_LONGEST_RUN] = {0};
  const rvvk_packing *packing = call.format->weights;
  p.patches.padding = zeros;
  char levels[RVVK_LONGEST_RUN];
  if (call.pad == NULL) {
    const char *last_section =
        (const char *)call.packed + rvvk_section_offset(packing, p.n, packing->sections - 1);
    p.patches.padding = memset(levels, *last_section, sizeof levels);
  }
  p.plan.prepare_a = conv_prepare_a;
  p.plan.post = call.post;
  p.plan.finish = call.finish;
  rvvk_drive(&p.plan, conv_plan_blocks);
  return RVVK_OK;
}
