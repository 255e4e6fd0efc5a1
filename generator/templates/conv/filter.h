// The packed weights of a convolution, the blocks that it is cut into, and the scratch that those
// take.

#ifndef RVVK_CONV_FILTER_H
#define RVVK_CONV_FILTER_H

#include "rvvk_format.h"
#include "rvvk_geometry.h"

// The most pixels, output channels and steps of K in a block.
enum { RVVK_CONV_ROWS = 56, RVVK_CONV_COLUMNS = 128, RVVK_CONV_DEPTH = 128 };
enum { RVVK_LONGEST_RUN = 256 };  // the most steps where the patches are not gathered
enum { RVVK_CONV_STEPS = 32 };    // narrowed operands have a multiple of these

// The scratch for a block's narrowed patches or widened weights.
static inline size_t rvvk_narrowed_bytes(size_t side, size_t steps) {
  return rvvk_round_up(side, RVVK_PADDED_COLUMNS) * rvvk_round_up(steps, RVVK_CONV_STEPS);
}

// Each group is packed as a matrix, after the one before.
static inline size_t rvvk_group_bytes(const rvvk_packing *packing, const rvvk_convolution *conv) {
  return rvvk_packed_size(packing, conv->out_channels / conv->groups, rvvk_patch_size(conv));
}

static inline rvvk_filter_header rvvk_filter_header_of(const rvvk_packing *packing,
                                                       const rvvk_convolution *conv, size_t panel) {
  return (rvvk_filter_header){
      .version = RVVK_FILTER_VERSION,
      .kind = packing->kind,
      .n = (uint32_t)(conv->out_channels / conv->groups),
      .inputs = (uint32_t)(conv->in_channels / conv->groups),
      .height = (uint32_t)conv->height.kernel,
      .width = (uint32_t)conv->width.kernel,
      .groups = (uint32_t)conv->groups,
      .panel = (uint32_t)panel,
  };
}

// Whether weights of the right n and k were packed for another shape. A plain matrix serves any.
static inline bool rvvk_is_other_filter(const void *packed, const rvvk_convolution *conv) {
  const rvvk_filter_header *header = &((const rvvk_packed_header *)packed)->filter;
  return header->version == RVVK_FILTER_VERSION &&
         (header->height != conv->height.kernel || header->width != conv->width.kernel ||
          header->groups != conv->groups);
}

// Enough for the sums, the patches, and the outputs on their way to y, of any variant.
static inline size_t rvvk_convolution_scratch_size(const rvvk_format *format,
                                                   const rvvk_convolution *conv) {
  const size_t rows = RVVK_MIN(conv->height.output * conv->width.output, RVVK_CONV_ROWS);
  const size_t sums = rows * RVVK_MIN(conv->out_channels / conv->groups, RVVK_CONV_COLUMNS);
  const size_t depth =
      RVVK_MIN(rvvk_patch_size(conv), rvvk_whole_blocks(format->weights, RVVK_CONV_DEPTH));
  const size_t outputs = RVVK_MIN(sums, RVVK_BLOCK_ELEMENTS) + rows;
  return rvvk_array_size(sums, RVVK_SUM_SIZE) +
         rvvk_array_size(rows * depth, format->activation_size) +
         rvvk_array_size(outputs, format->output_size);
}

#endif  // RVVK_CONV_FILTER_H
