// Takes a convolution's sums through its post-ops, and to their places in either layout.

#ifndef RVVK_CONV_OUTPUTS_H
#define RVVK_CONV_OUTPUTS_H

#include "rvvk_convolution.h"

// Consecutive pixels of one image, by some channels. `values` is dense, and has room after it for
// one more channel.
typedef struct {
  char *values;
  size_t image, pixel, pixels, channel, channels;
} rvvk_conv_outputs;

// Channels last, the index in y of the first.
static inline size_t rvvk_first_output(const rvvk_convolution *conv, const rvvk_conv_outputs *o) {
  return (o->image * conv->height.output * conv->width.output + o->pixel) * conv->out_channels +
         o->channel;
}

static inline void rvvk_finish_pixels(const rvvk_conv_call *call, const rvvk_conv_outputs *o) {
  const size_t index = rvvk_first_output(call->conv, o), stride = call->conv->out_channels;
  const rvvk_place place = {.index = index,
                            .index_stride = stride,
                            .channel = o->channel,
                            .channels = RVVK_ALONG_COLUMNS};
  call->finish(call->post, o->values, o->pixels, o->channels,
               (char *)call->y + index * call->format->output_size, stride, &place);
}

// Channels first.
static inline void rvvk_store_channels(const rvvk_conv_call *call, const rvvk_conv_outputs *o,
                                       rvvk_applies applies) {
  rvvk_tail tail;
  const bool finishes = !rvvk_find_tail(applies, call->post, &tail);
  const rvvk_convolution *conv = call->conv;
  const size_t plane = conv->height.output * conv->width.output, size = call->format->output_size;
  for (size_t j = 0; j < o->channels; j++) {
    const size_t channel = o->channel + j,
                 index = (o->image * conv->out_channels + channel) * plane + o->pixel;
    char *out = (char *)call->y + index * size,
         *run = finishes ? o->values + o->pixels * o->channels * size : out;
    call->store_channel(o->pixels, o->values + j * size, o->channels, run, &tail, index, channel);
    if (finishes) {
      const rvvk_place place = {.index = index,
                                .index_stride = o->pixels,
                                .channel = channel,
                                .channels = RVVK_ONE_CHANNEL};
      call->finish(call->post, run, 1, o->pixels, out, o->pixels, &place);
    }
  }
}

#endif  // RVVK_CONV_OUTPUTS_H
