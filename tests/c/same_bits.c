// Every target's winners give the same bits, whatever their tiles and whether they are assembly.

#include <string.h>

#include "threads.h"

enum { CHANNELS = 37, HEIGHT = 7, WIDTH = 27, COUNT = CHANNELS * HEIGHT * WIDTH };

static _Alignas(max_align_t) char packed[1 << 16];
static float x[COUNT];
static float y[COUNT];
static float first[COUNT];

static void compare(char **targets, rvvk_layout layout, size_t groups, size_t kernel,
                    size_t stride) {
  const rvvk_conv_axis height = {HEIGHT, HEIGHT / stride, kernel, stride, 1, (ptrdiff_t)kernel / 2};
  const rvvk_conv_axis width = {WIDTH, WIDTH / stride, kernel, stride, 1, (ptrdiff_t)kernel / 2};
  const rvvk_convolution conv = {layout,   1,      groups, groups > 1 ? groups : 3,
                                 CHANNELS, height, width};
  for (size_t i = 0; targets[i]; i++) {
    EXPECT(rvvk_select(targets[i]) == RVVK_OK &&
           rvvk_f32_conv_pack(&conv, x, x, packed) == RVVK_OK);
    float *out = memset(i ? y : first, 0, sizeof y);
    const rvvk_status status = groups > 1 ? rvvk_f32_conv_depthwise(&conv, x, x, x, out, NULL, NULL)
                                          : rvvk_f32_conv(&conv, x, packed, out, NULL, NULL);
    EXPECT(status == RVVK_OK && out[1] != 0 && same(out, first, COUNT));
  }
}

int main(int argc, char **argv) {
  EXPECT(argc > 2);
  fill_unevenly(x, COUNT);
  for (size_t i = 0; i < 16; i++) {
    compare(argv + 1, i % 2 ? RVVK_NHWC : RVVK_NCHW, i & 2 ? CHANNELS : 1, i & 4 ? 5 : 3,
            1 + (i / 8));
  }
}
