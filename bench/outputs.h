// What a workload's calls write. qemu records it, and a simulator is held to that record.
//
// A record has, for each buffer that the calls change: its number and its size, in 64 bits each,
// and then its bytes, padded to a multiple of 8. Number 0 is the value that the kernel returns.

#ifndef OUTPUTS_H
#define OUTPUTS_H

#include "harness.h"

typedef bool comparison(const void *left, const void *right, size_t bytes);

// What `call` is to be given, so that the value that `kernel` returns is among the outputs.
any_function *keeping_result(any_function *kernel);
// After `prepare`. Makes two calls, as a simulator does. False if the file cannot be written.
bool record_outputs(any_function *kernel, const char *path);
// Describes the first difference that is beyond the kernel's bound; empty if there is none.
// `is_same` is a short cut, which may say no when in doubt.
const char *compare_outputs(const void *record, size_t bytes, comparison *is_same);

#endif  // OUTPUTS_H
