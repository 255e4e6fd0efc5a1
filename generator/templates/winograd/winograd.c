// Winograd's convolution: for each position of a tile, a product of tiles by input channels by
// output channels.
//
// The inputs of a block of tiles are transformed once, and serve one strip of weights after
// another. A strip's products are transformed back while they are still in cache. Where the scratch
// holds only some of the input channels, each strip transforms them anew. The sums are the same
// either way.

#include "rvvk_scratch.h"
#include "rvvk_winograd.h"

// M counts tiles. The plan's weights are those of the first position.
typedef struct {
  rvvk_plan plan;
  const rvvk_conv_call *call;
  const rvvk_winograd_functions *functions;
  size_t matrix_bytes;
  size_t tile, side, across, down;  // outputs and positions along a tile; tiles along an image
  rvvk_winograd_blocks blocks;
  size_t outputs_at;  // in scratch
} winograd_plan;

// A tile's image, and its first output.
typedef struct {
  size_t image, row, column;
} winograd_place;

static winograd_place winograd_place_of(const winograd_plan *p, size_t tile) {
  const size_t line = tile / p->across;
  return (winograd_place){line / p->down, line % p->down * p->tile,
                          (tile - line * p->across) * p->tile};
}

// The positions of a tile that lie in the input. Those that only outputs past the end need count as
// padding.
static rvvk_range winograd_inside(const winograd_plan *p, const rvvk_conv_axis *axis,
                                  size_t output) {
  const int64_t start = rvvk_window_start(axis, output);
  const int64_t needed = (int64_t)RVVK_MIN(p->side, axis->output - output + 2);
  const int64_t begin = RVVK_MAX(-start, 0), end = RVVK_MIN(needed, (int64_t)axis->input - start);
  return begin < end ? (rvvk_range){(size_t)begin, (size_t)end} : (rvvk_range){0, 0};
}

// Writes `depth` channels from `channel` on of each of a tile's positions.
static void winograd_transform_inputs(const winograd_plan *p, size_t tile, size_t channel,
                                      size_t depth, float *out) {
  const rvvk_convolution *conv = p->call->conv;
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  rvvk_line_transform *transform = p->functions->inputs[p->tile / 4];
  const winograd_place at = winograd_place_of(p, tile);
  const rvvk_range rows = winograd_inside(p, h, at.row), columns = winograd_inside(p, w, at.column);
  const bool channels_last = conv->layout == RVVK_NHWC,
             is_whole = columns.end - columns.begin == p->side;
  const size_t plane = h->input * w->input, step = p->blocks.depth + RVVK_WINOGRAD_GAP;
  const size_t pixel_stride = channels_last ? conv->in_channels : 1,
               channel_stride = channels_last ? 1 : plane;
  for (size_t i = 0; i < p->side; i++) {
    float *line = out + i * p->side * step;
    rvvk_patch_copy copy = {.to = line,
                            .to_stride = step,
                            .pixels = p->side,
                            .pixel_stride = pixel_stride,
                            .channels = depth,
                            .channel_stride = channel_stride};
    if (i < rows.begin || i >= rows.end || columns.end == 0) {
      p->call->copy(&copy);
      continue;
    }
    const size_t pixel =
        rvvk_input_under(h, at.row, i) * w->input + rvvk_input_under(w, at.column, columns.begin);
    const float *x = (const float *)p->call->x + at.image * conv->in_channels * plane +
                     pixel * pixel_stride + channel * channel_stride;
    if (channels_last && is_whole) {
      transform(depth, x, pixel_stride, line, step);
      continue;
    }
    if (!is_whole) {
      copy.pixels = columns.begin;
      p->call->copy(&copy);
      copy.pixels = p->side - columns.end;
      copy.to = line + columns.end * step;
      p->call->copy(&copy);
    }
    copy.pixels = columns.end - columns.begin;
    copy.to = line + columns.begin * step;
    copy.from = x;
    p->call->copy(&copy);
    transform(depth, line, step, line, step);
  }
  for (size_t j = 0; j < p->side; j++) {
    transform(depth, out + j * step, p->side * step, out + j * step, p->side * step);
  }
}

static size_t winograd_prepare_a(rvvk_plan *plan, rvvk_block *block) {
  const winograd_plan *p = (const winograd_plan *)plan;
  const size_t depth = RVVK_MIN(p->blocks.depth, plan->weights.k - block->step);
  float *inputs = (void *)(plan->scratch + plan->a_at);
  block->a = inputs;
  block->a_stride = p->side * p->side * (p->blocks.depth + RVVK_WINOGRAD_GAP);
  block->a_gap = block->a_stride * sizeof *inputs;
  for (size_t i = 0; i < block->rows && depth > 0; i++) {
    winograd_transform_inputs(p, block->row + i, block->step, depth, inputs + i * block->a_stride);
  }
  return block->step + depth;
}

