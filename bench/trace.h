// Records the instructions and addresses of one call, for the cycle model.
//
// A trace is 64-bit words: a trace_header, and then any number of these:
// - A block of code, before it first runs: 2 * count + 1, its address, and for each instruction
//   its 32-bit form plus 2^32 times its length.
// - A run of a block: its address, and then for each of its instructions
//   - rs1, if it accesses memory, followed by the stride, or by vl words that hold the indices;
//   - rs1 and rs2, if it sets vl.

#ifndef TRACE_H
#define TRACE_H

#include <stdbool.h>
#include <stdint.h>

// Of a model's layer. They are zeros unless they are marked.
typedef struct {
  uint64_t weights_start, weights_end;
  uint64_t scratch_start, scratch_end;
} trace_buffers;

typedef struct {
  uint64_t vector_bytes;
  uint64_t is_whole;  // 0 if it was cut at the limit
  uint64_t instructions;
  uint64_t image_start, image_end;  // the program's code and static data
  uint64_t stack_start, stack_end;
  trace_buffers buffers;
} trace_header;

// Calls `function`, but abandons it after about `limit` instructions. Returns NULL, or what went
// wrong. It works once in a process.
//
// Vector multiply-adds take most of an emulator's time. With `skips_sums` they are recorded but not
// run, unless the function turns a vector into a scalar or an address: then it is called again.
const char *trace_call(void (*function)(void), const char *path, uint64_t limit, bool skips_sums);
// Puts them in the header of a finished trace. Returns NULL, or what went wrong.
const char *trace_mark_buffers(const char *path, trace_buffers buffers);

#endif  // TRACE_H
