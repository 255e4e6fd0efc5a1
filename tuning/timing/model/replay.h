// Takes a trace through the pipeline and the caches.

#ifndef REPLAY_H
#define REPLAY_H

#include <stddef.h>

#include "decode.h"
#include "memory.h"
#include "trace.h"

typedef struct {
  uint64_t address;
  uint32_t word;
  // As of the last vtype that it met.
  uint32_t vtype;
  decoded op;
  enum unit unit;
  price cost;
  // The share of the call: by how much it put off the end of all before it.
  double cycles;
  bool spills;
} instruction;

typedef struct block {
  uint64_t address, end;
  uint64_t runs;
  uint32_t number, count;
  struct block *next;  // in the order of their first runs
  struct block *same_slot;
  instruction instructions[];
} block;

typedef struct {
  trace_header *header;
  const uint64_t *end;
} trace;

typedef struct {
  const trace_header *header;
  double cycles;
  double busy[UNITS];
  traffic moved;
  block *blocks;  // for the caller to free
  const instruction *unpriced;
} outcome;

// A whole trace is priced as a call that follows the same call, as it would be timed on a board.
// With `weights_are_cold`, other layers have pushed its weights out of the caches in between.
// One that was cut begins with cold caches, and its first quarter is not counted.
// Several traces run at once, each on a core of its own, and the outcome is the slowest's.
outcome replay(const core *figures, const trace *traces, size_t count);
void free_blocks(block *first);
// Prints each instruction that ran, in hexadecimal.
void list_instructions(trace listed);

#endif  // REPLAY_H
