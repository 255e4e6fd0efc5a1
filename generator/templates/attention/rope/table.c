// Angles are doubles, since a float one is off by 0.004 at position 100,000.

#include "rvvk_rope_shape.h"

rvvk_status rvvk_f32_rope_table(const rvvk_rope *rope, size_t position, size_t tokens,
                                float *table) {
  if (rvvk_bad_rope(rope) || (!rope->frequencies && !(rope->theta > 0 && isfinite(rope->theta)))) {
    return RVVK_INVALID_ARGUMENT;
  }
  const size_t n = rvvk_rotary_size(rope), pairs = n / 2;
  if (tokens == 0 || n == 0) {
    return RVVK_OK;
  }
  if (rvvk_too_many(tokens, n) || position > SIZE_MAX - tokens) {
    return RVVK_TOO_LARGE;
  }
  if (!table) {
    return RVVK_INVALID_ARGUMENT;
  }
  for (size_t i = 0; i < pairs; i++) {
    const double frequency =
        rope->frequencies ? rope->frequencies[i] : pow(rope->theta, -(double)i / (double)pairs);
    for (size_t token = 0; token < tokens; token++) {
      const double angle = (double)(position + token) * frequency;
      table[token * n + i] = (float)cos(angle);
      table[token * n + pairs + i] = (float)sin(angle);
    }
  }
  return RVVK_OK;
}
