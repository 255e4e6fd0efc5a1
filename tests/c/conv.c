// conv TARGET: convolution on its hard cases. With a further argument, only the short ones.

#include <string.h>

#include "threads.h"

enum { CHANNELS = 20, SIDE = 9, COUNT = CHANNELS * SIDE * SIDE };

static const rvvk_conv_axis FLAT = {1, 1, 1, 1, 1, 0};
static _Alignas(max_align_t) char packed[1 << 15];
static float x[COUNT];
static float weights[CHANNELS * CHANNELS * 9];
static float y[COUNT];
static float whole[COUNT];
static rvvk_convolution conv;

// The first and last windows lie wholly in the padding, and give the bias.
static void one_dimension_with_wide_padding(rvvk_layout layout) {
  const rvvk_convolution line = {layout, 1, 1, 1, 1, FLAT, {2, 6, 3, 1, 1, 3}};
  const float input[] = {1, 2};
  const float taps[] = {100, 10, 1};
  const float bias[] = {0.5f};
  const float want[] = {0.5f, 1.5f, 12.5f, 120.5f, 200.5f, 0.5f};
  EXPECT(rvvk_f32_conv_pack(&line, taps, bias, packed) == RVVK_OK);
  yardstick_mark();
  EXPECT(rvvk_f32_conv(&line, input, packed, y, NULL, NULL) == RVVK_OK);
  yardstick_mark();
  yardstick_mark();
  EXPECT(rvvk_f32_conv_depthwise(&line, input, taps, bias, whole, NULL, NULL) == RVVK_OK);
  yardstick_mark();
  EXPECT(same(y, want, 6) && same(whole, want, 6));
}

// A part that ran twice would add twice.
static const rvvk_postop SUM = {.op = RVVK_OP_SUM, .alpha = 1};

static rvvk_status general(const rvvk_work *work) {
  return rvvk_f32_conv(&conv, x, packed, y, &(rvvk_postops){1, &SUM}, work);
}

static rvvk_status depthwise(const rvvk_work *work) {
  return rvvk_f32_conv_depthwise(&conv, x, weights, NULL, y, &(rvvk_postops){1, &SUM}, work);
}

static void threads_change_no_bit(part_function *function, rvvk_layout layout, size_t groups) {
  const rvvk_conv_axis axis = {SIDE, SIDE, 3, 1, 1, 1};
  conv = (rvvk_convolution){layout, 1, groups, CHANNELS, CHANNELS, axis, axis};
  EXPECT(rvvk_f32_conv_packed_size(&conv) <= sizeof packed);
  EXPECT(rvvk_f32_conv_pack(&conv, weights, NULL, packed) == RVVK_OK);
  memset(y, 0, sizeof y);
  EXPECT(function(NULL) == RVVK_OK);
  memcpy(whole, y, sizeof y);
  memset(y, 0, sizeof y);
  on_threads(function);
  EXPECT(same(y, whole, COUNT) && y[0] != 0);
}

int main(int argc, char **argv) {
  EXPECT(argc > 1 && rvvk_select(argv[1]) == RVVK_OK);
  one_dimension_with_wide_padding(RVVK_NCHW);
  one_dimension_with_wide_padding(RVVK_NHWC);
  if (argc > 2) {
    return 0;
  }
  fill_unevenly(x, COUNT);
  fill_unevenly(weights, sizeof weights / sizeof *weights);
  for (size_t i = 0; i < 2; i++) {
    threads_change_no_bit(general, i ? RVVK_NHWC : RVVK_NCHW, 1);
    threads_change_no_bit(depthwise, i ? RVVK_NHWC : RVVK_NCHW, CHANNELS);
  }
  conv.groups = 0;
  EXPECT(rvvk_f32_conv_packed_size(&conv) == 0 && general(NULL) == RVVK_INVALID_ARGUMENT);
  EXPECT(rvvk_f32_conv_depthwise(NULL, x, weights, NULL, y, NULL, NULL) == RVVK_INVALID_ARGUMENT);
}
