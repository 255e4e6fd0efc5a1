// The figures of a core, in cycles unless named otherwise. docs/cores.md explains each.

#ifndef CORE_H
#define CORE_H

#include "classes.h"

#define FIGURES(X)        \
  X(issue_width)          \
  X(window)               \
  X(vector_queue)         \
  X(vectors_in_order)     \
  X(taken_branch)         \
  X(missed_branch)        \
  X(loads_overlap)        \
  X(loads_overlap_fmas)   \
  X(stores_overlap_loads) \
  X(divides_overlap)      \
  X(integers_overlap)     \
  X(overwrites_wait)      \
  X(short_vl_is_faster)   \
  X(turnaround)           \
  X(l1d_kib)              \
  X(l1d_ways)             \
  X(l2_kib)               \
  X(l2_ways)              \
  X(streams)              \
  X(lines_ahead)          \
  X(misses_at_once)       \
  X(l2_latency)           \
  X(l2_read)              \
  X(l2_write)             \
  X(l2_copy)              \
  X(dram_latency)         \
  X(dram_read)            \
  X(dram_write)           \
  X(dram_copy)            \
  X(dram_shared)          \
  X(cores_per_l2)         \
  X(threads)              \
  X(threads_share_data)   \
  X(weights_are_cold)     \
  X(spills_are_free)

enum { WIDTHS = 4, LMULS = 5 };  // 8 to 64 bits; 1/2 or less, to 8

typedef struct {
  double cycles;  // negative if there is no price
  double latency;
} price;

#define FIGURE_FIELD(name) double name;
typedef struct {
  FIGURES(FIGURE_FIELD)
  price prices[CLASSES][WIDTHS][LMULS];
} core;

extern const char *const CLASS_NAMES[CLASSES];
extern const char *const UNIT_NAMES[UNITS];

// From lines of "FIGURE VALUE", and of a class with its cycles and latency at each width and LMUL.
void read_core(const char *path, core *figures);
enum unit unit_of(const core *figures, enum class kind);

// Ends the program, with a message.
__attribute__((format(printf, 1, 2))) _Noreturn void stop(const char *format, ...);
void *allocate(unsigned long count, unsigned long size);

#endif  // CORE_H
