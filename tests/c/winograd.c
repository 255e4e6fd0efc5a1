// winograd TARGET: Winograd's convolution on its hard cases. With a further argument, one short
// call.

#include <stdlib.h>
#include <string.h>

#include "threads.h"

enum { CHANNELS = 36, SIDE = 10, COUNT = CHANNELS * SIDE * SIDE };

static _Alignas(max_align_t) char packed[1 << 18];
static float x[COUNT];
static float weights[CHANNELS * CHANNELS * 9];
static float y[COUNT];
static float whole[COUNT];
static rvvk_convolution conv;
static const char *target;

// A large input makes an error in outputs of its tile whose windows hold only small ones.
static void the_bound_holds_where_magnitudes_differ(size_t tile) {
  const rvvk_conv_axis axis = {6, 4, 3, 1, 1, 0};
  const rvvk_convolution one = {RVVK_NHWC, 1, 1, 1, 1, axis, axis};
  const float taps[] = {0, 0, 0, 0, 0, 0, 0, 0, 0.7f};
  for (size_t i = 0; i < 36; i++) {
    x[i] = i % 7 == 0 ? (i % 2 ? -9999.7f : 9999.3f) : 0.001f * (float)i;
  }
  EXPECT(rvvk_f32_conv_winograd_pack(&one, tile, taps, NULL, packed) == RVVK_OK);
  BETWEEN_MARKS(EXPECT(rvvk_f32_conv_winograd(&one, x, packed, y, NULL, NULL) == RVVK_OK));
  const double bound = 17 * 0x1p-24 * (tile == 2 ? 16 : 861) * 9999.7 * 0.7;
  for (size_t i = 0; i < 16; i++) {
    EXPECT(fabs(y[i] - ((double)0.7f * x[((i / 4 + 2) * 6) + (i % 4) + 2])) <= bound);
  }
  EXPECT(rvvk_f32_conv(&one, x, packed, y, NULL, NULL) == RVVK_BAD_WEIGHTS);
}

static rvvk_status add_to_y(const rvvk_work *work) {
  return rvvk_f32_conv_winograd(&conv, x, packed, y, ADD_TO_OUTPUT, work);
}

static void agrees_with_direct_convolution_however_it_is_run(rvvk_layout layout, size_t tile) {
  const rvvk_conv_axis axis = {SIDE, SIDE, 3, 1, 1, 1};
  conv = (rvvk_convolution){layout, 1, 1, CHANNELS, CHANNELS, axis, axis};
  EXPECT(rvvk_f32_conv_winograd_packed_size(&conv, tile) <= sizeof packed);
  // The portable packer's panels are of another width than most vector ones'.
  EXPECT(rvvk_select("portable") == RVVK_OK);
  EXPECT(rvvk_f32_conv_winograd_pack(&conv, tile, weights, x, packed) == RVVK_OK);
  EXPECT(rvvk_select(target) == RVVK_OK);
  const size_t bytes = rvvk_f32_conv_winograd_scratch_size(&conv);
  const rvvk_work work = {malloc(bytes), bytes, 0, 1};
  EXPECT(rvvk_f32_conv_winograd(&conv, x, packed, whole, NULL, &work) == RVVK_OK);
  free(work.scratch);
  memset(y, 0, sizeof y);
  on_threads(add_to_y);
  EXPECT(same(y, whole, COUNT));

  EXPECT(rvvk_f32_conv_pack(&conv, weights, x, packed) == RVVK_OK);
  EXPECT(rvvk_f32_conv(&conv, x, packed, y, NULL, NULL) == RVVK_OK);
  float largest = 0;
  float error = 0;
  for (size_t i = 0; i < COUNT; i++) {
    largest = fmaxf(largest, fabsf(y[i]));
    error = fmaxf(error, fabsf(y[i] - whole[i]));
  }
  EXPECT(largest > 0 && error <= (tile == 2 ? 2e-6f : 3e-5f) * largest);
}

int main(int argc, char **argv) {
  EXPECT(argc > 1 && rvvk_select(argv[1]) == RVVK_OK);
  target = argv[1];
  the_bound_holds_where_magnitudes_differ(2);
  the_bound_holds_where_magnitudes_differ(4);
  if (argc > 2) {
    return 0;
  }
  fill_unevenly(x, COUNT);
  fill_unevenly(weights, sizeof weights / sizeof *weights);
  agrees_with_direct_convolution_however_it_is_run(RVVK_NCHW, 2);
  agrees_with_direct_convolution_however_it_is_run(RVVK_NHWC, 4);
  const size_t tile = rvvk_f32_conv_winograd_tile(&conv);
  EXPECT(tile == 2 || tile == 4);
}
