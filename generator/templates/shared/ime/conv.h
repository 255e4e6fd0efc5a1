// Convolutions of int8 by IME's tiles.

#ifndef RVVK_IME_CONV_H
#define RVVK_IME_CONV_H

#include "rvvk_convolution.h"
#include "rvvk_ime_blocks.h"

// For a call that has been checked, and has outputs. `tiles` begins an rvvk_ime_tiling.
RVVK_HIDDEN rvvk_status rvvk_run_ime_convolution(const rvvk_conv_call *call,
                                                 const rvvk_tiling *tiles);

#endif  // RVVK_IME_CONV_H
