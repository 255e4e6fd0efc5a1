// Convolution as a matrix product: a row for each output pixel, a column for each channel, and an
// item for each group of each image.
//
// Each block of the rows of A, the patches, serves several strips of weights, whose sums wait for
// the next block of K.

#include "rvvk_conv_outputs.h"
#include "rvvk_conv_patches.h"

typedef struct {
  rvvk_plan plan;
  rvvk_patches patches;
  size_t image, group_bytes;
  size_t narrowed_at;  // in scratch
  const void *starts[RVVK_CONV_RUNS * RVVK_CONV_ROWS];
} conv_plan;

static size_t conv_prepare_a(rvvk_plan *plan, rvvk_block *block) {
  conv_plan *p = (conv_plan *)plan;
  char *patches = plan->scratch_size > 0 ? plan->scratch + plan->a_at : NULL;
  rvvk_find_patches(&p->patches, (rvvk_range){block->row, block->row + block->rows}, block,
                    p->starts, patches);
  if (RVVK_UNLIKELY(p->patches.call->narrow != NULL)) {
    p->patches.call->narrow(block, block->rows, plan->scratch + p->narrowed_at);
  }
  return block->step + block->runs * block->depth;
}

static void conv_widen(rvvk_plan *plan, rvvk_block *block) {
  char *widened = plan->scratch + plan->b_at;
  plan->tiling->widen(block, widened);
  block->w = widened;
}

// The epilogue for channels first.
static void conv_store_channels(rvvk_plan *plan, rvvk_block *block) {
  const conv_plan *p = (const conv_plan *)plan;
  const rvvk_conv_outputs outputs = {block->c,    p->image,       block->row,
                                     block->rows, block->channel, block->width};
  rvvk_store_channels(p->patches.call, &outputs, plan->tiling->applies);
}

// Fills in the operands of the rectangle's item, and the epilogue.
static void conv_plan_operands(conv_plan *p) {
  rvvk_plan *plan = &p->plan;
  const rvvk_conv_call *call = p->patches.call;
  const rvvk_convolution *conv = call->conv;
  const size_t n = plan->split.n, k = p->patches.k, group = plan->rectangle.item % conv->groups;
  const bool channels_last = conv->layout == RVVK_NHWC;
  p->image = plan->rectangle.item / conv->groups;
  plan->weights = rvvk_open_weights((const char *)call->packed + group * p->group_bytes,
                                    call->format->weights, n, k);

  const size_t plane = conv->height.input * conv->width.input;
  const size_t group_stride = conv->in_channels / conv->groups * (channels_last ? 1 : plane);
  const size_t input = p->image * conv->in_channels * plane + group * group_stride;
  p->patches.x =
      plane > 0 && k > 0 ? (const char *)call->x + input * call->format->activation_size : NULL;

  plan->channel = group * n;
  plan->index = p->image * plan->split.m * conv->out_channels + plan->channel;
  plan->c = (char *)call->y + plan->index * call->format->output_size;
  plan->c_stride = plan->index_stride = conv->out_channels;
  plan->epilogue = conv_store_channels;
  if (channels_last) {
    const bool in_registers = rvvk_find_tail(plan->tiling->applies, call->post, &plan->tail);
    plan->epilogue = in_registers ? NULL : rvvk_finish_rows;
  }
}

