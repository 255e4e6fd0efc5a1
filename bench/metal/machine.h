// What a platform's machine.c defines. The harness runs in machine mode, on hart 0.

#ifndef MACHINE_H
#define MACHINE_H

#include <stddef.h>
#include <stdint.h>

// Runs once, before the others.
void machine_start(void);
// The text must reach the standard output of --exec.
void machine_write(const char *text, size_t length);
// The core's cycles so far.
uint64_t machine_cycles(void);
// Ends the simulation. If it returns, the harness spins, and rvvtune stops the command.
void machine_exit(void);

#endif  // MACHINE_H