// The floats from a block's product at one position, and of one tile, to the next.
typedef struct {
  size_t position, tile;
} winograd_strides;

// Sums that wait for more inputs must be dense. Otherwise those of one tile stay together.
static winograd_strides winograd_strides_of(const winograd_plan *p, const rvvk_block *block) {
  if (p->blocks.depth < p->plan.weights.k) {
    return (winograd_strides){block->rows * block->width, block->width};
  }
  return (winograd_strides){block->width, p->side * p->side * block->width};
}

// A block is one product for each position, of which L1 holds only some steps at a time.
static void winograd_multiply(rvvk_plan *plan, rvvk_block *all) {
  const winograd_plan *p = (const winograd_plan *)plan;
  const size_t most = rvvk_block_depth(plan->tiling, all->width * sizeof(float), sizeof(float));
  const winograd_strides strides = winograd_strides_of(p, all);
  rvvk_block block = *all;
  block.c_stride = strides.tile;
  for (size_t position = 0; position < p->side * p->side; position++) {
    block.c = (float *)all->c + position * strides.position;
    block.sums = p->blocks.depth < plan->weights.k ? block.c : plan->scratch;
    block.sections[RVVK_FLOAT_BIAS] =
        (const char *)all->sections[RVVK_FLOAT_BIAS] + position * p->matrix_bytes;
    size_t done = 0;
    do {
      block.depth = RVVK_MIN(most, all->depth - done);
      block.first = all->first && done == 0;
      block.last = all->last && done + block.depth == all->depth;
      block.a = (const float *)all->a + position * (p->blocks.depth + RVVK_WINOGRAD_GAP) + done;
      block.w =
          (const char *)all->w + position * p->matrix_bytes + done * all->w_stride * sizeof(float);
      rvvk_run_tiles(plan->tiling, &block, 0, block.rows);
      done += block.depth;
    } while (done < all->depth);
  }
}

static void winograd_store(const winograd_plan *p, const rvvk_conv_outputs *outputs) {
  const rvvk_conv_call *call = p->call;
  const rvvk_applies applies = p->functions->applies;
  rvvk_tail tail;
  if (call->conv->layout != RVVK_NHWC) {
    rvvk_store_channels(call, outputs, applies);
  } else if (p->functions->store_pixels == NULL || !rvvk_find_tail(applies, call->post, &tail)) {
    rvvk_finish_pixels(call, outputs);
  } else {
    p->functions->store_pixels(call, outputs, &tail);
  }
}

// The epilogue. It takes the tiles in runs that lie side by side, so that each row of their outputs
// is stored at once.
static void winograd_transform_outputs(rvvk_plan *plan, rvvk_block *block) {
  const winograd_plan *p = (const winograd_plan *)plan;
  const rvvk_convolution *conv = p->call->conv;
  rvvk_line_transform *transform = p->functions->outputs[p->tile / 4];
  const winograd_strides strides = winograd_strides_of(p, block);
  const size_t step = strides.position, width = block->width, end = block->row + block->rows;
  float *outputs = (void *)(plan->scratch + p->outputs_at);
  for (size_t first = block->row, run; first < end; first += run) {
    const winograd_place at = winograd_place_of(p, first);
    run = RVVK_MIN(RVVK_MIN(p->blocks.run, p->across - at.column / p->tile), end - first);
    const size_t row_floats = run * p->tile * (width + 1);
    for (size_t tile = 0; tile < run; tile++) {
      float *products = (float *)block->c + (first + tile - block->row) * strides.tile;
      for (size_t i = 0; i < p->side; i++) {
        transform(width, products + i * p->side * step, step, products + i * p->side * step, step);
      }
      for (size_t j = 0; j < p->tile; j++) {
        transform(width, products + j * step, p->side * step,
                  outputs + (tile * p->tile + j) * width, row_floats);
      }
    }
    const size_t pixels = RVVK_MIN(run * p->tile, conv->width.output - at.column);
    for (size_t i = 0; i < RVVK_MIN(p->tile, conv->height.output - at.row); i++) {
      const size_t pixel = (at.row + i) * conv->width.output + at.column;
      winograd_store(p, &(rvvk_conv_outputs){(char *)(outputs + i * row_floats), at.image, pixel,
                                             pixels, block->channel, width});
    }
  }
}