static void conv_plan_blocks(rvvk_plan *plan) {
  conv_plan *p = (conv_plan *)plan;
  const rvvk_format *format = plan->format;
  conv_plan_operands(p);
  const size_t widest =
      RVVK_MIN(rvvk_widest_strip(plan->tiling, plan->weights.panel), RVVK_CONV_COLUMNS);
  const size_t height =
      rvvk_block_height(plan->tiling, RVVK_MIN(RVVK_BLOCK_ELEMENTS / widest, RVVK_CONV_ROWS));
  const size_t depth = rvvk_block_depth(plan->tiling, rvvk_step_bytes(format->weights, widest),
                                        format->activation_size);
  const size_t mc = RVVK_MIN(height, rvvk_length(plan->rectangle.rows));
  const size_t nc = RVVK_MIN(widest, rvvk_length(plan->rectangle.columns));
  const size_t gathered = rvvk_plan_patches(&p->patches, depth);
  if (rvvk_length(plan->rectangle.columns) > RVVK_CONV_COLUMNS) {
    rvvk_add_loop(plan, RVVK_N, RVVK_CONV_COLUMNS);
  }
  rvvk_add_loop(plan, RVVK_M, mc);
  rvvk_add_loop(plan, RVVK_K,
                p->patches.run > 0 ? RVVK_MIN(p->patches.depth, RVVK_CONV_RUNS * p->patches.run)
                                   : p->patches.depth);
  rvvk_add_loop(plan, RVVK_N, nc);

  plan->values_at = rvvk_waiting_bytes(plan);
  // The values are those of a strip, and of one more channel for its post-ops.
  const size_t values = plan->epilogue != NULL ? mc * (nc + 1) : 0;
  plan->a_at = plan->values_at + rvvk_array_size(values, format->output_size);
  plan->scratch_size = plan->a_at + rvvk_array_size(mc * gathered, format->activation_size);
  if (RVVK_UNLIKELY(plan->is_padded)) {
    plan->b_at = rvvk_packed_round(plan->scratch_size);
    p->narrowed_at = plan->b_at + rvvk_narrowed_bytes(nc, p->patches.depth);
    plan->scratch_size =
        p->narrowed_at + rvvk_narrowed_bytes(mc, p->patches.depth) + RVVK_PACKED_ALIGNMENT;
  }
}

static bool conv_weights_fit(const rvvk_conv_call *call, size_t n, size_t k, size_t group_bytes) {
  for (size_t group = 0; group < call->conv->groups; group++) {
    const char *own = (const char *)call->packed + group * group_bytes;
    const size_t panel = rvvk_panel_width(own, call->format->weights, n, k);
    // No packer's panel does this.
    const bool splits_a_tile =
        call->narrow != NULL && panel < n && panel % RVVK_PADDED_COLUMNS != 0;
    if (panel == 0 || splits_a_tile || rvvk_is_other_filter(own, call->conv)) {
      return false;
    }
  }
  return true;
}

rvvk_status rvvk_run_convolution(const rvvk_conv_call *call, const rvvk_tiling *tiling) {
  const rvvk_convolution *conv = call->conv;
  const rvvk_status status = rvvk_bad_work(call->work)
                                 ? RVVK_INVALID_ARGUMENT
                                 : rvvk_check_call(conv, call->x, call->packed, call->y);
  if (status != RVVK_OK || rvvk_output_size(conv) == 0) {
    return status;
  }
  const rvvk_packing *packing = call->format->weights;
  const size_t n = conv->out_channels / conv->groups, k = rvvk_patch_size(conv);
  conv_plan p;
  p.group_bytes = rvvk_packed_size(packing, n, k);
  if (!conv_weights_fit(call, n, k, p.group_bytes)) {
    return RVVK_BAD_WEIGHTS;
  }

  static const float zeros[RVVK_LONGEST_RUN] = {0};
  char levels[RVVK_LONGEST_RUN];
  p.patches = (rvvk_patches){.call = call, .k = k, .padding = zeros};
  if (call->pad == NULL) {
    const char *last_section =
        (const char *)call->packed + rvvk_section_offset(packing, n, packing->sections - 1);
    p.patches.padding = memset(levels, *last_section, sizeof levels);
  }
  p.plan = (rvvk_plan){
      .format = call->format,
      .tiling = tiling,
      .work = call->work,
      .split = {conv->batch * conv->groups, conv->height.output * conv->width.output, n,
                RVVK_ROWS_SHARED, RVVK_CONV_COLUMNS},
      .prepare_a = conv_prepare_a,
      .prepare_b = call->narrow != NULL ? conv_widen : NULL,
      .post = call->post,
      .finish = call->finish,
      .is_padded = call->narrow != NULL,
  };
  rvvk_drive(&p.plan, conv_plan_blocks);
  return RVVK_OK;
}
