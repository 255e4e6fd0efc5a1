// Winograd's convolution: for each position of a tile, a product of tiles by input channels by output channels.
//
// The inputs of a block of tiles are transformed once, and serve one strip of weights after another. A strip's
// products are transformed back while they are still in cache. Where the scratch holds only some of the input
// channels, each strip transforms them anew. The sums are the same either way.

#include "rvvk_scratch.h"
#include "rvvk_winograd_nest.h"

typedef struct {
  const rvvk_conv_call *call;
  const rvvk_tiling *tiling;
  const rvvk_winograd_functions *functions;
  rvvk_weights weights;  // of the first position
  size_t matrix_bytes;
  size_t tile, side, across, down;  // outputs and positions along a tile; tiles along an image
  rvvk_range tiles, columns;  // of this part
  rvvk_winograd_blocks blocks;
} winograd_plan;

// A tile's image, and its first output.
typedef struct {
  size_t image, row, column;
} winograd_place;

static winograd_place winograd_place_of(const winograd_plan *p, size_t tile) {
  const size_t line = tile / p->across;
  return (winograd_place){line / p->down, line % p->down * p->tile, (tile - line * p->across) * p->tile};
}

// The positions of a tile that lie in the input. Those that only outputs past the end need count as padding.
static rvvk_range winograd_inside(const winograd_plan *p, const rvvk_conv_axis *axis, size_t output) {
  const int64_t start = rvvk_window_start(axis, output);
  const int64_t needed = (int64_t)RVVK_MIN(p->side, axis->output - output + 2);
  const int64_t begin = RVVK_MAX(-start, 0), end = RVVK_MIN(needed, (int64_t)axis->input - start);
  return begin < end ? (rvvk_range){(size_t)begin, (size_t)end} : (rvvk_range){0, 0};
}

