#include "conv/checks/problem.h"

static size_t tile;

static rvvk_status invoke(const struct problem *p) {
  return subject(&p->conv, p->x, p->weights, p->y, p->post, p->work);
}

static const void *arrange(const struct problem *p, const element *weights) {
  tile = tile ? tile : (size_t)job_value("tile", 4);
  void *packed = guarded_aligned(rvvk_f32_conv_winograd_packed_size(&p->conv, tile));
  if (rvvk_f32_conv_winograd_pack(&p->conv, tile, weights, p->bias, packed) != RVVK_OK) {
    fail("packing is refused");
  }
  return packed;
}

static size_t scratch_size(const rvvk_convolution *conv) {
  return rvvk_f32_conv_winograd_scratch_size(conv);
}

// The stated bound would let a lost term pass. Random inputs stay far below it, and below this.
static double allowed_error(struct terms terms) {
  const double share = tile == 2 ? 0x1p-20 : 0x1p-16;
  return tile == 2 && terms.are_whole ? 0 : share * terms.most;
}

static rvvk_convolution dense(rvvk_layout layout, size_t inputs, size_t outputs, size_t height,
                              size_t width) {
  rvvk_conv_axis axes[] = {{.output = height}, {.output = width}};
  for (size_t i = 0; i < 2; i++) {
    axes[i].kernel = 3;
    axes[i].stride = axes[i].dilation = 1;
    axes[i].padding = random_below(2) ? 1 : (ptrdiff_t)random_below(8) - 2;
    axes[i].input = random_below(2) ? axes[i].output : random_below(axes[i].output + 6);
  }
  return (rvvk_convolution){layout, 1, 1, inputs, outputs, axes[0], axes[1]};
}

static rvvk_convolution small_convolution(void) { return dense(RVVK_NHWC, 2, 2, 2, 2); }

static void check_other_windows(struct problem good) {
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.conv.height.kernel = 1);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.conv.width.stride = 2);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.conv.height.dilation = 2);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.conv.groups = 2);
  const void *weights_of_a_gemm = (const char *)good.weights + 64;
  EXPECT_WITH(good, RVVK_BAD_WEIGHTS, it.weights = weights_of_a_gemm);
}

static void check_layout(rvvk_layout layout) {
  const size_t lanes = 4 * vector_bytes() / sizeof(element);
  // Inputs, outputs, height and width: edges, several runs and blocks of tiles, and parts by
  // columns.
  const size_t sizes[][4] = {{0, 2, 1, 2},         {2, 2, 0, 3},  {1, 1, 9, 6},  {35, 3, 3, 5},
                             {2, lanes + 1, 2, 5}, {1, 2, 3, 37}, {1, 200, 1, 2}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    const size_t *s = sizes[i];
    rvvk_convolution conv = dense(layout, s[0], s[1], s[2], s[3]);
    conv.batch += i == 2;
    check_convolution(conv, i % 2 ? WHOLE : ANY, i < 6 ? (enum chain)random_below(3) : NO_CHAIN);
  }
  if (layout == RVVK_NHWC && tile == 2) {
    // Each of Winograd's tiles is one row of the product. A large block of those needs scratch,
    // and all of the problem in one part.
    const rvvk_convolution tiled = tiled_convolution(sizeof(element));
    const size_t width = tile * tiled.width.output;
    check_twice(dense(layout, tiled.in_channels, tiled.out_channels, 1, width), WHOLE, NO_CHAIN,
                false);
  }
  if (job_effort() != QUICK) {
    check_convolution(dense(layout, 3, 5, 33, 35), ANY, ANY_CHAIN);
    check_convolution(dense(layout, job_takes(0) ? 300 : 530, 3, 3, 7), WHOLE, LONE_CLIP);
  }
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  for (tile = 2; tile <= 4; tile += 2) {
    for (rvvk_layout layout = RVVK_NCHW; layout <= RVVK_NHWC; layout++) {
      if (job_effort() == GIVEN) {
        check_convolution(given_convolution(layout), ANY, NO_CHAIN);
      } else {
        check_layout(layout);
      }
    }
  }
  if (job_effort() != GIVEN) {
    tile = 4;
    check_refusals(check_other_windows);
  }
}
