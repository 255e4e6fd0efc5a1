// The packed weights of Winograd's convolution, and the blocks that it is cut into.
//
// A tile of t by t outputs comes from t + 2 by t + 2 positions. After the header, each position has
// a matrix of input by output channels, packed as a GEMM's weights.

#ifndef RVVK_WINOGRAD_FILTER_H
#define RVVK_WINOGRAD_FILTER_H

#include "rvvk_format_float.h"
#include "rvvk_geometry.h"

typedef struct {
  uint32_t version, kind, tile, unused[13];
} rvvk_winograd_header;

// A block has so many tiles, input channels and output channels. Its outputs wait in runs of tiles.
typedef struct {
  size_t tiles, depth, width, run;
} rvvk_winograd_blocks;

enum {
  RVVK_WINOGRAD_POSITIONS = 36,  // at most
  // After each position's inputs, which spreads them over the sets of a cache.
  RVVK_WINOGRAD_GAP = 16,
};

static inline rvvk_status rvvk_check_winograd(const rvvk_convolution *conv) {
  const rvvk_status status = rvvk_check_convolution(conv);
  if (status != RVVK_OK) {
    return status;
  }
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  if (conv->groups != 1 || h->kernel != 3 || w->kernel != 3 ||
      (h->stride | w->stride | h->dilation | w->dilation) != 1) {
    return RVVK_INVALID_ARGUMENT;
  }
  return rvvk_too_many(conv->out_channels * RVVK_WINOGRAD_POSITIONS, conv->in_channels)
             ? RVVK_TOO_LARGE
             : RVVK_OK;
}

// The winners are chosen by this.
static inline size_t rvvk_output_pixels(const rvvk_convolution *conv) {
  return conv ? conv->batch * conv->height.output * conv->width.output : 0;
}

static inline size_t rvvk_tiles_along(const rvvk_conv_axis *axis, size_t tile) {
  return (axis->output + tile - 1) / tile;
}

// The largest blocks that any variant takes. The inputs of one stay under a megabyte.
static inline rvvk_winograd_blocks rvvk_largest_winograd_blocks(const rvvk_convolution *conv,
                                                                size_t tile) {
  enum {
    MOST_TILES = 56,
    DEEPEST = 512,
    WIDEST = 128,
    MOST_INPUTS = 1 << 18,
    PIXELS_IN_A_RUN = 32
  };
  const size_t depth = RVVK_MIN(conv->in_channels, DEEPEST);
  const size_t fitting = MOST_INPUTS / ((tile + 2) * (tile + 2) * (depth + RVVK_WINOGRAD_GAP));
  const size_t all =
      conv->batch * rvvk_tiles_along(&conv->height, tile) * rvvk_tiles_along(&conv->width, tile);
  return (rvvk_winograd_blocks){RVVK_MIN(RVVK_MIN(all, MOST_TILES), fitting), depth,
                                RVVK_MIN(conv->out_channels, WIDEST), PIXELS_IN_A_RUN / tile};
}

// Where each array starts in scratch, in floats. The sums come first.
typedef struct {
  size_t products, inputs, outputs, end;
} rvvk_winograd_scratch;

static inline rvvk_winograd_scratch rvvk_lay_out_winograd(rvvk_winograd_blocks b, size_t tile) {
  const size_t positions = (tile + 2) * (tile + 2);
  rvvk_winograd_scratch at = {.products = b.tiles * b.width};
  at.inputs = at.products + b.tiles * positions * b.width;
  at.outputs = at.inputs + b.tiles * positions * (b.depth + RVVK_WINOGRAD_GAP);
  // Each row of outputs has room for one more channel, for its post-ops.
  at.end = at.outputs + tile * RVVK_MIN(b.run, b.tiles) * tile * (b.width + 1);
  return at;
}

#endif  // RVVK_WINOGRAD_FILTER_H