// Writes `depth` channels from `channel` on of each of a tile's positions.
static void winograd_transform_inputs(const winograd_plan *p, size_t tile, size_t channel, size_t depth, float *out) {
  const rvvk_convolution *conv = p->call->conv;
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  rvvk_line_transform *transform = p->functions->inputs[p->tile / 4];
  const winograd_place at = winograd_place_of(p, tile);
  const rvvk_range rows = winograd_inside(p, h, at.row), columns = winograd_inside(p, w, at.column);
  const bool channels_last = conv->layout == RVVK_NHWC, is_whole = columns.end - columns.begin == p->side;
  const size_t plane = h->input * w->input, step = p->blocks.depth + RVVK_WINOGRAD_GAP;
  const size_t pixel_stride = channels_last ? conv->in_channels : 1, channel_stride = channels_last ? 1 : plane;
  for (size_t i = 0; i < p->side; i++) {
    float *line = out + i * p->side * step;
    rvvk_patch_copy copy = {.to = line, .to_stride = step, .pixels = p->side, .pixel_stride = pixel_stride, .channels = depth, .channel_stride = channel_stride};
    if (i < rows.begin || i >= rows.end || columns.end == 0) {
      p->call->copy(&copy);
      continue;
    }
    const size_t pixel = rvvk_input_under(h, at.row, i) * w->input + rvvk_input_under(w, at.column, columns.begin);
    const float *x = (const float *)p->call->x + at.image * conv->in_channels * plane + pixel * pixel_stride + channel * channel_stride;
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

// Some tiles, and where their arrays are. A product's position and tile lie so many floats apart.
typedef struct {
  rvvk_range tiles;
  float *inputs, *products, *sums, *outputs;
  size_t position_step, tile_step;
} winograd_block;

// Adds the steps of K in `inputs` to each position's products, for the strip that `block` points at.
static void winograd_multiply(const winograd_plan *p, const winograd_block *b, const rvvk_block *strip, rvvk_range inputs) {
  const size_t positions = p->side * p->side, step = p->blocks.depth + RVVK_WINOGRAD_GAP, k = p->weights.k;
  const size_t most = rvvk_block_depth(p->tiling, strip->width * sizeof(float), sizeof(float));
  rvvk_block block = *strip;
  block.a_stride = positions * step;
  block.c_stride = b->tile_step;
  block.steps = NULL;
  for (size_t position = 0; position < positions; position++) {
    block.c = b->products + position * b->position_step;
    block.sums = p->blocks.depth < k ? block.c : b->sums;
    block.sections[RVVK_FLOAT_BIAS] = (const char *)strip->sections[RVVK_FLOAT_BIAS] + position * p->matrix_bytes;
    block.step = inputs.begin;
    do {
      block.depth = RVVK_MIN(most, inputs.end - block.step);
      block.first = block.step == 0;
      block.last = block.step + block.depth == k;
      block.a = b->inputs + position * step + (block.step - inputs.begin);
      block.w = (const char *)strip->w + position * p->matrix_bytes + block.step * strip->w_stride * sizeof(float);
      rvvk_run_tiles(p->tiling, &block, 0, b->tiles.end - b->tiles.begin);
      block.step += block.depth;
    } while (block.step < inputs.end);
  }
}

static void winograd_store(const winograd_plan *p, const rvvk_conv_outputs *outputs) {
  const rvvk_conv_call *call = p->call;
  const bool in_registers = rvvk_in_registers(p->functions->applies, call->post);
  const bool finishes = !in_registers && rvvk_has_postops(call->post);
  const rvvk_postop *steps = in_registers ? call->post->steps : NULL;
  if (call->conv->layout != RVVK_NHWC) {
    rvvk_store_channels(call, outputs, steps, finishes);
  } else if (finishes || p->functions->store_pixels == NULL) {
    rvvk_finish_pixels(call, outputs);
  } else {
    p->functions->store_pixels(call, outputs, steps);
  }
}

// Takes the tiles in runs that lie side by side, so that each row of their outputs is stored at once.
static void winograd_transform_outputs(const winograd_plan *p, const winograd_block *b, size_t channel, size_t width) {
  const rvvk_convolution *conv = p->call->conv;
  rvvk_line_transform *transform = p->functions->outputs[p->tile / 4];
  const size_t step = b->position_step;
  for (size_t first = b->tiles.begin, run; first < b->tiles.end; first += run) {
    const winograd_place at = winograd_place_of(p, first);
    run = RVVK_MIN(RVVK_MIN(p->blocks.run, p->across - at.column / p->tile), b->tiles.end - first);
    const size_t row_floats = run * p->tile * (width + 1);
    for (size_t tile = 0; tile < run; tile++) {
      float *products = b->products + (first + tile - b->tiles.begin) * b->tile_step;
      for (size_t i = 0; i < p->side; i++) {
        transform(width, products + i * p->side * step, step, products + i * p->side * step, step);
      }
      for (size_t j = 0; j < p->tile; j++) {
        transform(width, products + j * step, p->side * step, b->outputs + (tile * p->tile + j) * width, row_floats);
      }
    }
    const size_t pixels = RVVK_MIN(run * p->tile, conv->width.output - at.column);
    for (size_t i = 0; i < RVVK_MIN(p->tile, conv->height.output - at.row); i++) {
      const size_t pixel = (at.row + i) * conv->width.output + at.column;
      winograd_store(p, &(rvvk_conv_outputs){(char *)(b->outputs + i * row_floats), at.image, pixel, pixels, channel, width});
    }
  }
}

static void winograd_run_block(const winograd_plan *p, winograd_block *b) {
  const size_t k = p->weights.k, positions = p->side * p->side, count = b->tiles.end - b->tiles.begin;
  const bool holds_all_inputs = p->blocks.depth == k;
  rvvk_block strip;
  for (size_t column = p->columns.begin; column < p->columns.end; column += strip.width) {
    rvvk_find_strip(&strip, p->tiling, &p->weights, column, RVVK_MIN(column + p->blocks.width, p->columns.end));
    // Sums that wait for more inputs must be dense. Otherwise those of one tile stay together.
    b->position_step = holds_all_inputs ? strip.width : count * strip.width;
    b->tile_step = holds_all_inputs ? positions * strip.width : strip.width;
    rvvk_range inputs = {0, 0};
    do {
      inputs = (rvvk_range){inputs.end, RVVK_MIN(inputs.end + p->blocks.depth, k)};
      for (size_t i = 0; i < count && k > 0 && (!holds_all_inputs || column == p->columns.begin); i++) {
        float *out = b->inputs + i * positions * (p->blocks.depth + RVVK_WINOGRAD_GAP);
        winograd_transform_inputs(p, b->tiles.begin + i, inputs.begin, inputs.end - inputs.begin, out);
      }
      winograd_multiply(p, b, &strip, inputs);
    } while (inputs.end < k);
    winograd_transform_outputs(p, b, column, strip.width);
  }
}

static void winograd_run_blocks(const void *plan, char *scratch) {
  const winograd_plan *p = plan;
  const rvvk_winograd_scratch at = rvvk_lay_out_winograd(p->blocks, p->tile);
  float *floats = (void *)scratch;
  winograd_block b = {.inputs = floats, .products = floats + at.products, .sums = floats + at.sums, .outputs = floats + at.outputs};
  for (size_t first = p->tiles.begin; first < p->tiles.end; first = b.tiles.end) {
    b.tiles = (rvvk_range){first, RVVK_MIN(first + p->blocks.tiles, p->tiles.end)};
    winograd_run_block(p, &b);
  }
}

// The largest blocks that the variant and the scratch allow, or else small ones for the stack.
static rvvk_winograd_blocks winograd_choose_blocks(const winograd_plan *p) {
  enum { ON_STACK = 32, PRODUCTS_ON_STACK = 180 };
  const rvvk_work *work = p->call->work;
  rvvk_winograd_blocks b = rvvk_largest_winograd_blocks(p->call->conv, p->tile);
  b.width = RVVK_MIN(b.width, rvvk_widest_strip(p->tiling, p->weights.panel));
  // Each block reads all the weights, so a few tiles too many do not get one of their own.
  const size_t height = rvvk_block_height(p->tiling, b.tiles), tiles = p->tiles.end - p->tiles.begin;
  b.tiles = RVVK_MIN(b.tiles, tiles < height + height / 2 ? tiles : height);
  if (!rvvk_has_scratch(work, rvvk_lay_out_winograd(b, p->tile).end * sizeof(float))) {
    b.tiles = RVVK_MIN(b.tiles, PRODUCTS_ON_STACK / (p->side * p->side));
    b.depth = RVVK_MIN(b.depth, ON_STACK);
    b.width = RVVK_MIN(b.width, ON_STACK);
  }
  return b;
}

// Reads the headers, and tells whether they fit the convolution.
static bool winograd_open_weights(winograd_plan *p) {
  const rvvk_packing *packing = &RVVK_F32_WEIGHTS;
  const rvvk_winograd_header *header = p->call->packed;
  if (header->version != RVVK_WINOGRAD_VERSION || header->kind != packing->kind || (header->tile != 2 && header->tile != 4)) {
    return false;
  }
  const size_t n = p->call->conv->out_channels, k = p->call->conv->in_channels;
  p->weights = (rvvk_weights){
    .packed = (const char *)(header + 1), .packing = packing, .n = n, .k = k,
    .panel = rvvk_panel_width(header + 1, packing, n, k), .column_bytes = rvvk_column_bytes(packing, k),
  };
  p->matrix_bytes = rvvk_packed_size(packing, n, k);
  p->tile = header->tile;
  p->side = p->tile + 2;
  return p->weights.panel != 0;
}

rvvk_status rvvk_run_winograd(const rvvk_conv_call *call, const rvvk_tiling *tiling, const rvvk_winograd_functions *functions) {
  const rvvk_convolution *conv = call->conv;
  rvvk_status status = rvvk_bad_work(call->work) ? RVVK_INVALID_ARGUMENT : rvvk_check_call(conv, call->x, call->packed, call->y);
  if (status != RVVK_OK || rvvk_output_size(conv) == 0 || (status = rvvk_check_winograd(conv)) != RVVK_OK) {
    return status;
  }
  winograd_plan p = {.call = call, .tiling = tiling, .functions = functions};
  if (!winograd_open_weights(&p)) {
    return RVVK_BAD_WEIGHTS;
  }
  p.across = rvvk_tiles_along(&conv->width, p.tile);
  p.down = rvvk_tiles_along(&conv->height, p.tile);
  p.tiles = (rvvk_range){0, conv->batch * p.down * p.across};
  p.columns = (rvvk_range){0, conv->out_channels};
  // With few tiles, each part reads a share of the weights, and not all of them for a share of the tiles.
  enum { FEW_TILES = 16, COLUMNS_SHARED = 32 };
  const size_t parts = call->work ? RVVK_MAX(call->work->parts, 1) : 1;
  if (p.tiles.end / parts < FEW_TILES && conv->out_channels / COLUMNS_SHARED >= parts) {
    const rvvk_range share = rvvk_share(call->work, (conv->out_channels - 1) / COLUMNS_SHARED + 1);
    p.columns = (rvvk_range){share.begin * COLUMNS_SHARED, RVVK_MIN(share.end * COLUMNS_SHARED, conv->out_channels)};
  } else {
    p.tiles = rvvk_share(call->work, p.tiles.end);
  }
  if (p.tiles.begin < p.tiles.end) {
    p.blocks = winograd_choose_blocks(&p);
    rvvk_run_with_scratch(winograd_run_blocks, &p, rvvk_lay_out_winograd(p.blocks, p.tile).end * sizeof(float), call->work);
  }
  return RVVK_OK;
}
