// Convolution as a matrix product: a row for each output pixel, a column for each channel.
//
// Each block of the rows of A, the patches, serves several strips of weights, whose sums wait for the next
// block of K.

#include "rvvk_conv_outputs.h"
#include "rvvk_conv_patches.h"
#include "rvvk_scratch.h"

// Some outputs of one group of one image, their blocks, and where each array lies in scratch. The sums
// come first.
typedef struct {
  rvvk_patches patches;
  const rvvk_tiling *tiling;
  rvvk_weights weights;
  size_t image, first_channel;
  rvvk_range pixels, columns;
  size_t height, sum_rows;
  bool in_registers, finishes;  // how the post-ops run
  bool direct;  // whether the tiles write y
  size_t patches_at, values_at, narrowed_at, widened_bytes, scratch_size;
} conv_rectangle;

// Runs a strip's last block of K, and stores its outputs in their layout.
static void conv_last_block(const conv_rectangle *r, rvvk_block *block, rvvk_range pixels, char *values) {
  const rvvk_conv_call *call = r->patches.call;
  const rvvk_convolution *conv = call->conv;
  const rvvk_conv_outputs outputs = {values, r->image, pixels.begin, pixels.end - pixels.begin, block->channel, block->width};
  const rvvk_postop *steps = r->in_registers ? call->post->steps : NULL;
  block->index = rvvk_first_output(conv, &outputs);
  block->index_stride = conv->out_channels;
  block->c = r->direct ? (char *)call->y + block->index * call->format->output_size : values;
  block->c_stride = r->direct ? conv->out_channels : block->width;
  block->steps = r->direct ? steps : NULL;
  rvvk_run_tiles(r->tiling, block, 0, outputs.pixels);
  if (conv->layout != RVVK_NHWC) {
    rvvk_store_channels(call, &outputs, steps, r->finishes);
  } else if (r->finishes) {
    rvvk_finish_pixels(call, &outputs);
  }
}

static void conv_run_rectangle(const void *rectangle, char *scratch) {
  const conv_rectangle *r = rectangle;
  const size_t k = r->weights.k;
  char *patches = rvvk_array_at(scratch, r->patches_at, r->values_at);
  char *values = rvvk_array_at(scratch, r->values_at, r->narrowed_at);
  char *widened = rvvk_array_at(scratch, r->narrowed_at, r->scratch_size);
  widened = widened ? widened + -(uintptr_t)widened % RVVK_CONV_ALIGNMENT : NULL;
  rvvk_block block;
  block.parameters = r->patches.call->parameters;
  const void *starts[RVVK_CONV_RUNS * RVVK_CONV_ROWS];
  for (size_t pixel = r->pixels.begin; pixel < r->pixels.end; pixel += r->height) {
    const rvvk_range pixels = {pixel, RVVK_MIN(pixel + r->height, r->pixels.end)};
    block.step = 0;
    do {
      rvvk_find_patches(&r->patches, pixels, &block, starts, patches);
      block.first = block.step == 0;
      block.last = block.step + block.runs * block.depth == k;
      if (RVVK_UNLIKELY(widened != NULL)) {
        r->patches.call->narrow(&block, pixels.end - pixels.begin, widened + r->widened_bytes);
      }
      for (size_t column = r->columns.begin; column < r->columns.end; column += block.width) {
        rvvk_find_strip(&block, r->tiling, &r->weights, column, r->columns.end);
        rvvk_skip_weights(&block, r->weights.packing, block.step);
        if (RVVK_UNLIKELY(widened != NULL)) {
          r->tiling->widen(&block, widened);
          block.w = widened;
        }
        block.sums = rvvk_array_at(scratch, (column - r->columns.begin) * r->sum_rows * RVVK_SUM_SIZE, r->patches_at);
        block.channel = r->first_channel + column;
        if (block.last) {
          conv_last_block(r, &block, pixels, values);
        } else {
          rvvk_run_tiles(r->tiling, &block, 0, pixels.end - pixels.begin);
        }
      }
      block.step += block.runs * block.depth;
    } while (block.step < k);
  }
}

