// Threads that all run one function, and wait for one another between its steps.

#ifndef TEAM_H
#define TEAM_H

#include <stdbool.h>

#include "rvvk.h"

// Runs `task` on each thread, with that thread's part and scratch. Pinned threads take the CPUs
// that the process may use, in order, and opt in to IME. Returns how many of them have it.
size_t run_team(size_t threads, bool pinned, size_t scratch_size,
                void (*task)(void *context, const rvvk_work *work), void *context);

// Returns once every thread of the team has called it.
void wait_for_team(const rvvk_work *work);

#endif  // TEAM_H
