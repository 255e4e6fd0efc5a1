// A convolution by the exact path.

#ifndef RVVK_QS8_EXACT_CONV_H
#define RVVK_QS8_EXACT_CONV_H

#include "rvvk_convolution.h"
#include "rvvk_qs8_exact.h"

typedef rvvk_status rvvk_conv_runner(const rvvk_conv_call *call, const rvvk_tiling *tiling);

// Checks the call, and gives it to `usual` unless a group needs the exact path.
RVVK_HIDDEN rvvk_status rvvk_qs8_run_convolution(const rvvk_conv_call *call,
                                                 rvvk_conv_runner *usual, const rvvk_tiling *tiling,
                                                 const rvvk_qs8_exact *exact);

#endif  // RVVK_QS8_EXACT_CONV_H
