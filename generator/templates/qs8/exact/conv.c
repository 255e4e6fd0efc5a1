#include "rvvk_qs8_exact_conv.h"

// Where one group of one image starts in a tensor, and how its values lie.
typedef struct {
  size_t start, pixel_step, channel_step;
} exact_conv_view;

static exact_conv_view exact_conv_view_of(const rvvk_convolution *conv, size_t item,
                                          size_t channels, size_t plane) {
  const bool channels_last = conv->layout == RVVK_NHWC;
  const size_t channel_step = channels_last ? 1 : plane,
               channel = item % conv->groups * (channels / conv->groups);
  return (exact_conv_view){item / conv->groups * channels * plane + channel * channel_step,
                           channels_last ? channels : 1, channel_step};
}

// Adds every tap of a tile's pixels. Any beyond the end repeat the last.
static void exact_conv_add_taps(const rvvk_conv_call *call, const rvvk_qs8_exact *exact,
                                rvvk_qs8_totals *totals, const rvvk_qs8_strip *strip,
                                exact_conv_view in, rvvk_range pixels) {
  const rvvk_conv_axis *h = &call->conv->height, *w = &call->conv->width;
  size_t rows[RVVK_QS8_EXACT_ROWS], columns[RVVK_QS8_EXACT_ROWS];
  for (size_t i = 0; i < RVVK_QS8_EXACT_ROWS; i++) {
    rows[i] = RVVK_MIN(pixels.begin + i, pixels.end - 1) / w->output;
    columns[i] = RVVK_MIN(pixels.begin + i, pixels.end - 1) % w->output;
  }
  rvvk_qs8_run run = {.steps = call->conv->in_channels / call->conv->groups};
  for (size_t down = 0; down < h->kernel; down++) {
    for (size_t across = 0; across < w->kernel; across++, run.first += run.steps) {
      for (size_t i = 0; i < RVVK_QS8_EXACT_ROWS; i++) {
        const size_t row = rvvk_input_under(h, rows[i], down),
                     column = rvvk_input_under(w, columns[i], across);
        const bool is_inside = row < h->input && column < w->input;
        run.x[i] = is_inside ? (const int8_t *)call->x + in.start +
                                   (row * w->input + column) * in.pixel_step
                             : &strip->levels.input_zero;
        run.x_step[i] = is_inside ? in.channel_step : 0;
      }
      rvvk_qs8_add_run(exact, totals, strip, run);
    }
  }
}

// An item is one group of one image.
static void exact_conv_run_item(const rvvk_conv_call *call, const rvvk_qs8_exact *exact,
                                size_t item, rvvk_range pixels) {
  const rvvk_convolution *conv = call->conv;
  const exact_conv_view in =
      exact_conv_view_of(conv, item, conv->in_channels, conv->height.input * conv->width.input);
  const exact_conv_view out =
      exact_conv_view_of(conv, item, conv->out_channels, conv->height.output * conv->width.output);
  const char *packed =
      (const char *)call->packed + item % conv->groups * rvvk_group_bytes(&RVVK_QS8_WEIGHTS, conv);
  const rvvk_qs8_layer layer =
      rvvk_qs8_open_layer(packed, conv->out_channels / conv->groups, rvvk_patch_size(conv));
  rvvk_qs8_strip strip;
  rvvk_qs8_totals totals;
  for (size_t column = 0; column < layer.n; column += strip.width) {
    rvvk_qs8_open_strip(exact, &strip, &layer, column, layer.n, &totals);
    for (size_t pixel = pixels.begin; pixel < pixels.end; pixel += RVVK_QS8_EXACT_ROWS) {
      memset(&totals, 0, sizeof totals);
      exact_conv_add_taps(call, exact, &totals, &strip, in, (rvvk_range){pixel, pixels.end});
      for (size_t i = 0; i < RVVK_QS8_EXACT_ROWS && pixel + i < pixels.end; i++) {
        int8_t *y = (int8_t *)call->y + out.start + (pixel + i) * out.pixel_step +
                    column * out.channel_step;
        exact->store(totals.rows[i], &strip, y, out.channel_step);
      }
    }
  }
}

// Not inlined, so that other layers take none of its stack.
RVVK_NOINLINE static void exact_conv_run(const rvvk_conv_call *call, const rvvk_qs8_exact *exact) {
  const rvvk_convolution *conv = call->conv;
  const size_t plane = conv->height.output * conv->width.output;
  for (rvvk_range share = rvvk_share(call->work, conv->batch * conv->groups * plane);
       share.begin < share.end;) {
    const size_t first = share.begin % plane,
                 count = RVVK_MIN(plane - first, share.end - share.begin);
    exact_conv_run_item(call, exact, share.begin / plane, (rvvk_range){first, first + count});
    share.begin += count;
  }
}

rvvk_status rvvk_qs8_run_convolution(const rvvk_conv_call *call, rvvk_conv_runner *usual,
                                     const rvvk_tiling *tiling, const rvvk_qs8_exact *exact) {
  const rvvk_convolution *conv = call->conv;
  const rvvk_status status = rvvk_check_call(conv, call->x, call->packed, call->y, call->work);
  if (status != RVVK_OK || rvvk_output_size(conv) == 0) {
    return status;
  }
  const size_t n = conv->out_channels / conv->groups, k = rvvk_patch_size(conv);
  const size_t group_bytes = rvvk_packed_size(&RVVK_QS8_WEIGHTS, n, k);
  bool needs_exact = false;
  for (size_t group = 0; group < conv->groups; group++) {
    const rvvk_qs8_layer layer =
        rvvk_qs8_open_layer((const char *)call->packed + group * group_bytes, n, k);
    if (layer.panel == 0 || rvvk_is_other_filter(layer.packed, conv)) {
      return RVVK_BAD_WEIGHTS;
    }
    needs_exact = needs_exact || rvvk_qs8_needs_exact(layer, exact);
  }
  if (!needs_exact) {
    return usual(call, tiling);
  }
  exact_conv_run(call, exact);
  return RVVK_OK;
}
