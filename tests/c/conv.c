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
  BETWEEN_MARKS(EXPECT(rvvk_f32_conv(&line, input, packed, y, NULL, NULL) == RVVK_OK));
  BETWEEN_MARKS(
      EXPECT(rvvk_f32_conv_depthwise(&line, input, taps, bias, whole, NULL, NULL) == RVVK_OK));
  EXPECT(same(y, want, 6) && same(whole, want, 6));
}

static void infinite_weight_over_the_padding(void) {
  const rvvk_convolution line = {RVVK_NHWC, 1, 1, 1, 1, FLAT, {1, 1, 2, 1, 1, 1}};
  const float input[] = {3};
  const float taps[] = {INFINITY, 2};
  EXPECT(rvvk_f32_conv_pack(&line, taps, NULL, packed) == RVVK_OK);
  EXPECT(rvvk_f32_conv(&line, input, packed, y, NULL, NULL) == RVVK_OK && isnan(y[0]));
  EXPECT(rvvk_f32_conv_depthwise(&line, input, taps, NULL, y, NULL, NULL) == RVVK_OK && y[0] == 6);
}

static void weights_say_what_they_were_packed_for(void) {
  const rvvk_conv_axis three = {3, 1, 3, 1, 1, 0};
  const rvvk_convolution across = {RVVK_NCHW, 1, 2, 2, 2, FLAT, three};
  const rvvk_convolution down = {RVVK_NCHW, 1, 2, 2, 2, three, FLAT};
  const rvvk_convolution one_group = {RVVK_NCHW, 1, 1, 1, 1, FLAT, three};
  const float input[] = {1, 2, 3, 4, 5, 6};
  const float taps[] = {100, 10, 1, -100, -10, -1};
  const size_t group_bytes = rvvk_f32_gemm_packed_size(1, 3);
  EXPECT(rvvk_f32_conv_packed_size(&across) == 2 * group_bytes);
  EXPECT(rvvk_f32_conv_pack(&across, taps, NULL, packed) == RVVK_OK);
  y[0] = 7;
  EXPECT(rvvk_f32_conv(&down, input, packed, y, NULL, NULL) == RVVK_BAD_WEIGHTS);
  EXPECT(rvvk_f32_conv(&one_group, input, packed, y, NULL, NULL) == RVVK_BAD_WEIGHTS && y[0] == 7);

  // Each group is also a GEMM's weights. And those, which are version 1, serve any shape.
  EXPECT(rvvk_f32_gemm(1, 1, 3, input, 3, packed + group_bytes, y, 1, NULL, NULL) == RVVK_OK);
  EXPECT(y[0] == -123);
  for (size_t group = 0; group < 2; group++) {
    char *own = packed + (group * group_bytes);
    EXPECT(rvvk_f32_gemm_pack(1, 3, taps + (3 * group), 1, 3, NULL, own) == RVVK_OK && *own == 1);
  }
  EXPECT(rvvk_f32_conv(&down, input, packed, y, NULL, NULL) == RVVK_OK);
  EXPECT(y[0] == 123 && y[1] == -456);
}

static rvvk_status general(const rvvk_work *work) {
  return rvvk_f32_conv(&conv, x, packed, y, ADD_TO_OUTPUT, work);
}

static rvvk_status depthwise(const rvvk_work *work) {
  return rvvk_f32_conv_depthwise(&conv, x, weights, NULL, y, ADD_TO_OUTPUT, work);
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
  infinite_weight_over_the_padding();
  weights_say_what_they_were_packed_for();
  fill_unevenly(x, COUNT);
  fill_unevenly(weights, sizeof weights / sizeof *weights);
  for (size_t i = 0; i < 2; i++) {
    threads_change_no_bit(general, i ? RVVK_NHWC : RVVK_NCHW, 1);
    threads_change_no_bit(depthwise, i ? RVVK_NHWC : RVVK_NCHW, CHANNELS);
  }
  conv.groups = 0;
  EXPECT(rvvk_f32_conv_scratch_size(&conv) == 0);
  EXPECT(rvvk_f32_conv_packed_size(&conv) == 0 && general(NULL) == RVVK_INVALID_ARGUMENT);
  EXPECT(rvvk_f32_conv_depthwise(NULL, x, weights, NULL, y, NULL, NULL) == RVVK_INVALID_ARGUMENT);
}
