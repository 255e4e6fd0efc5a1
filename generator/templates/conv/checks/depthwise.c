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

static rvvk_conv_axis dilated_axis(size_t output, size_t kernel, size_t stride, size_t dilation) {
  rvvk_conv_axis axis = usual_axis(output, ((kernel - 1) * dilation) + 1, stride);
  axis.kernel = kernel;
  axis.dilation = dilation;
  return axis;
}

// Windows that slide, and one for each run of taps: the side, the stride and the dilation.
static const size_t WINDOWS[][3] = {{3, 1, 1}, {3, 2, 1}, {3, 1, 2}, {3, 1, 1},
                                    {3, 2, 1}, {3, 1, 3}, {5, 1, 1}, {5, 2, 1},
                                    {7, 1, 1}, {4, 1, 2}, {9, 2, 1}, {9, 1, 1}};

static void check_window(rvvk_layout layout, const size_t window[3]) {
  const size_t lanes = vector_bytes() / sizeof(element);
  const size_t kernel = window[0];
  // One side is long: a few vectors, more rows than make a band, or more than any tile has.
  const size_t side = random_below(4);
  const size_t most_across = (layout == RVVK_NHWC || kernel > 3 ? 3 : 8) * lanes;
  const size_t across = 1 + random_below(side < 2 ? most_across : 2);
  const size_t matrices = 1 + random_below(side == 2 ? 11 : 3);
  const size_t rows = 1 + random_below(side == 3 || kernel > 5 ? 17 : 4);
  rvvk_convolution conv = layout == RVVK_NHWC
                              ? random_convolution(layout, 1, 1, across, matrices, rows)
                              : random_convolution(layout, 1, 1, matrices, rows, across);
  conv.batch += side == 2 && random_below(2);
  // Some keep a random axis. A large window is long only the way that runs go, which saves time.
  rvvk_conv_axis *const axes[] = {&conv.height, &conv.width};
  for (size_t i = 0; i < 2; i++) {
    const size_t taps = kernel > 3 && i != (layout == RVVK_NHWC) ? 2 : kernel;
    if (random_below(8) > 0) {
      *axes[i] = dilated_axis(axes[i]->output, taps, window[1], window[2]);
    }
    axes[i]->kernel = taps;
  }
  check_convolution(conv, random_below(3) ? WHOLE : ANY, (enum chain)random_below(ANY_TAIL + 1));
}

// Every walk. Channels first, a row ends in a vector of each size.
static void check_walks(rvvk_layout layout) {
  const size_t lanes = vector_bytes() / sizeof(float);
  for (size_t i = 0; i < 4; i++) {
    const size_t stride = 1 + (i % 2);
    const size_t width = layout == RVVK_NHWC ? 3 : ((5 + (i / 2)) * lanes) - random_below(2);
    rvvk_convolution conv = random_convolution(layout, 1, 1, 2, 4, width);
    conv.height = (rvvk_conv_axis){4 * stride, 4, 3, stride, 1, 1};
    conv.width = (rvvk_conv_axis){(width * stride) - random_below(stride), width, 3, stride, 1, 1};
    check_convolution(conv, WHOLE, i / 2 ? ANY_TAIL : LONE_CLIP);
  }
}

// Lines end in a vector of each size too. Some of their vectors reach no padding.
static void check_lines(void) {
  for (size_t i = 0; i < 3; i++) {
    const size_t width = ((8 + (4 >> i)) * vector_bytes() / sizeof(float)) - random_below(2);
    rvvk_convolution conv = random_convolution(RVVK_NCHW, 1, 1, 2, 1, width);
    conv.height = (rvvk_conv_axis){1, 1, 1, 1, 1, 0};
    conv.width = dilated_axis(width, 2 + random_below(4), 1 + (i == 2), 1 + (i == 1));
    check_convolution(conv, WHOLE, i ? ANY_CHAIN : ANY_TAIL);
  }
}

// The shapes that have code of their own.
static void check_windows(rvvk_layout layout) {
  check_walks(layout);
  for (size_t i = 0; i < sizeof WINDOWS / sizeof *WINDOWS; i++) {
    check_window(layout, WINDOWS[i]);
  }
  // Parts divide these channels.
  for (size_t i = 0; layout == RVVK_NHWC && i < 2; i++) {
    rvvk_convolution conv = random_convolution(layout, 1, 1, 131, 2, 2);
    conv.height = conv.width = usual_axis(2, 3, 1);
    check_convolution(conv, WHOLE, i ? ANY_CHAIN : ANY_TAIL);
  }
  if (layout == RVVK_NCHW) {
    check_lines();
  }
  if (conventions_apply() && !job_has("steps")) {
    check_padding(layout, 2, 3, INFINITY, false);
    check_padding(layout, 2, 3, NAN, false);
    check_padding(layout, 2, 5, INFINITY, false);
  }
}

void check(any_function *kernel) { check_direct(kernel, check_other_groups, check_windows); }
