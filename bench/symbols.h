// The functions of the running program, from its own symbol table.

#ifndef SYMBOLS_H
#define SYMBOLS_H

#include <stddef.h>
#include <stdint.h>

struct symbol {
  const char *name;
  uintptr_t start, end;
};

// Lists those that start in [low, high), and returns how many. A stripped program has none.
size_t symbols_between(uintptr_t low, uintptr_t high, struct symbol **found);

#endif  // SYMBOLS_H
