#include "rvvk_qs8_depthwise.h"

size_t rvvk_qs8_conv_depthwise_packed_size(const rvvk_convolution *conv) {
  return rvvk_qs8_check_depthwise(conv) == RVVK_OK
             ? rvvk_packed_size(&RVVK_QS8_TAPS, conv->groups, rvvk_patch_size(conv))
             : 0;
}

// Variants pair the taps in orders of their own, so any two of a channel count.
static bool depthwise_has_lowest_pair(const int8_t *weights, size_t channels, size_t taps) {
  const int8_t *const end = weights + channels * taps;
  for (const int8_t *w = weights; (w = memchr(w, INT8_MIN, (size_t)(end - w))) != NULL; w++) {
    if (memchr(w + 1, INT8_MIN, taps - 1 - (size_t)(w - weights) % taps) != NULL) {
      return true;
    }
  }
  return false;
}

rvvk_status rvvk_qs8_conv_depthwise_pack(const rvvk_convolution *conv, const int8_t *weights,
                                         const float *scale, const int32_t *bias,
                                         rvvk_quantization input, rvvk_qs8_output output,
                                         void *packed) {
  rvvk_status status = rvvk_qs8_check_depthwise(conv);
  if (status != RVVK_OK || packed == NULL) {
    return status != RVVK_OK ? status : RVVK_INVALID_ARGUMENT;
  }
  const size_t channels = conv->groups, height = conv->height.kernel, width = conv->width.kernel,
               taps = height * width;
  status = rvvk_qs8_check_weights(channels, taps, weights, scale, input, output);
  if (status != RVVK_OK) {
    return status;
  }
  rvvk_packed_header header = {.filter = rvvk_filter_header_of(&RVVK_QS8_TAPS, conv, channels)};
  if (depthwise_has_lowest_pair(weights, channels, taps)) {
    header.filter.kind = RVVK_QS8_LOWEST_PAIR_TAPS;
  }
  rvvk_begin_packing(packed, &RVVK_QS8_TAPS, channels, taps, &header);
  uint32_t *biases = rvvk_qs8_pack_sections(packed, channels, scale, bias, input, output);
  int8_t *out = (int8_t *)packed + rvvk_panels_offset(&RVVK_QS8_TAPS, channels);
  for (size_t tap = 0; tap < taps; tap++) {
    const int8_t *from = weights + tap % height * width + tap / height;
    for (size_t channel = 0; channel < channels; channel++) {
      out[tap * channels + channel] = from[channel * taps];
    }
  }
  rvvk_qs8_offset_biases(biases, out, channels, taps, input.zero_point);
  return RVVK_OK;
}
