// SpacemiT's matrix instructions, for which each thread opts in.

#ifndef RVVK_IME_H
#define RVVK_IME_H

#include "rvvk_internal.h"

// No compiler need know them, since they are written as .insn. Only Linux can be asked about a
// core.
#if defined(RVVK_V) && (defined(__linux__) || defined(RVVK_ASSUME_IME))
#define RVVK_IME RVVK_V
RVVK_HIDDEN extern _Thread_local bool rvvk_thread_has_ime;
#endif

#endif  // RVVK_IME_H
