// The shapes on which general and depthwise convolution are checked.

#include "conv/checks/problem.h"

static double allowed_error(struct terms terms) { return error_of_a_sum(terms); }

static rvvk_convolution small_convolution(void) {
  return random_convolution(RVVK_NHWC, 2, 1, 2, 2, 2);
}

static void check_layout(rvvk_layout layout) {
  const size_t lanes = (size_t)job_value("axis_lmul", 4) * vector_bytes() / sizeof(element);
  // Inputs, outputs, height and width: the edges of vectors, and then several blocks of each.
  const size_t sizes[][4] = {{lanes + 1, 3, 2, 4},
                             {2, lanes + 1, 1, 7},
                             {1, (2 * lanes) - 1, 2, 2},
                             {1, 2, 2, lanes + 1},
                             {2, 1, 1, (2 * lanes) - 1},
                             {0, 2, 1, 2},
                             {2, 2, 0, 3},
                             {131, 2, 3, 3},
                             {1, 520, 1, 5},
                             {2, 1, 5, 520}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    const size_t *s = sizes[i];
    check_convolution(random_convolution(layout, 1, s[0], s[1], s[2], s[3]), s[0] > 8 ? WHOLE : ANY,
                      s[1] * s[3] < 512 || job_effort() != QUICK ? ANY_CHAIN : NO_CHAIN);
  }
  for (size_t i = 0; i < 8; i++) {
    rvvk_convolution conv = random_convolution(layout, 1 + random_below(3), 1 + random_below(4),
                                               1 + random_below(4), 1 + random_below(5), 1 + i);
    conv.batch += i % 2;
    check_convolution(conv, i % 3 == 0 ? WHOLE : ANY, ANY_CHAIN);
  }
  // A fused chain's own range is not the convolution's.
  if (conventions_apply() && !job_has("steps")) {
    check_convolution(random_convolution(layout, 1, 1, 3, 2, 3), HUGE_SUMS, NO_CHAIN);
    check_convolution(random_convolution(layout, 1, 1, 3, 2, 3), TINY_SUMS, NO_CHAIN);
  }
}

// Sums in f16 would stop at 2,048.
static void check_long_sum(rvvk_layout layout) {
  const rvvk_conv_axis axis = {48, 1, 48, 1, 1, 0};
  const rvvk_convolution conv = {layout, 1, DEPTHWISE ? 2 : 1, DEPTHWISE ? 2 : 1, 2, axis, axis};
  struct problem p = {.conv = conv, .x = random_elements(input_count(&conv), 1, 1)};
  p.weights = arrange(&p, random_elements(weight_count(&conv), 1, 1));
  const element *y = run_once(p);
  if (value_of(y[0]) != 48 * 48 || value_of(y[1]) != 48 * 48) {
    fail("%d ones add up to %g and %g", 48 * 48, value_of(y[0]), value_of(y[1]));
  }
  release_buffers();
}

// `own` tries the shapes that take paths of their own.
static void check_direct(any_function *kernel, void (*refusals)(struct problem),
                         void (*own)(rvvk_layout)) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_convolution(given_convolution(RVVK_NCHW), ANY, NO_CHAIN);
    check_convolution(given_convolution(RVVK_NHWC), ANY, NO_CHAIN);
    return;
  }
  check_refusals(refusals);
  for (size_t round = 0; round < (job_effort() == QUICK ? 1 : 4); round++) {
    check_layout(RVVK_NCHW);
    check_layout(RVVK_NHWC);
    own(RVVK_NCHW);
    own(RVVK_NHWC);
  }
  if (SUM_ROUNDING < ELEMENT_EPSILON / 2 && !job_has("steps")) {
    check_long_sum(RVVK_NCHW);
    check_long_sum(RVVK_NHWC);
  }
  if (job_effort() != QUICK) {
    // Several blocks of pixels, channels and K at once.
    const rvvk_layout layout = job_takes(0) ? RVVK_NCHW : RVVK_NHWC;
    rvvk_convolution conv = random_convolution(layout, 1, 33, 133, 7, 9);
    conv.height.kernel = conv.width.kernel = 2;
    check_convolution(conv, WHOLE, ANY_CHAIN);
  }
}

// A `weight` that is not finite lies over the padding for the first output of each row.
static void check_padding(rvvk_layout layout, size_t channels, size_t kernel, double weight,
                          bool gives_nan) {
  const rvvk_conv_axis height = {kernel + 1, 2, kernel, 1, 1, 0};
  const rvvk_conv_axis width = {kernel + 1, 3, kernel, 1, 1, 1};
  const rvvk_convolution conv = {layout, 1,    DEPTHWISE ? channels : 1, channels, channels,
                                 height, width};
  element *weights = random_elements(weight_count(&conv), 0.5, 1);
  for (size_t channel = 0; channel < channels; channel++) {
    weights[channel * weight_count(&conv) / channels] = element_of(weight);
  }
  struct problem p = {.conv = conv, .x = random_elements(input_count(&conv), 0.5, 1)};
  p.weights = arrange(&p, weights);
  // A clip leaves a NaN as it is.
  const rvvk_postop clip = {.op = RVVK_OP_CLIP, .alpha = -1, .beta = INFINITY};
  p.post = &(rvvk_postops){1, &clip};
  const element *y = run_once(p);
  for (size_t i = 0; i < output_count(&conv); i++) {
    const double value = value_of(y[i]);
    const bool is_padded = (layout == RVVK_NHWC ? i / channels : i) % width.output == 0;
    const int over_padding = gives_nan ? FP_NAN : FP_NORMAL;
    if (fpclassify(value) != (is_padded ? over_padding : fpclassify(weight))) {
      fail("with a weight of %g, element %zu is %g", weight, i, value);
    }
  }
  release_buffers();
}
