// Which method a depthwise convolution takes, and how much of it is done at a time.

#ifndef RVVK_DEPTHWISE_SHAPE_H
#define RVVK_DEPTHWISE_SHAPE_H

#include "rvvk_geometry.h"

// Brings a line into the cache. Nothing waits for it.
// NOLINTNEXTLINE(performance-no-int-to-ptr): addresses in the padding are kept as integers
#define rvvk_touch(address) ((void)*(const volatile char *)(address))

typedef enum { RVVK_BY_TILES, RVVK_BY_SLIDING, RVVK_BY_LINES, RVVK_METHODS } rvvk_method;

static inline bool rvvk_can_slide(const rvvk_convolution *conv) {
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  if (h->kernel != 3 || w->kernel != 3 || w->stride > 2 || h->input == 0 || w->input == 0) {
    return false;
  }
  if (conv->layout == RVVK_NHWC) {
    return (w->stride == 1 || w->dilation == 1) &&
           (size_t)RVVK_MAX(w->padding, 0) <= 2 * w->dilation;
  }
  const bool middles_are_inside =
      w->padding <= 1 && rvvk_input_under(w, w->output - 1, 1) < w->input;
  return h->stride == w->stride && h->dilation == 1 && w->dilation == 1 && h->padding <= 2 &&
         middles_are_inside;
}

// Each adds the terms in an order of its own, so this depends on nothing but the problem.
static inline rvvk_method rvvk_depthwise_method(const rvvk_convolution *conv) {
  const rvvk_conv_axis *h = &conv->height;
  const bool is_line = h->input == 1 && h->output == 1 && h->kernel == 1 && h->padding == 0;
  if (conv->layout == RVVK_NCHW && is_line) {
    return RVVK_BY_LINES;
  }
  return rvvk_can_slide(conv) ? RVVK_BY_SLIDING : RVVK_BY_TILES;
}

// What a winner is chosen by: the method, the layout, and then how many elements lie side by side
// for a vector to take. As one number, it lets no method take the winner of another.
static inline size_t rvvk_depthwise_kind(const rvvk_convolution *conv) {
  if (conv == NULL || (unsigned)conv->layout > RVVK_NHWC) {
    return 0;
  }
  const size_t lanes = conv->layout == RVVK_NHWC ? conv->groups : conv->width.output;
  const size_t way = 2 * (size_t)rvvk_depthwise_method(conv) + conv->layout;
  return 10000 * (1 + way) + RVVK_MIN(lanes, 4999);
}

// The inputs of a call that slides whole vectors, if they are enough for memory to set its speed.
static inline size_t rvvk_depthwise_bulk(const rvvk_convolution *conv) {
  if (rvvk_depthwise_kind(conv) % 10000 < 32 || !rvvk_can_slide(conv)) {
    return 0;
  }
  const size_t inputs = conv->groups * conv->height.input * conv->width.input;
  return inputs > 65536 ? inputs : 0;
}

// At a stride of 1, outputs that are `dilation` apart have a dense window over inputs as far apart.
typedef struct {
  rvvk_conv_axis axis;
  size_t first_input;
} rvvk_phase;

// That of `begin`, whose outputs stop before `end`.
static inline rvvk_phase rvvk_phase_of(const rvvk_conv_axis *axis, size_t begin, size_t end) {
  const int64_t gap = (int64_t)axis->dilation, start = rvvk_window_start(axis, begin);
  const int64_t first = start % gap + (start % gap < 0 ? gap : 0);
  const size_t inputs = (size_t)(((int64_t)axis->input - first + gap - 1) / gap);
  const size_t outputs = (end - begin - 1) / axis->dilation + 1;
  return (rvvk_phase){{inputs, outputs, axis->kernel, 1, 1, (ptrdiff_t)((first - start) / gap)},
                      inputs > 0 ? (size_t)first : 0};
}

// A slab is a band of matrices. One vector after another goes through all of them, and finds in
// cache what the one before has left. Channels first, this is how many there are from `first` on.
static inline size_t rvvk_band_of_planes(const rvvk_convolution *conv, size_t first,
                                         size_t element_size) {
  enum { BYTES_IN_L1 = 8 << 10 };
  // A vector has less to do in a line than in a plane, and leaves less for the next.
  const size_t bytes = conv->height.input == 1 ? 2 * BYTES_IN_L1 : BYTES_IN_L1;
  const size_t planes = bytes / RVVK_MAX(conv->height.input * conv->width.input * element_size, 1);
  return RVVK_MIN(RVVK_MAX(planes, 1), conv->groups - first);
}

// The same, channels last.
static inline size_t rvvk_band_of_rows(const rvvk_convolution *conv, size_t first,
                                       size_t element_size, bool slides, bool warms) {
  enum { BYTES_IN_L2 = 64 << 10, ROWS = 8 };
  const rvvk_conv_axis *h = &conv->height;
  if (!slides) {
    return RVVK_MIN(ROWS, h->output - first);
  }
  // Rows share their weights only if no tap is in the padding.
  if (rvvk_taps_inside(h, first).count < h->kernel) {
    return 1;
  }
  const size_t rows =
      warms ? BYTES_IN_L2 / h->stride / (conv->width.input * conv->groups * element_size) : ROWS;
  return rvvk_first_reaching(h, h->kernel - 1, h->input, first,
                             RVVK_MIN(first + RVVK_MAX(rows, 1), h->output)) -
         first;
}

// Channels last, reads in order those rows of the image that are new to so many output rows. A
// prefetcher follows that, as it does not follow a vector from pixel to pixel.
static inline void rvvk_warm_rows(const rvvk_convolution *conv, const void *image, size_t first,
                                  size_t count, size_t element_size) {
  enum { LINE_BYTES = 64 };
  const rvvk_conv_axis *h = &conv->height;
  const int64_t reach = rvvk_window_reach(h), start = rvvk_window_start(h, first);
  const int64_t begin = RVVK_MAX(start + RVVK_MAX(reach - (int64_t)h->stride, 0), 0);
  const int64_t end = RVVK_MIN(rvvk_window_start(h, first + count - 1) + reach, (int64_t)h->input);
  const size_t row_bytes = conv->width.input * conv->groups * element_size;
  uintptr_t at = (uintptr_t)image + (size_t)begin * row_bytes;
  for (size_t left = begin < end ? (size_t)(end - begin) * row_bytes / (8 * LINE_BYTES) : 0;
       left != 0; left--, at += 8 * LINE_BYTES) {
    rvvk_touch(at + 0 * LINE_BYTES);
    rvvk_touch(at + 1 * LINE_BYTES);
    rvvk_touch(at + 2 * LINE_BYTES);
    rvvk_touch(at + 3 * LINE_BYTES);
    rvvk_touch(at + 4 * LINE_BYTES);
    rvvk_touch(at + 5 * LINE_BYTES);
    rvvk_touch(at + 6 * LINE_BYTES);
    rvvk_touch(at + 7 * LINE_BYTES);
  }
}

#endif  // RVVK_DEPTHWISE_SHAPE_H
