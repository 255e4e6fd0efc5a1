// Any tile that can be packed is right. What is timed is the convolution with the tile that is
// named.

#include "conv/checks/cases.h"

void check(any_function *kernel) {
  require_own_code_to_run(false);  // It only names a number.
  const rvvk_conv_axis axis = {9, 9, 3, 1, 1, 1};
  const rvvk_convolution conv = {RVVK_NHWC, 1, 1, 8, 8, axis, axis};
  const rvvk_convolution *const problems[] = {&conv, NULL};
  for (size_t i = 0; i < 2; i++) {
    const size_t tile = ((kernel_function *)kernel)(problems[i]);
    if (rvvk_f32_conv_winograd_packed_size(&conv, tile) == 0) {
      fail("a tile of %zu cannot be packed", tile);
    }
    count_cases(1);
  }
}

static rvvk_convolution timed;
static const float *timed_x;
static float *timed_y;
static void *timed_packed[2];
static rvvk_work timed_work;

void prepare(void) {
  timed = given_convolution(timed_layout());
  timed_x = workload_elements(input_count(&timed), -1, 1);
  timed_y = workload_elements(output_count(&timed), -1, 1);
  const float *weights = workload_elements(weight_count(&timed), -1, 1);
  // A variant says which tile it will name, and packing takes long.
  for (size_t tile = 2; tile <= 4; tile += 2) {
    if (tile == (size_t)job_value("axis_tile", (int64_t)tile)) {
      timed_packed[tile / 4] = guarded_aligned(rvvk_f32_conv_winograd_packed_size(&timed, tile));
      rvvk_f32_conv_winograd_pack(&timed, tile, weights, NULL, timed_packed[tile / 4]);
    }
  }
  const size_t bytes = rvvk_f32_conv_winograd_scratch_size(&timed);
  timed_work = (rvvk_work){guarded_scratch(bytes), bytes, 0, 1};
}

void call(any_function *kernel) {
  const void *packed = timed_packed[((kernel_function *)kernel)(&timed) / 4];
  if (rvvk_f32_conv_winograd(&timed, timed_x, packed, timed_y, NULL, &timed_work) != RVVK_OK) {
    fail("the workload is refused");
  }
}
