// 3x3 max pooling with stride 2 and padding 1, as one would write it for just that shape.
// Compiled as scalar code and by clang's vectoriser, it is what rvvk_f32_pool is set against.

#include <math.h>
#include <stdbool.h>

#include "rvvk.h"

// A tap in the padding repeats its neighbour, which leaves the max alone and the loop branchless.
static size_t before(size_t centre) { return centre > 0 ? centre - 1 : centre; }

static float column_max(const float *const rows[3], size_t at) {
  return fmaxf(fmaxf(rows[0][at], rows[1][at]), rows[2][at]);
}

static float window_max(const float *const rows[3], size_t left, size_t centre, size_t right) {
  return fmaxf(fmaxf(column_max(rows, left), column_max(rows, centre)), column_max(rows, right));
}

static void planar_row(const float *const rows[3], size_t width, float *restrict y) {
  y[0] = window_max(rows, 0, 0, 1);
  for (size_t w = 1; w < width; w++) {
    y[w] = window_max(rows, (2 * w) - 1, 2 * w, (2 * w) + 1);
  }
}

static void interleaved_row(const float *const rows[3], size_t width, size_t channels,
                            float *restrict y) {
  for (size_t w = 0; w < width; w++) {
    const size_t left = before(2 * w) * channels;
    const size_t centre = 2 * w * channels;
    for (size_t c = 0; c < channels; c++) {
      y[(w * channels) + c] = window_max(rows, left + c, centre + c, centre + channels + c);
    }
  }
}

static bool halves(const rvvk_pool_axis *axis) {
  return axis->kernel == 3 && axis->stride == 2 && axis->dilation == 1 && axis->padding == 1 &&
         axis->output > 0 && axis->input >= 2 * axis->output;
}

// Other problems go to the library, so that this can take the kernel's whole check.
// NOLINTNEXTLINE(misc-use-internal-linkage): the harness links to it.
rvvk_status plain_pool(const rvvk_pooling *pooling, const float *x, float *y,
                       const rvvk_postops *post, const rvvk_work *work) {
  if (!pooling || post || work || pooling->mode != RVVK_POOL_MAX || pooling->dimensions != 2 ||
      !halves(&pooling->axes[0]) || !halves(&pooling->axes[1])) {
    return rvvk_f32_pool(pooling, x, y, post, work);
  }
  const rvvk_pool_axis height = pooling->axes[0];
  const rvvk_pool_axis width = pooling->axes[1];
  const size_t channels = pooling->layout == RVVK_NHWC ? pooling->channels : 1;
  const size_t row_size = width.input * channels;
  for (size_t image = 0; image < pooling->batch * pooling->channels / channels; image++) {
    const float *in = x + (image * height.input * row_size);
    for (size_t h = 0; h < height.output; h++, y += width.output * channels) {
      const float *const rows[] = {in + (before(2 * h) * row_size), in + (2 * h * row_size),
                                   in + (((2 * h) + 1) * row_size)};
      if (pooling->layout == RVVK_NHWC) {
        interleaved_row(rows, width.output, channels, y);
      } else {
        planar_row(rows, width.output, y);
      }
    }
  }
  return RVVK_OK;
}
