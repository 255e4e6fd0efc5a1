#include "rvvk_conv_band.h"

// The axis along which a band moves, and the pixels in a line of its inputs and of its outputs.
typedef struct {
  const rvvk_conv_axis *axis;
  size_t inputs, outputs;
} band_lines;

static band_lines band_lines_of(const rvvk_convolution *conv) {
  return conv->height.input == 1 && conv->height.output == 1
             ? (band_lines){&conv->width, 1, 1}
             : (band_lines){&conv->height, conv->width.input, conv->width.output};
}

bool rvvk_plan_band(rvvk_conv_band *band, const rvvk_conv_call *call, size_t pixels, size_t bytes) {
  const band_lines lines = band_lines_of(call->conv);
  const size_t size = call->format->activation_size, span = (size_t)rvvk_window_reach(lines.axis);
  band->stride = band->channels * band->repeats;
  band->stride += rvvk_crowds(band->stride * size) ? RVVK_CACHE_LINE / size : 0;
  band->serves = (rvvk_range){0, 0};
  band->outputs = 0;
  if (band->source.x == NULL) {
    return false;
  }
  const size_t fit = bytes / size / band->stride / lines.inputs;
  const size_t needed = rvvk_divide_up(pixels - 1, lines.outputs) + 1;
  if (fit >= lines.axis->input) {
    band->outputs = lines.axis->output;
  } else if (fit >= span && (fit - span) / lines.axis->stride + 1 >= needed) {
    band->outputs = (fit - span) / lines.axis->stride + 1;
  }
  return band->outputs > 0;
}

// So many pixels of the source from `first` on. Each call of `copy` goes through few enough cache
// lines for L1 to hold them from one channel to the next.
static void band_copy(const rvvk_conv_band *band, const rvvk_conv_call *call, size_t first,
                      size_t count, char *to) {
  enum { MOST_PIXELS = 320, MOST_FAR_PIXELS = 32 };
  const rvvk_conv_view *in = &band->source;
  const size_t size = call->format->activation_size;
  const size_t each = in->pixel_stride * size > RVVK_CACHE_LINE
                          ? MOST_FAR_PIXELS
                          : rvvk_divide_up(count, rvvk_divide_up(count, MOST_PIXELS));
  for (size_t done = 0; done < count; done += each) {
    const char *from = in->x + (first + done) * in->pixel_stride * size;
    rvvk_patch_copy copy = {.to = to + done * band->stride * size,
                            .to_stride = band->stride,
                            .from = from,
                            .pixels = RVVK_MIN(each, count - done),
                            .pixel_stride = in->pixel_stride,
                            .channels = band->channels,
                            .channel_stride = in->channel_stride};
    if (band->repeats == 1) {
      call->copy(&copy);
      continue;
    }
    copy.channels = band->repeats;
    copy.channel_stride = 0;
    for (size_t channel = 0; channel < band->channels; channel++) {
      copy.to = to + (done * band->stride + channel * band->repeats) * size;
      copy.from = from + channel * in->channel_stride * size;
      call->copy(&copy);
    }
  }
}

rvvk_conv_view rvvk_fill_band(rvvk_conv_band *band, const rvvk_conv_call *call, rvvk_range pixels,
                              char *room) {
  const band_lines lines = band_lines_of(call->conv);
  const size_t first = pixels.begin / lines.outputs;
  const size_t past = RVVK_MIN(first + band->outputs, rvvk_divide_up(pixels.end, lines.outputs));
  band->serves = (rvvk_range){first * lines.outputs, past * lines.outputs};
  const int64_t begin = RVVK_MAX(rvvk_window_start(lines.axis, first), 0);
  const int64_t end =
      RVVK_MIN(rvvk_window_start(lines.axis, past - 1) + rvvk_window_reach(lines.axis),
               (int64_t)lines.axis->input);
  if (begin < end) {
    band_copy(band, call, (size_t)begin * lines.inputs, (size_t)(end - begin) * lines.inputs, room);
  }
  return (rvvk_conv_view){room, (size_t)begin * lines.inputs, band->stride, 1};
}
