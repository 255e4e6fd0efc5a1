// Small groups, merged. By itself each would find its own patches, and go through the whole image
// for a part of each cache line.
//
// The groups of an item share one table of patches. Each is a strip, whose channels lie further
// into each pixel. Groups of one input would leave most lanes idle, so their tile has several in a
// vector, and loads a vector of inputs where others load one. Either way no input meets a weight of
// another group.

#include "rvvk_conv_plan.h"

static const char *groups_weights_of(const rvvk_conv_plan *p, size_t group) {
  return (const char *)p->patches.call->packed + (p->group + group) * p->group_bytes;
}

// Points the block at the inputs and the weights of its strip's group.
static void groups_point_at_one(rvvk_plan *plan, rvvk_block *block) {
  const rvvk_conv_plan *p = (const rvvk_conv_plan *)plan;
  const rvvk_packing *packing = plan->format->weights;
  const size_t group = (block->channel - plan->channel) / p->n;
  block->a_offset = group * p->patches.inputs;
  const char *own = groups_weights_of(p, group);
  for (size_t i = 0; i < packing->sections; i++) {
    block->sections[i] =
        own + rvvk_section_offset(packing, p->n, i) + block->lane * packing->section_bytes;
  }
  block->w = own + rvvk_panels_offset(packing, p->n) +
             (block->step * p->n + block->lane) * packing->lane_bytes;
}

// Points the block at the biases and weights of all the item's groups, which it first puts side by
// side.
static void groups_point_at_all(rvvk_plan *plan, rvvk_block *block) {
  rvvk_conv_plan *p = (rvvk_conv_plan *)plan;
  const rvvk_packing *packing = plan->format->weights;
  const size_t width = plan->weights.n, size = packing->lane_bytes;
  char *merged = plan->scratch + p->room.patches_at;
  for (size_t group = 0; !p->has_merged_weights && group * p->n < width; group++) {
    const char *own = groups_weights_of(p, group);
    char *to = merged + group * p->n * size;
    memcpy(to, own + rvvk_section_offset(packing, p->n, 0), p->n * size);
    p->patches.call->copy(&(rvvk_patch_copy){.to = to + width * size,
                                             .to_stride = width,
                                             .from = own + rvvk_panels_offset(packing, p->n),
                                             .pixels = p->patches.k,
                                             .pixel_stride = p->n,
                                             .channels = p->n,
                                             .channel_stride = 1});
  }
  p->has_merged_weights = true;
  block->a_offset = block->lane;
  block->sections[0] = merged + block->lane * size;
  block->w = merged + ((block->step + 1) * width + block->lane) * size;
}

// Whether the lanes' inputs must be brought side by side, each once for each of its outputs.
static bool groups_need_band(const rvvk_conv_plan *p) {
  return p->n > 1 || p->patches.call->conv->layout != RVVK_NHWC;
}

// The groups that may share vectors. Their band must fit on the stack too, since the split may not
// depend on the scratch.
static size_t groups_in_lanes(const rvvk_conv_plan *p) {
  enum { MOST_OUTPUTS = 8 };
  const rvvk_conv_call *call = p->patches.call;
  if (call->merged == NULL || p->patches.inputs != 1 || p->n > MOST_OUTPUTS ||
      p->patches.k > RVVK_MERGED_TAPS) {
    return 0;
  }
  size_t groups = RVVK_MERGED_CHANNELS / p->n;
  for (; groups > 0 && groups_need_band(p); groups /= 2) {
    rvvk_conv_band band = {.source = rvvk_view_of(call, 0, 0), .channels = groups, .repeats = p->n};
    if (rvvk_plan_band(&band, call, RVVK_CONV_ROWS / 2, RVVK_BAND_ON_STACK)) {
      break;
    }
  }
  return groups;
}

// Those that may share a table. Its padding must be as long as all their inputs.
static size_t groups_in_strips(const rvvk_conv_plan *p) {
  const rvvk_conv_call *call = p->patches.call;
  const size_t inputs = p->patches.inputs;
  const bool is_small = inputs > 0 && inputs * call->format->activation_size < RVVK_CACHE_LINE;
  return is_small && call->conv->layout == RVVK_NHWC && call->format->weights->block_steps == 1
             ? RVVK_MIN(RVVK_MERGED_CHANNELS / p->n, RVVK_LONGEST_RUN / inputs)
             : 0;
}

void rvvk_merge_groups(rvvk_conv_plan *p) {
  const rvvk_convolution *conv = p->patches.call->conv;
  const size_t in_lanes = groups_in_lanes(p);
  const size_t groups = RVVK_MIN(in_lanes > 1 ? in_lanes : groups_in_strips(p), conv->groups);
  if (groups > 1) {
    rvvk_plan *plan = &p->plan;
    p->merged = groups;
    plan->split.items = conv->batch * rvvk_divide_up(conv->groups, groups);
    plan->split.n = plan->split.piece_columns = groups * p->n;
    plan->tiling = in_lanes > 1 ? p->patches.call->merged : plan->tiling;
    plan->prepare_b = in_lanes > 1 ? groups_point_at_all : groups_point_at_one;
    p->room.rows = in_lanes > 1 && groups_need_band(p) ? RVVK_MIN(p->room.rows, RVVK_CONV_ROWS / 2)
                                                       : p->room.rows;
  }
}

void rvvk_plan_merged_groups(rvvk_conv_plan *p, size_t mc) {
  rvvk_plan *plan = &p->plan;
  const size_t groups = RVVK_MIN(p->merged, p->patches.call->conv->groups - p->group);
  plan->weights.n = plan->rectangle.columns.end = groups * p->n;
  if (plan->prepare_b == groups_point_at_all) {
    plan->weights.panel = plan->weights.n;
    p->has_merged_weights = false;
    if (groups_need_band(p)) {
      rvvk_use_band(p, groups, p->n, mc);
    }
  } else if (rvvk_crowds(p->patches.in.pixel_stride * plan->format->activation_size)) {
    rvvk_use_band(p, groups * p->patches.inputs, 1, mc);
  }
  // Each tap is a run.
  const size_t taps = p->patches.k / p->patches.inputs;
  p->patches.taps = 1;
  p->patches.run = p->patches.inputs;
  p->patches.depth = rvvk_divide_up(taps, rvvk_divide_up(taps, RVVK_CONV_RUNS)) * p->patches.run;
}
