#include "conv/checks/direct.h"

static rvvk_status invoke(const struct problem *p) {
  return subject(&p->conv, p->x, p->weights, p->y, p->post, p->work);
}

static const void *arrange(const struct problem *p, const element *weights) {
  void *packed = guarded_aligned(CONV_FUNCTION(packed_size)(&p->conv));
  if (CONV_FUNCTION(pack)(&p->conv, weights, p->bias, packed) != RVVK_OK) {
    fail("packing is refused");
  }
  return packed;
}

static size_t scratch_size(const rvvk_convolution *conv) {
  return CONV_FUNCTION(scratch_size)(conv);
}

static void check_other_filters(struct problem good) {
  good.conv.height.kernel = 1;
  good.conv.width.kernel = 3;
  good.weights = arrange(&good, random_elements(weight_count(&good.conv), -1, 1));
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, it.conv.height.kernel = 3, it.conv.width.kernel = 1);
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, it.conv.groups /= 2, it.conv.in_channels /= 2,
              it.conv.out_channels /= 2);
}

// Patches that are read in place: whole rows of the window, taps, and parts of taps.
static void check_runs(rvvk_layout layout) {
  // Groups, inputs, and the window's height and width.
  const size_t sizes[][4] = {{1, 3, 3, 3}, {1, 2, 6, 5}, {1, 21, 3, 3},
                             {2, 9, 2, 3}, {1, 8, 1, 1}, {1, 270, 1, 2}};
  for (size_t i = 0; layout == RVVK_NHWC && i < sizeof sizes / sizeof *sizes; i++) {
    const size_t *s = sizes[i];
    rvvk_convolution conv = random_convolution(layout, s[0], s[1], 2, 2, i == 0 ? 37 : 5);
    conv.height.kernel = s[2];
    conv.width.kernel = s[3];
    conv.width.dilation = i < 3 ? 1 : conv.width.dilation;
    check_convolution(conv, WHOLE, NO_CHAIN);
  }
  if (layout == RVVK_NHWC) {
    check_convolution(tiled_convolution(sizeof(element)), WHOLE, NO_CHAIN);
    check_convolution(crowded_convolution(sizeof(element)), WHOLE, NO_CHAIN);
  }
  for (size_t i = 0; i < (job_effort() == QUICK ? 2 : GROUPED_CASES); i++) {
    const size_t number = job_effort() == QUICK ? 1 + (2 * i) : i;
    check_convolution(grouped_convolution(layout, number), WHOLE, ANY_CHAIN);
  }
  if (job_effort() != QUICK) {
    // Without scratch, a band holds only some rows of the first, and some pixels of the second.
    check_convolution(random_convolution(layout, 1, 40, 2, 17, 9), WHOLE, NO_CHAIN);
    rvvk_convolution line = random_convolution(layout, 1, 40, 2, 1, 250);
    line.height = (rvvk_conv_axis){1, 1, 1, 1, 1, 0};
    check_convolution(line, WHOLE, NO_CHAIN);
  }
  if (conventions_apply() && !job_has("steps")) {
    check_padding(layout, 3, 3, INFINITY, true);
    check_padding(layout, 22, 3, INFINITY, true);
  }
}

void check(any_function *kernel) { check_direct(kernel, check_other_filters, check_runs); }
