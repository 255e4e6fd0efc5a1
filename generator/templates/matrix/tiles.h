// What loop nests and register tiles agree on.

#ifndef RVVK_TILES_H
#define RVVK_TILES_H

#include "rvvk_format.h"
#include "rvvk_postops.h"

// Emits nothing, but keeps the compiler from gathering the loads of several steps of K, which would
// spill the sums.
#define RVVK_KEEP_ORDER() atomic_signal_fence(memory_order_seq_cst)

// Some rows, a strip of columns and a block of K. Pointers are to the first of each.
typedef struct {
  size_t end;  // of the rows
  size_t step, depth;  // where in K it starts, and its steps
  size_t runs;  // only for indirect activations: the block is so many times `depth`
  bool first, last;  // of the blocks of K
  const void *a;
  size_t a_stride;  // from row to row; if packed, from step to step; if indirect, from run to run
  const void *parameters;
  // The strip is `width`, or `vectors` times `vl` columns, from `lane` of a panel of `w_stride`. The
  // weights of each vector are `w_gap` lanes further on.
  const void *w;
  size_t lane, lane_bytes, w_stride, w_gap, vectors, vl, width;
  const void *sections[RVVK_MAX_SECTIONS];
  void *sums;  // dense; carries the accumulators from one block of K to the next, if there is one
  void *c;
  size_t c_stride;
  const rvvk_postop *steps;  // to apply in registers, or NULL
  size_t index, index_stride, channel;
} rvvk_block;

// Computes the tile at a row and a column of the block. `weights` are those of that column.
typedef void rvvk_tile(const rvvk_block *block, size_t row, size_t column, const void *weights);

// Runs a chain of post-ops on a dense block of `values`, and stores it.
typedef void rvvk_finisher(const rvvk_postops *post, void *values, size_t rows, size_t columns, void *out, size_t out_stride, const rvvk_place *place);

typedef enum { RVVK_APPLIES_NOTHING, RVVK_APPLIES_CLIP, RVVK_APPLIES_CHAIN } rvvk_applies;

// A variant. `whole` is `rows` by `vectors`, and `edge` is up to `edge_rows` by one vector.
typedef struct {
  rvvk_tile *whole, *edge;
  size_t rows, edge_rows, vectors, lanes;
  size_t block_bytes, block_rows;
  rvvk_applies applies;
  // Unless NULL, the tiles take the weights as this writes them: one dense panel.
  void (*widen)(const rvvk_block *block, void *widened);
} rvvk_tiling;

enum {
  RVVK_ROWS_SHARED = 12,  // parts divide rows in multiples of this, a panel of packed activations
  RVVK_DEPTH_MULTIPLE = 16,  // of any unrolling
};

// Whether a variant applies these post-ops itself.
static inline bool rvvk_in_registers(rvvk_applies applies, const rvvk_postops *post) {
  return applies == RVVK_APPLIES_CHAIN ||
      (applies == RVVK_APPLIES_CLIP && post != NULL && post->count == 1 &&
      post->steps[0].op == RVVK_OP_CLIP);
}

// Packed weights whose header has been read.
typedef struct {
  const char *packed;
  const rvvk_packing *packing;
  size_t n, k, panel;
  size_t column_bytes;  // in the panels
} rvvk_weights;

// Points the block at the widest strip from `column` towards `end` that has evenly spaced vectors:
// some of one panel, or several narrow panels. Returns its width.
static inline size_t rvvk_find_strip(rvvk_block *block, const rvvk_tiling *tiling, const rvvk_weights *weights, size_t column, size_t end) {
  const rvvk_packing *packing = weights->packing;
  const size_t lane = column % weights->panel, start = column - lane;
  const size_t stride = RVVK_MIN(weights->panel, weights->n - start);
  const size_t room = RVVK_MIN(end - column, RVVK_WIDEST_STRIP);
  const size_t left = RVVK_MIN(stride - lane, room);
  block->vl = RVVK_MIN(left, tiling->lanes);
  block->vectors = left / block->vl;
  block->w_gap = block->vl;
  if (block->vl == weights->panel && tiling->vectors * block->vl <= room) {
    block->vectors = tiling->vectors;
    block->w_gap = weights->panel * weights->column_bytes / packing->lane_bytes;
  }
  const char *panels = weights->packed + rvvk_panels_offset(packing, weights->n);
  block->w = panels + start * weights->column_bytes + lane * packing->lane_bytes;
  block->lane = lane;
  block->lane_bytes = packing->lane_bytes;
  block->w_stride = stride;
  for (size_t i = 0; i < RVVK_MAX_SECTIONS && i < packing->sections; i++) {
    block->sections[i] = weights->packed + rvvk_section_offset(packing, weights->n, i) + column * packing->section_bytes;
  }
  return block->width = block->vectors * block->vl;
}

// Moves the block on by whole blocks of its format.
static inline void rvvk_skip_weights(rvvk_block *block, const rvvk_packing *packing, size_t steps) {
  block->w = (const char *)block->w + block->w_stride * rvvk_column_bytes(packing, steps);
}

static inline size_t rvvk_widest_strip(const rvvk_tiling *tiling, size_t panel) {
  return RVVK_MIN(panel * (panel <= tiling->lanes ? tiling->vectors : 1), RVVK_WIDEST_STRIP);
}

// The steps of K for which a strip's weights, of `strip_bytes` a step, stay in L1 while one tile's
// activations after another pass through it.
static inline size_t rvvk_block_depth(const rvvk_tiling *tiling, size_t strip_bytes, size_t activation_size) {
  const size_t steps = tiling->block_bytes / (strip_bytes + tiling->rows * activation_size);
  return RVVK_MAX(steps - steps % RVVK_DEPTH_MULTIPLE, RVVK_DEPTH_MULTIPLE);
}

// The bytes that a step of K takes in so many columns, on average.
static inline size_t rvvk_step_bytes(const rvvk_packing *packing, size_t columns) {
  return columns * packing->block_bytes / packing->block_steps;
}

// The rows of as many whole tiles as `block_rows` and `room` allow, but at least one.
static inline size_t rvvk_block_height(const rvvk_tiling *tiling, size_t room) {
  return RVVK_MAX(RVVK_MIN(tiling->block_rows, room) / tiling->rows, 1) * tiling->rows;
}

// Goes across the strip, and then down to the next rows.
static inline void rvvk_run_tiles(const rvvk_tiling *tiling, rvvk_block *block, size_t row, size_t end) {
  const char *w = block->w;
  if (block->vectors == tiling->vectors) {
    rvvk_tile *const whole = tiling->whole;
    for (const size_t rows = tiling->rows; row + rows <= end; row += rows) {
      whole(block, row, 0, w);
    }
  }
  while (row < end) {
    const bool has_rows = row + tiling->rows <= end && block->vectors >= tiling->vectors;
    const size_t past = has_rows ? row + tiling->rows : end;
    size_t i = 0;
    for (; has_rows && i + tiling->vectors <= block->vectors; i += tiling->vectors) {
      tiling->whole(block, row, i * block->vl, w + i * block->w_gap * block->lane_bytes);
    }
    block->end = past;
    for (; i < block->vectors && row < past; row += tiling->edge_rows) {
      for (size_t j = i; j < block->vectors; j++) {
        tiling->edge(block, row, j * block->vl, w + j * block->w_gap * block->lane_bytes);
      }
    }
    row = past;
  }
}

#endif  // RVVK_TILES_H
