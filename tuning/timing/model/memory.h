// Two caches, a prefetcher that follows streams, and DRAM, as one core sees them.

#ifndef MEMORY_H
#define MEMORY_H

#include <stdbool.h>
#include <stdint.h>

#include "core.h"

enum { LINE_BYTES = 64 };
enum level { L2, DRAM, LEVELS };

typedef struct memory memory;
typedef struct {
  uint64_t lines[LEVELS];  // read or written
  double busy[LEVELS];     // cycles
} traffic;

memory *new_memory(const core *figures);
// That of one more core on the chip of `last`.
memory *next_memory(memory *last, bool shares_l2);
// Frees those of the later cores too.
void free_memory(memory *first);
// When the bytes are in L1, or a store's can leave. That is 0 if they need not be waited for.
double touch(memory *state, uint64_t address, uint64_t bytes, bool stores, double now);
traffic *traffic_of(memory *state);
// After accesses that were only to fill the caches.
void forget_time(memory *state);
// Takes the bytes from `start` to `end` out of both caches.
void evict(memory *state, uint64_t start, uint64_t end);

#endif  // MEMORY_H
