// SpacemiT's matrix instruction vmadot: whether a core has it, and a stand-in where none does.

#ifndef IME_H
#define IME_H

#include <stdbool.h>

// Whether one gives the right sums here. On a core without it the process dies.
bool ime_multiplies(void);
// From now on, a vmadot that traps is carried out in software. It needs a VLEN of 256 or 1024.
void ime_emulate(void);

#endif  // IME_H
