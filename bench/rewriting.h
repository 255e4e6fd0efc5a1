// Replaces a compiled function by a copy that does what a strict core would. Between strict.c and
// rewriting.c.
//
// A copy borrows tp, and gets it back by loading it from a page whose number depends on what is to
// be tested. Only the pages of the right outcomes are mapped. So a test is four instructions and no
// branch, which an emulator runs quickly, and a failure is a fault.

#ifndef REWRITING_H
#define REWRITING_H

#include <stdbool.h>

#include "symbols.h"

// What the specifications leave open, and a copy does in the least convenient way. As in
// tuning/checking/liberties.py.
enum liberty { HALVES_VL = 1, SPOILS_VXRM = 2, SPOILS_REGISTERS = 4 };

struct rules {
  unsigned liberties;
  bool aligns_scalars;
};

enum sign_of_life { ENTERED, RAN_VECTORS, RAN_VECTOR_LOOP, SIGNS_OF_LIFE };

// A function, and what is known of it once it is rewritten.
struct function {
  struct symbol symbol;
  bool is_wanted;
  uintptr_t copy_start, copy_end;
  // For each sign of life, 1 if it can give that sign and has not yet.
  const uint8_t *awaited;
};

// For functions in [low, high). `on_misaligned` hears of indexed accesses, and must not return.
void start_rewriting(struct rules given, uintptr_t low, uintptr_t high,
                     void (*on_misaligned)(uintptr_t pc, uint32_t word, size_t bytes));
// `on_call` hears of each function that this one calls directly.
void rewrite(struct function *function, bool is_kernel, void (*on_call)(uintptr_t address));

// Whether any copy has run a vector instruction, other than to set vl.
bool has_run_vectors(void);

// If a fault at `address` is a failed test, gives tp back and returns the instruction that was
// tested. Otherwise returns 0.
uint32_t failed_instruction(uintptr_t pc, uintptr_t address);
// The alignment that a load or a store needs, unless it is indexed.
size_t access_bytes(uint32_t word);

#endif  // REWRITING_H
