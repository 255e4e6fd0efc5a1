// Weights and packed activations of the kernel's own element type.

#ifndef MATRIX_FLOAT_H
#define MATRIX_FLOAT_H

#include "kernel.h"

typedef element weight;

#include "matrix/checks/layout.h"

static const struct operand WEIGHTS = {.kind = ELEMENT_BITS == 16 ? WEIGHTS_F16 : WEIGHTS_F32,
                                       .sections = 1};
static const struct operand ROWS = {.kind = ELEMENT_BITS == 16 ? ROWS_F16 : ROWS_F32};

#if ELEMENT_BITS == 16
#define WEIGHTS_FUNCTION(name) rvvk_f16_gemm_##name
#define ROWS_FUNCTION(name) rvvk_f16_ppmm_##name
#else
#define WEIGHTS_FUNCTION(name) rvvk_f32_gemm_##name
#define ROWS_FUNCTION(name) rvvk_f32_ppmm_##name
#endif

#endif  // MATRIX_FLOAT_H
