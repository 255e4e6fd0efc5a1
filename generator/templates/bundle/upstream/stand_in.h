// What the micro-kernels take from XNNPACK's headers, so that they can be checked without it.

#ifndef XNNPACK_STAND_IN_H
#define XNNPACK_STAND_IN_H

#include <stddef.h>
#include <stdint.h>

#define XNN_INLINE inline
#define XNN_UNLIKELY(condition) (condition)
#define min(a, b) ((a) < (b) ? (a) : (b))

#define STAND_IN_PARAMS(name, type, ...) \
  struct name {                          \
    struct {                             \
      type __VA_ARGS__;                  \
    } scalar;                            \
  }
#define STAND_IN_ALL_PARAMS(element, type)                                  \
  struct xnn_##element##_default_params;                                    \
  STAND_IN_PARAMS(xnn_##element##_elu_params, type, prescale, alpha, beta); \
  STAND_IN_PARAMS(xnn_##element##_lrelu_params, type, slope);               \
  STAND_IN_PARAMS(xnn_##element##_minmax_params, type, min, max)

typedef _Float16 xnn_float16;
#define xnn_float16_to_float(x) ((float)(x))
#define xnn_float16_from_float(x) ((xnn_float16)(x))

STAND_IN_ALL_PARAMS(f32, float);
STAND_IN_ALL_PARAMS(f16, xnn_float16);

struct xnn_qd8_quantization_params {
  int32_t zero_point;
  float inv_scale;
};

#endif  // XNNPACK_STAND_IN_H
