#include "rvvk_channel_split.h"
#include "rvvk_pool_shape.h"
#include "rvvk_qs8_pool_nest.h"

enum { RVVK_QS8_LARGEST_WINDOW = 1 << 23 };  // whose sum fits in 32 bits

static void qs8_pool_average(rvvk_qs8_pool_run *run, float divisor, rvvk_quantization input,
                             rvvk_qs8_output output, rvvk_qs8_pool_tiles tiles) {
  run->bias = -input.zero_point * (int32_t)(run->counts[0] * run->counts[1] * run->counts[2]);
  run->scale = input.scale / (output.scale * divisor);
  run->levels = rvvk_qs8_levels_of(input, output);
  tiles.average(run);
}

// Between unlike levels, each max is then requantised as a window of its own.
static void qs8_pool_max(rvvk_qs8_pool_run *run, rvvk_quantization input, rvvk_qs8_output output,
                         rvvk_qs8_pool_tiles tiles) {
  const bool is_alike = input.scale == output.scale && input.zero_point == output.zero_point;
  run->levels = is_alike ? rvvk_qs8_levels_of(input, output)
                         : (rvvk_qs8_levels){.min = INT8_MIN, .max = INT8_MAX};
  tiles.max(run);
  if (!is_alike) {
    const bool is_dense = run->channels == run->y_step;
    rvvk_qs8_pool_run maxima = {.x = run->y,
                                .y = run->y,
                                .pixels = is_dense ? 1 : run->pixels,
                                .channels = is_dense ? run->pixels * run->channels : run->channels,
                                .x_step = run->y_step,
                                .y_step = run->y_step,
                                .counts = {1, 1, 1}};
    qs8_pool_average(&maxima, 1, input, output, tiles);
  }
}

rvvk_status rvvk_qs8_run_pooling(const rvvk_pooling *pooling, const int8_t *x,
                                 rvvk_quantization input, int8_t *y, rvvk_qs8_output output,
                                 const rvvk_work *work, rvvk_qs8_pool_tiles tiles) {
  rvvk_pool_shape shape;
  const rvvk_status status = rvvk_pool_read(pooling, x, y, work, &shape);
  if (status != RVVK_OK) {
    return status;
  }
  if (pooling->layout != RVVK_NHWC || rvvk_qs8_bad_levels(input, output) ||
      !isfinite(input.scale / output.scale)) {
    return RVVK_INVALID_ARGUMENT;
  }
  if (rvvk_pool_is_empty(pooling, &shape)) {
    return RVVK_OK;
  }
  const rvvk_axis *depth = &shape.depth, *height = &shape.height, *width = &shape.width;
  const size_t plane =
      RVVK_MIN(height->kernel * width->kernel, (size_t)RVVK_QS8_LARGEST_WINDOW + 1);
  if (plane * depth->kernel > RVVK_QS8_LARGEST_WINDOW) {
    return RVVK_TOO_LARGE;
  }
  const rvvk_pool_mode mode = pooling->mode;
  const size_t channels = pooling->channels, row_size = width->input * channels;
  const size_t past_whole =
      rvvk_first_reaching(width, width->kernel - 1, width->input, 0, width->output);
  const size_t all_rows = pooling->batch * depth->output * height->output;
  const rvvk_channel_split split = rvvk_split_channels(work, all_rows, channels);
  rvvk_qs8_pool_run run = {
      .channels = split.channels.end - split.channels.begin,
      .x_step = width->stride * channels,
      .y_step = channels,
      .steps = {depth->dilation * height->input * row_size, height->dilation * row_size,
                width->dilation * channels},
  };
  const rvvk_range rows = rvvk_share(&split.team, all_rows);
  for (size_t row = rows.begin; row < rows.end; row++) {
    const size_t image = row / height->output / depth->output;
    const size_t od = row / height->output % depth->output, oh = row % height->output;
    const rvvk_taps d = rvvk_taps_inside(depth, od), h = rvvk_taps_inside(height, oh);
    const float divisor =
        rvvk_pool_divisor(mode, depth, od, d) * rvvk_pool_divisor(mode, height, oh, h);
    for (size_t column = 0; column < width->output; column += run.pixels) {
      const rvvk_taps w = rvvk_taps_inside(width, column);
      const bool is_empty = d.count == 0 || h.count == 0 || w.count == 0;
      run.x = is_empty
                  ? NULL
                  : x + ((image * depth->input + d.first) * height->input + h.first) * row_size +
                        w.first * channels + split.channels.begin;
      run.y = y + (row * width->output + column) * channels + split.channels.begin;
      run.pixels = w.count == width->kernel ? past_whole - column : 1;
      run.counts[0] = is_empty ? 0 : d.count;
      run.counts[1] = h.count;
      run.counts[2] = w.count;
      if (mode == RVVK_POOL_MAX) {
        qs8_pool_max(&run, input, output, tiles);
      } else {
        qs8_pool_average(&run, divisor * rvvk_pool_divisor(mode, width, column, w), input, output,
                         tiles);
      }
    }
  }
  return RVVK_OK;
}
