#include "conv/checks/direct.h"

static rvvk_status invoke(const struct problem *p) {
  return subject(&p->conv, p->x, p->weights, p->bias, p->y, p->post, p->work);
}

static const void *arrange(const struct problem *p, const element *weights) {
  const size_t taps = p->conv.height.kernel * p->conv.width.kernel;
  element *arranged = guarded_elements(weight_count(&p->conv));
  for (size_t i = 0; i < weight_count(&p->conv); i++) {
    arranged[p->conv.layout == RVVK_NHWC ? (i % taps * p->conv.groups) + (i / taps) : i] =
        weights[i];
  }
  return arranged;
}

static size_t scratch_size(const rvvk_convolution *conv) {
  (void)conv;
  return 0;
}

static void check_other_groups(struct problem good) {
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.conv.out_channels *= 2);
}

// The windows that have code of their own.
static void check_windows(rvvk_layout layout) {
  const size_t lanes = vector_bytes() / sizeof(element);
  for (size_t i = 0; i < 14; i++) {
    const size_t kernel = i < 10 ? 3 : 5;
    const size_t stride = 1 + (i % 2 * (layout == RVVK_NHWC));
    // One side is long: a few vectors, more rows than make a band, or more than any tile has.
    const size_t across = i % 5 < 2 ? 1 + random_below((layout == RVVK_NHWC ? 3 : 8) * lanes) : 2;
    const size_t height = 1 + random_below(i % 5 == 2 ? 19 : 4);
    const size_t other = 1 + random_below(i % 5 == 3 ? 17 : 3);
    rvvk_convolution conv = layout == RVVK_NHWC
                                ? random_convolution(layout, 1, 1, across, height, other)
                                : random_convolution(layout, 1, 1, other, height, across);
    conv.batch += i == 3;
    // Some keep a random axis.
    conv.height = i % 7 == 6 ? conv.height : usual_axis(height, kernel, stride);
    conv.width = i % 7 == 4 ? conv.width : usual_axis(conv.width.output, kernel, stride);
    conv.height.kernel = conv.width.kernel = kernel;
    check_convolution(conv, i % 3 == 0 ? ANY : WHOLE, (enum chain)random_below(3));
  }
  if (conventions_apply() && !job_has("steps")) {
    check_padding(layout, 2, 3, INFINITY, false);
    check_padding(layout, 2, 3, NAN, false);
    check_padding(layout, 2, 5, INFINITY, false);
  }
}

void check(any_function *kernel) { check_direct(kernel, check_other_groups, check_windows); }