// The largest blocks that the variant and the scratch allow, or else small ones for the stack.
static rvvk_winograd_blocks winograd_choose_blocks(const winograd_plan *p) {
  enum { ON_STACK = 32, PRODUCTS_ON_STACK = 180 };
  const rvvk_work *work = p->call->work;
  rvvk_winograd_blocks b = rvvk_largest_winograd_blocks(p->call->conv, p->tile);
  b.width = RVVK_MIN(b.width, rvvk_widest_strip(p->plan.tiling, p->plan.weights.panel));
  // Each block reads all the weights, so a few tiles too many do not get one of their own.
  const size_t height = rvvk_block_height(p->plan.tiling, b.tiles),
               tiles = rvvk_length(p->plan.rectangle.rows);
  b.tiles = RVVK_MIN(b.tiles, tiles < height + height / 2 ? tiles : height);
  if (!rvvk_has_scratch(work, rvvk_lay_out_winograd(b, p->tile).end * sizeof(float))) {
    b.tiles = RVVK_MIN(b.tiles, PRODUCTS_ON_STACK / (p->side * p->side));
    b.depth = RVVK_MIN(b.depth, ON_STACK);
    b.width = RVVK_MIN(b.width, ON_STACK);
  }
  return b;
}

static void winograd_plan_blocks(rvvk_plan *plan) {
  winograd_plan *p = (winograd_plan *)plan;
  p->blocks = winograd_choose_blocks(p);
  rvvk_add_loop(plan, RVVK_M, p->blocks.tiles);
  rvvk_add_loop(plan, RVVK_N, p->blocks.width);
  rvvk_add_loop(plan, RVVK_K, p->blocks.depth);
  const rvvk_winograd_scratch at = rvvk_lay_out_winograd(p->blocks, p->tile);
  plan->a_at = at.inputs * sizeof(float);
  plan->values_at = at.products * sizeof(float);
  p->outputs_at = at.outputs * sizeof(float);
  plan->scratch_size = at.end * sizeof(float);
}

// Reads the headers, and tells whether they fit the convolution.
static bool winograd_open_weights(winograd_plan *p) {
  const rvvk_packing *packing = &RVVK_F32_WEIGHTS;
  const rvvk_winograd_header *header = p->call->packed;
  if (header->version != RVVK_WINOGRAD_VERSION || header->kind != packing->kind ||
      (header->tile != 2 && header->tile != 4)) {
    return false;
  }
  const size_t n = p->call->conv->out_channels, k = p->call->conv->in_channels;
  p->plan.weights = rvvk_open_weights(header + 1, packing, n, k);
  p->matrix_bytes = rvvk_packed_size(packing, n, k);
  p->tile = header->tile;
  p->side = p->tile + 2;
  return p->plan.weights.panel != 0;
}

rvvk_status rvvk_run_winograd(const rvvk_conv_call *call, const rvvk_tiling *tiling,
                              const rvvk_winograd_functions *functions) {
  const rvvk_convolution *conv = call->conv;
  rvvk_status status = rvvk_check_call(conv, call->x, call->packed, call->y, call->work);
  if (status != RVVK_OK || rvvk_output_size(conv) == 0) {
    return status;
  }
  status = rvvk_check_winograd(conv);
  if (status != RVVK_OK) {
    return status;
  }
  winograd_plan p = {
      .plan = {.format = call->format,
               .tiling = tiling,
               .work = call->work,
               .prepare_a = winograd_prepare_a,
               .multiply = winograd_multiply,
               .epilogue = winograd_transform_outputs},
      .call = call,
      .functions = functions,
  };
  if (!winograd_open_weights(&p)) {
    return RVVK_BAD_WEIGHTS;
  }
  p.across = rvvk_tiles_along(&conv->width, p.tile);
  p.down = rvvk_tiles_along(&conv->height, p.tile);
  const size_t tiles = conv->batch * p.down * p.across, n = conv->out_channels;
  // With few tiles, each part reads a share of the weights, and not all of them for a share of the
  // tiles.
  enum { FEW_TILES = 16, COLUMNS_SHARED = 32 };
  const size_t parts = call->work ? RVVK_MAX(call->work->parts, 1) : 1;
  const bool by_columns = tiles / parts < FEW_TILES && n / COLUMNS_SHARED >= parts;
  p.plan.split =
      (rvvk_pieces){1, tiles, n, by_columns ? tiles : 1, by_columns ? COLUMNS_SHARED : n};
  rvvk_drive(&p.plan, winograd_plan_blocks);
  return RVVK_OK;
}
