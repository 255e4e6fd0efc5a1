// Which depthwise convolutions slide their weights over the input, and how far at a time.

#ifndef RVVK_DEPTHWISE_SHAPE_H
#define RVVK_DEPTHWISE_SHAPE_H

#include "rvvk_geometry.h"

// Brings a line into the cache. Nothing waits for it.
// NOLINTNEXTLINE(performance-no-int-to-ptr): addresses in the padding are kept as integers
#define rvvk_touch(address) ((void)*(const volatile char *)(address))

// Sliding adds the terms in an order of its own, so this depends on nothing but the problem.
static inline bool rvvk_can_slide(const rvvk_convolution *conv) {
  const rvvk_conv_axis *h = &conv->height, *w = &conv->width;
  if (h->kernel != 3 || w->kernel != 3 || w->dilation != 1 || h->input == 0 || w->input == 0) {
    return false;
  }
  if (conv->layout == RVVK_NHWC) {
    return w->stride <= 2 && w->padding <= 2;
  }
  const bool middles_are_inside =
      w->padding <= 1 && rvvk_input_under(w, w->output - 1, 1) < w->input;
  return w->stride == 1 && h->stride == 1 && h->dilation == 1 && h->padding <= 2 &&
         middles_are_inside;
}

// How many elements lie side by side for a vector to take, by which LMUL is chosen.
static inline size_t rvvk_depthwise_lanes(const rvvk_convolution *conv) {
  return conv == NULL ? 0 : conv->layout == RVVK_NHWC ? conv->groups : conv->width.output;
}

// How many matrices from `first` on make one slab. One vector after another goes through all of
// them, and finds in cache what the one before has left.
static inline size_t rvvk_band(const rvvk_convolution *conv, size_t first, size_t element_size,
                               bool warms) {
  enum { BYTES_IN_L1 = 8 << 10, BYTES_IN_L2 = 64 << 10, ROWS = 8 };
  const rvvk_conv_axis *h = &conv->height;
  if (conv->layout == RVVK_NCHW) {
    const size_t planes = BYTES_IN_L1 / (h->input * conv->width.input * element_size);
    return RVVK_MIN(RVVK_MAX(planes, 1), conv->groups - first);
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
