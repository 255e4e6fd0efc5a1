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
  RVVK_PADDED_COLUMNS = 8,  // IME's tile takes sums in multiples of so many rows and columns
};

static inline size_t rvvk_round_up(size_t count, size_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

// The bytes of scratch that an array takes.
static inline size_t rvvk_array_size(size_t count, size_t element_size) {
  return rvvk_round_up(count * element_size, RVVK_SCRATCH_ALIGNMENT);
}

// Enough for the sums, the outputs that await post-ops and the widened weights, of any variant.
static inline size_t rvvk_product_scratch_size(const rvvk_format *format, size_t m, size_t n,
                                               size_t k) {
  const size_t strip = RVVK_MIN(n, RVVK_WIDEST_STRIP);
  const size_t outputs = RVVK_MIN(RVVK_MIN(m, RVVK_BLOCK_ELEMENTS) * strip, RVVK_BLOCK_ELEMENTS);
  const size_t most_weights = RVVK_MAX(format->weights->block_steps * strip, RVVK_BLOCK_ELEMENTS);
  const size_t weights = RVVK_MIN(RVVK_MIN(k, most_weights) * strip, most_weights);
  return rvvk_array_size(outputs, RVVK_SUM_SIZE) + rvvk_array_size(outputs, format->output_size) +
         rvvk_array_size(weights, format->widened_size);
}

#endif  // RVVK_FORMAT_H
