// SpacemiT's matrix instructions, for which each thread opts in.

#ifndef RVVK_IME_H
#define RVVK_IME_H

#include "rvvk_internal.h"

// No compiler need know them, since they are written as .insn. Only Linux can be asked about a
// core.
#if defined(RVVK_V) && (defined(__linux__) || defined(RVVK_ASSUME_IME))
#define RVVK_IME RVVK_V
#define RVVK_IME1024 RVVK_V
// Of the core on which the thread has opted in, or 0. The tile's shape follows from it.
RVVK_HIDDEN extern _Thread_local unsigned rvvk_ime_vlen;
#endif

#endif  // RVVK_IME_H
