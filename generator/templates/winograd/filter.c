#include "rvvk_winograd_pack.h"

size_t rvvk_f32_conv_winograd_packed_size(const rvvk_convolution *conv, size_t tile) {
  if (rvvk_check_winograd(conv) != RVVK_OK || (tile != 2 && tile != 4)) {
    return 0;
  }
  return sizeof(rvvk_winograd_header) +
         (tile + 2) * (tile + 2) *
             rvvk_packed_size(&RVVK_F32_WEIGHTS, conv->out_channels, conv->in_channels);
}

size_t rvvk_f32_conv_winograd_scratch_size(const rvvk_convolution *conv) {
  size_t floats = 0;
  for (size_t tile = 2; tile <= 4 && rvvk_check_winograd(conv) == RVVK_OK; tile += 2) {
    floats =
        RVVK_MAX(floats, rvvk_lay_out_winograd(rvvk_largest_winograd_blocks(conv, tile), tile).end);
  }
  return floats * sizeof(float);
}

rvvk_status rvvk_pack_winograd(const rvvk_convolution *conv, size_t tile, const float *weights,
                               const float *bias, void *packed, size_t panel,
                               rvvk_winograd_pack_panel *pack_panel) {
  const rvvk_status status = rvvk_check_winograd(conv);
  if (status != RVVK_OK) {
    return status;
  }
  const rvvk_packing *packing = &RVVK_F32_WEIGHTS;
  const size_t n = conv->out_channels, k = conv->in_channels,
               bytes = rvvk_packed_size(packing, n, k);
  if ((tile != 2 && tile != 4) || packed == NULL || (weights == NULL && n * k > 0)) {
    return RVVK_INVALID_ARGUMENT;
  }
  const rvvk_winograd_header header = {
      .version = RVVK_WINOGRAD_VERSION, .kind = packing->kind, .tile = (uint32_t)tile};
  char *matrices = (char *)memcpy(packed, &header, sizeof header) + sizeof header;
  const rvvk_packed_header each = {.matrix = {RVVK_MATRIX_VERSION, packing->kind, n, k, panel}};
  for (size_t position = 0; position < (tile + 2) * (tile + 2); position++) {
    rvvk_begin_packing(matrices + position * bytes, packing, n, k, &each);
    // Every output takes the position of the point 1 just once, so the bias can go there.
    rvvk_pack_section(matrices + position * bytes, packing, n, RVVK_FLOAT_BIAS,
                      position == tile + 3 ? bias : NULL);
  }
  rvvk_winograd_panel at = {.tile = tile,
                            .inputs = k,
                            .tap_step = conv->layout == RVVK_NHWC ? k : 1,
                            .input_step = conv->layout == RVVK_NHWC ? 1 : 9,
                            .matrix_floats = bytes / sizeof(float)};
  float *panels = (void *)(matrices + rvvk_panels_offset(packing, n));
  for (size_t first = 0; first < n && k > 0; first += panel) {
    at.channels = RVVK_MIN(n - first, panel);
    pack_panel(at, weights + first * 9 * k, panels + first * k);
  }
  return RVVK_OK;
}
