#include "rvvk_winograd_filter.h"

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

// Three weights are a polynomial. These are its values at 0, 1 and -1, for a tile of 4 at 2 and -2
// too, and at infinity. Each is divided by the product of its point's distances from the other
// finite ones.
RVVK_INLINE void winograd_evaluate(size_t tile, double g0, double g1, double g2, double *values) {
  const double at_one = tile == 2 ? 1.0 / 2 : -1.0 / 6;
  values[0] = tile == 2 ? -g0 : g0 / 4;
  values[1] = (g0 + g2 + g1) * at_one;
  values[2] = (g0 + g2 - g1) * at_one;
  if (tile == 4) {
    values[3] = (g0 + 4 * g2 + 2 * g1) * (1.0 / 24);
    values[4] = (g0 + 4 * g2 - 2 * g1) * (1.0 / 24);
  }
  values[tile + 1] = g2;
}

// One window of taps that lie `tap_step` apart, to each position's matrix.
RVVK_INLINE void winograd_pack_window(size_t tile, const float *taps, size_t tap_step, float *out,
                                      size_t matrix_floats) {
  double rows[3][6], column[6];
  for (size_t i = 0; i < 3; i++, taps += 3 * tap_step) {
    winograd_evaluate(tile, (double)taps[0], (double)taps[tap_step], (double)taps[2 * tap_step],
                      rows[i]);
  }
  for (size_t j = 0; j < tile + 2; j++) {
    winograd_evaluate(tile, rows[0][j], rows[1][j], rows[2][j], column);
    for (size_t i = 0; i < tile + 2; i++) {
      out[(i * (tile + 2) + j) * matrix_floats] = (float)column[i];
    }
  }
}

rvvk_status rvvk_pack_winograd(const rvvk_convolution *conv, size_t tile, const float *weights,
                               const float *bias, void *packed, size_t panel) {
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
  const size_t tap_step = conv->layout == RVVK_NHWC ? k : 1,
               input_step = conv->layout == RVVK_NHWC ? 1 : 9;
  float *out = (void *)(matrices + rvvk_panels_offset(packing, n));
  for (size_t first = 0; first < n; first += panel) {
    for (size_t input = 0; input < k; input++) {
      for (size_t channel = first; channel < RVVK_MIN(first + panel, n); channel++, out++) {
        const float *taps = weights + channel * 9 * k + input * input_step;
        if (tile == 2) {
          winograd_pack_window(2, taps, tap_step, out, bytes / sizeof *out);
        } else {
          winograd_pack_window(4, taps, tap_step, out, bytes / sizeof *out);
        }
      }
    }
  }
  return RVVK_OK;
}
