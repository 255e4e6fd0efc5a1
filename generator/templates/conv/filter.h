// The packed weights of a convolution, the blocks that it is cut into, and the scratch that those
// take.

#ifndef RVVK_CONV_FILTER_H
#define RVVK_CONV_FILTER_H

#include "rvvk_format.h"
#include "rvvk_geometry.h"

// The most pixels and output channels in a block, and the most runs in its steps of K.
enum { RVVK_CONV_ROWS = 56, RVVK_CONV_COLUMNS = 256, RVVK_CONV_RUNS = 9 };
enum { RVVK_LONGEST_RUN = 256 };  // in steps
// Small groups run together, up to so many outputs. Those of one input have at most so many taps.
enum { RVVK_MERGED_CHANNELS = 64, RVVK_MERGED_TAPS = 64 };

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

// The largest blocks of any variant, and where their arrays lie in scratch. The sums come first.
typedef struct {
  size_t rows, columns, steps;
  size_t values_at, starts_at, patches_at, band_at, end;
} rvvk_conv_room;

enum { RVVK_BAND_ON_STACK = 16 * 1024, RVVK_LARGEST_BAND = 160 * 1024 };

// The bytes of a band that holds a whole image, with elements of that size, or 0 if none is made.
static inline size_t rvvk_whole_band_size(const rvvk_convolution *conv, size_t size) {
  if (conv->layout == RVVK_NHWC && conv->groups == 1) {
    return 0;
  }
  const size_t plane = RVVK_MIN(conv->height.input * conv->width.input, RVVK_LARGEST_BAND);
  const size_t merged = RVVK_MIN(conv->out_channels, RVVK_MERGED_CHANNELS);
  return plane * (RVVK_MAX(conv->in_channels, merged) * size + RVVK_CACHE_LINE);
}

static inline rvvk_conv_room rvvk_lay_out_convolution(const rvvk_format *format,
                                                      const rvvk_convolution *conv, bool on_stack) {
  enum { STEPS = 640, STEPS_ON_STACK = 192 };
  const size_t size = format->activation_size, k = rvvk_patch_size(conv);
  const size_t n = conv->out_channels / conv->groups, inputs = conv->in_channels / conv->groups;
  const size_t merged = conv->groups > 1 ? RVVK_MIN(conv->out_channels, RVVK_MERGED_CHANNELS) : 0;
  const size_t shrink = on_stack ? 2 : 1;
  const size_t most_band = on_stack ? RVVK_BAND_ON_STACK : RVVK_LARGEST_BAND;
  const size_t most_steps = rvvk_whole_blocks(format->weights, on_stack ? STEPS_ON_STACK : STEPS);
  rvvk_conv_room room = {
      .rows = RVVK_MIN(conv->height.output * conv->width.output, RVVK_CONV_ROWS / shrink),
      .columns = RVVK_MIN(RVVK_MAX(n, merged), RVVK_CONV_COLUMNS / shrink),
      .steps = RVVK_MIN(k, most_steps),
  };
  const size_t runs = RVVK_MIN(k + 1, RVVK_CONV_RUNS);
  room.values_at = rvvk_array_size(room.rows * room.columns, RVVK_SUM_SIZE);
  // One more channel waits there for its post-ops.
  room.starts_at =
      room.values_at + rvvk_array_size(room.rows * (room.columns + 1), format->output_size);
  // With room to align the pointers.
  room.patches_at = room.starts_at + rvvk_array_size(room.rows * runs + 1, sizeof(void *));
  const size_t patches = (room.rows + 1) * rvvk_staggered(room.steps * size);
  const size_t weights = (inputs == 1) * merged * (RVVK_MIN(k, RVVK_MERGED_TAPS) + 1) * size;
  room.band_at = room.patches_at + rvvk_array_size(RVVK_MAX(patches, weights), 1);
  const size_t band = rvvk_whole_band_size(conv, size);
  room.end = room.band_at + RVVK_MIN(band, most_band);
  return room;
}

static inline size_t rvvk_convolution_scratch_size(const rvvk_format *format,
                                                   const rvvk_convolution *conv) {
  return rvvk_lay_out_convolution(format, conv, false).end;
}

#endif  // RVVK_CONV_FILTER_H
