#include "rvvk_conv_filter.h"
#include "rvvk_format_qs8.h"
#include "rvvk_ime_scratch.h"

size_t rvvk_qs8_conv_packed_size(const rvvk_convolution *conv) {
  return rvvk_check_convolution(conv) == RVVK_OK
             ? conv->groups * rvvk_group_bytes(&RVVK_QS8_WEIGHTS, conv)
             : 0;
}

size_t rvvk_qs8_conv_scratch_size(const rvvk_convolution *conv) {
  if (rvvk_check_convolution(conv) != RVVK_OK) {
    return 0;
  }
  const size_t pixels = conv->height.output * conv->width.output;
  const size_t for_ime =
      rvvk_ime_scratch_size(pixels, rvvk_patch_size(conv)) + RVVK_IME_GATHERED_BYTES;
  return RVVK_MAX(rvvk_convolution_scratch_size(&RVVK_QS8_FORMAT, conv), for_ime);
}
