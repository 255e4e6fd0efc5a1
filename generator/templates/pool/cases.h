// The poolings that the checks try.

#include "kernel.h"

// Any padding on either side, so that windows may miss the input, or leave some of it over.
static inline rvvk_pool_axis random_axis(size_t longest) {
  const size_t input = 1 + random_below(longest);
  if (random_below(5) == 0) {
    return (rvvk_pool_axis){input, 1, input, 1, 1, 0};
  }
  const size_t stride = 1 + random_below(3);
  const size_t dilation = random_below(3) ? 1 : 2 + random_below(2);
  return (rvvk_pool_axis){
      input,    1 + (input / stride) + random_below(2), 1 + random_below(3), stride,
      dilation, (ptrdiff_t)random_below(5) - 1};
}

static inline rvvk_pooling random_pooling(size_t longest, size_t channels) {
  rvvk_pooling pooling = {.batch = 1 + random_below(2), .channels = 1 + random_below(channels)};
  pooling.dimensions = 1 + random_below(3);
  for (size_t i = 0; i < 3 && i < pooling.dimensions; i++) {
    pooling.axes[i] = random_axis(i + 1 == pooling.dimensions ? longest : 3);
  }
  return pooling;
}

static inline rvvk_pooling one_dimension(size_t channels, rvvk_pool_axis axis) {
  return (rvvk_pooling){.batch = 1, .channels = channels, .dimensions = 1, .axes = {axis}};
}

static inline int64_t job_axis(char size, char axis) {
  return job_value((char[]){size, axis, 0}, 0);
}

static inline rvvk_pooling job_pooling(void) {
  rvvk_pooling pooling = {.mode = (rvvk_pool_mode)job_value("mode", 0),
                          .layout = (rvvk_layout)job_value("layout", 0),
                          .batch = job_size("mb"),
                          .channels = job_size("ic"),
                          .dimensions = job_size("dims")};
  for (size_t i = 0; i < pooling.dimensions; i++) {
    const char axis = "dhw"[3 - pooling.dimensions + i];
    // A descriptor's dilation counts the gaps.
    pooling.axes[i] =
        (rvvk_pool_axis){job_axis('i', axis), job_axis('o', axis),     job_axis('k', axis),
                         job_axis('s', axis), job_axis('d', axis) + 1, job_axis('p', axis)};
  }
  return pooling;
}
