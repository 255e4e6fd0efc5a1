// What the driver knows of the operands of a product, and the scratch that it asks for.

#ifndef RVVK_FORMAT_H
#define RVVK_FORMAT_H

#include "rvvk_packed.h"

typedef struct {
  const rvvk_packing *weights;
  size_t activation_size, output_size;
  // Of a weight, if a variant may convert a block of them before its tiles run.
  size_t widened_size;
  size_t largest_k;
  // Whether a call has parameters, such as scales, and the bytes from one row's to the next's.
  bool has_parameters;
  size_t parameter_stride;
} rvvk_format;

enum {
  RVVK_SUM_SIZE = 4,  // no sum is wider
  // The elements in a block of sums, and the most columns in a strip. Together they leave any tile
  // room for its rows.
  RVVK_BLOCK_ELEMENTS = 4096,
  RVVK_WIDEST_STRIP = 256,
  RVVK_SCRATCH_ALIGNMENT = 16,
  RVVK_CACHE_LINE = 64,
};

static inline size_t rvvk_round_up(size_t count, size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// The bytes of scratch that an array takes.
static inline size_t rvvk_array_size(size_t count, size_t element_size) {
  return rvvk_round_up(count * element_size, RVVK_SCRATCH_ALIGNMENT);
}

// The bytes from one row of a copy of A to the next. An odd number of cache lines spreads the rows
// over the sets, and four more bytes have each row come to its next line at another step.
static inline size_t rvvk_staggered(size_t bytes) {
  return ((bytes + RVVK_CACHE_LINE - 1) / RVVK_CACHE_LINE | 1) * RVVK_CACHE_LINE + 4;
}

// The most scratch that a product takes for a copy of A, and for each of its sums and its values.
enum { RVVK_MOST_COPIED_BYTES = 232 * 1024, RVVK_MOST_OUTPUTS = 16384 };

// Enough for the sums, the outputs that await post-ops, the widened weights and the copy of A, of
// any variant.
static inline size_t rvvk_product_scratch_size(const rvvk_format *format, size_t m, size_t n,
                                               size_t k) {
  const size_t strip = RVVK_MIN(n, RVVK_WIDEST_STRIP), rows = RVVK_MIN(m, RVVK_MOST_OUTPUTS);
  const size_t outputs = RVVK_MIN(rows * strip, RVVK_MOST_OUTPUTS);
  const size_t most_weights = RVVK_MAX(format->weights->block_steps * strip, RVVK_BLOCK_ELEMENTS);
  const size_t weights = RVVK_MIN(RVVK_MIN(k, most_weights) * strip, most_weights);
  const size_t row = rvvk_staggered(RVVK_MIN(k, RVVK_MOST_COPIED_BYTES) * format->activation_size);
  return rvvk_array_size(outputs, RVVK_SUM_SIZE) + rvvk_array_size(outputs, format->output_size) +
         rvvk_array_size(weights, format->widened_size) +
         (m > 3 ? RVVK_MIN((rows + 1) * row, RVVK_MOST_COPIED_BYTES) : 0);
}

#endif  // RVVK_FORMAT_H
