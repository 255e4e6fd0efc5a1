// What the driver and the register tiles agree on.

#ifndef RVVK_TILES_H
#define RVVK_TILES_H

#include "rvvk_format.h"
#include "rvvk_tail.h"

// Emits nothing, but keeps the compiler from gathering the loads of several steps of K, which would
// spill the sums.
#define RVVK_KEEP_ORDER() atomic_signal_fence(memory_order_seq_cst)

// Some rows, a strip of columns and a block of K. Pointers are to the first of each.
typedef struct {
  size_t row, rows;    // where in M it starts, and how many
  size_t end;          // of those rows that a tile may write
  size_t step, depth;  // where in K it starts, and its steps
  size_t runs;         // only for indirect activations: the block is so many times `depth`
  bool first, last;    // of the blocks of K
  const void *a;
  size_t a_stride;  // from row to row; if packed, from step to step; if indirect, from run to run
  size_t a_gap;     // the bytes from row to row within a tile
  size_t a_offset;  // only for indirect activations
  bool in_passes;   // whether A is a copy with a pass of each of a tile's rows side by side
  const void *parameters;
  // The strip is `width`, or `vectors` times `vl` columns, from `lane` of a panel of `w_stride`.
  // The weights of each vector are `w_gap` lanes further on.
  const void *w;
  size_t lane, lane_bytes, w_stride, w_gap, vectors, vl, width;
  size_t lanes;  // the most that `vl` can be
  const void *sections[RVVK_MAX_SECTIONS];
  void *sums;  // dense; carries the accumulators from one block of K to the next, if there is one
  void *c;
  size_t c_stride, output_size;
  rvvk_tail tail;
  size_t index, index_stride, channel;
} rvvk_block;

// Computes the tile at a row and a column of the block. `weights` are those of that column.
typedef void rvvk_tile(const rvvk_block *block, size_t row, size_t column, const void *weights);

// Runs a chain of post-ops on a dense block of `values`, and stores it.
typedef void rvvk_finisher(const rvvk_postops *post, void *values, size_t rows, size_t columns,
                           void *out, size_t out_stride, const rvvk_place *place);

// A variant. `whole` is `rows` by `vectors`, and may lack up to `spare_rows`. `edge` is up to
// `edge_rows` by one vector.
typedef struct {
  rvvk_tile *whole, *edge;
  rvvk_tile *half;  // unless NULL, takes the place of `whole` where half the lanes are enough
  size_t rows, spare_rows, edge_rows, vectors, lanes;
  size_t block_bytes, block_rows;
  rvvk_applies applies;
  // Unless NULL, the tiles take the weights as this writes them: one dense panel.
  void (*widen)(const rvvk_block *block, void *widened);
  // Unless NULL, copies a row of A in pieces, which it puts `step` bytes apart. They are cache
  // lines, or `pass_bytes` unless that is 0. Then the tiles go by the block's `a_gap` and
  // `in_passes`.
  void (*copy)(const void *row, size_t bytes, void *copy, size_t step);
  size_t pass_bytes;
} rvvk_tiling;

#endif  // RVVK_TILES_H