// Fills in the rectangle from `height` on.
static void conv_plan_blocks(conv_rectangle *r) {
  const rvvk_conv_call *call = r->patches.call;
  const rvvk_format *format = call->format;
  const size_t columns = r->columns.end - r->columns.begin;
  const size_t widest = RVVK_MIN(rvvk_widest_strip(r->tiling, r->weights.panel), RVVK_CONV_COLUMNS);
  const size_t height = rvvk_block_height(r->tiling, RVVK_MIN(RVVK_BLOCK_ELEMENTS / widest, RVVK_CONV_ROWS));
  const size_t depth = rvvk_block_depth(r->tiling, rvvk_step_bytes(format->weights, widest), format->activation_size);
  r->height = RVVK_MIN(height, r->pixels.end - r->pixels.begin);
  const size_t gathered = rvvk_plan_patches(&r->patches, depth), k = r->weights.k;
  const bool sums_wait = r->patches.depth < k || (r->patches.run > 0 && RVVK_CONV_RUNS * r->patches.run < k);
  r->in_registers = rvvk_in_registers(r->tiling->applies, call->post);
  r->finishes = !r->in_registers && rvvk_has_postops(call->post);
  r->direct = call->conv->layout == RVVK_NHWC && !r->finishes;

  // The outputs are those of a strip, and of one more channel for its post-ops.
  const size_t outputs = r->direct ? 0 : r->height * (RVVK_MIN(widest, columns) + 1);
  r->sum_rows = r->height;
  r->patches_at = sums_wait ? rvvk_array_size(r->height * columns, RVVK_SUM_SIZE) : 0;
  if (RVVK_UNLIKELY(call->narrow != NULL)) {
    r->sum_rows = rvvk_conv_padded(r->height, RVVK_CONV_SIDE);
    r->patches_at = r->sum_rows * rvvk_conv_padded(columns, RVVK_CONV_SIDE) * RVVK_SUM_SIZE;
  }
  r->values_at = r->patches_at + rvvk_array_size(r->height * gathered, format->activation_size);
  r->scratch_size = r->narrowed_at = r->values_at + rvvk_array_size(outputs, format->output_size);
  if (RVVK_UNLIKELY(call->narrow != NULL)) {
    r->widened_bytes = rvvk_narrowed_bytes(RVVK_MIN(widest, columns), r->patches.depth);
    r->scratch_size += RVVK_CONV_ALIGNMENT + r->widened_bytes + rvvk_narrowed_bytes(r->height, r->patches.depth);
  }
}

rvvk_status rvvk_run_convolution(const rvvk_conv_call *call, const rvvk_tiling *tiling) {
  const rvvk_convolution *conv = call->conv;
  const rvvk_status status = rvvk_bad_work(call->work) ? RVVK_INVALID_ARGUMENT : rvvk_check_call(conv, call->x, call->packed, call->y);
  if (status != RVVK_OK || rvvk_output_size(conv) == 0) {
    return status;
  }
  const rvvk_packing *packing = call->format->weights;
  const size_t n = conv->out_channels / conv->groups, k = rvvk_patch_size(conv);
  const size_t group_bytes = rvvk_packed_size(packing, n, k);
  for (size_t group = 0; group < conv->groups; group++) {
    const char *own = (const char *)call->packed + group * group_bytes;
    const size_t panel = rvvk_panel_width(own, packing, n, k);
    const bool splits_a_tile = call->narrow != NULL && panel < n && panel % RVVK_CONV_SIDE != 0;  // as no packer's does
    if (panel == 0 || splits_a_tile || rvvk_is_other_filter(own, conv)) {
      return RVVK_BAD_WEIGHTS;
    }
  }

  // Pieces are numbered by image, group, block of columns and pixels.
  const size_t plane = conv->height.output * conv->width.output, input_plane = conv->height.input * conv->width.input;
  const size_t down = (plane - 1) / RVVK_ROWS_SHARED + 1, across = (n - 1) / RVVK_CONV_COLUMNS + 1;
  const size_t group_stride = conv->in_channels / conv->groups * (conv->layout == RVVK_NHWC ? 1 : input_plane);
  conv_rectangle r;
  r.patches.call = call;
  r.patches.k = k;
  static const float zeros[RVVK_LONGEST_RUN] = {0};
  char levels[RVVK_LONGEST_RUN];
  r.patches.padding = zeros;
  if (call->pad == NULL) {
    const char *last_section = (const char *)call->packed + rvvk_section_offset(packing, n, packing->sections - 1);
    r.patches.padding = memset(levels, *last_section, sizeof levels);
  }
  r.tiling = tiling;
  r.weights = (rvvk_weights){.packing = packing, .n = n, .k = k, .column_bytes = rvvk_column_bytes(packing, k)};
  for (rvvk_range share = rvvk_share(call->work, conv->batch * conv->groups * across * down); share.begin < share.end;) {
    const size_t first = share.begin % down, count = RVVK_MIN(down - first, share.end - share.begin);
    const size_t column = share.begin / down % across * RVVK_CONV_COLUMNS;
    const size_t group = share.begin / down / across % conv->groups;
    r.image = share.begin / down / across / conv->groups;
    r.first_channel = group * n;
    r.weights.packed = (const char *)call->packed + group * group_bytes;
    r.weights.panel = rvvk_panel_width(r.weights.packed, packing, n, k);
    const size_t input = r.image * conv->in_channels * input_plane + group * group_stride;
    r.patches.x = input_plane > 0 && k > 0 ? (const char *)call->x + input * call->format->activation_size : NULL;
    r.pixels = (rvvk_range){first * RVVK_ROWS_SHARED, RVVK_MIN((first + count) * RVVK_ROWS_SHARED, plane)};
    r.columns = (rvvk_range){column, RVVK_MIN(column + RVVK_CONV_COLUMNS, n)};
    conv_plan_blocks(&r);
    rvvk_run_with_scratch(conv_run_rectangle, &r, r.scratch_size, call->work);
    share.begin += count;
  }
  return RVVK_OK;
}
