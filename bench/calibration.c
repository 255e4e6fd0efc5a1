// Lays out a benchmark's data, and calls it for the harness.

#include "calibration.h"

#include <stdint.h>
#include <string.h>

#include "harness.h"

// As in tuning/timing/calibration/runs.py.
enum layout { ZEROS, INTEGERS, FLOATS, INDICES, OFFSETS, CYCLE, RING };
// Two groups of eight registers' worth of operands, and then room to load and store.
enum { GROUP = 8, REGISTERS = 64 };

static unsigned char *data;
static size_t count, knob;

static uint64_t float_bits(double value, size_t bytes) {
  const float single = (float)value;
  uint64_t bits = nearest_half(value);
  if (bytes > sizeof(uint16_t)) {
    memcpy(&bits, bytes == sizeof single ? (const void *)&single : (const void *)&value, bytes);
  }
  return bits;
}

// A divider finishes early on round numbers and on short quotients, so there are none.
static uint64_t operand(enum layout layout, size_t bytes, bool is_second, size_t halves) {
  const uint64_t any = (uint64_t)random_bits() << 32 | random_bits();
  if (layout == FLOATS) {
    return float_bits(random_between(0.25, 1), bytes);
  }
  if (!is_second) {
    return any;
  }
  if (layout == INDICES) {
    return random_below(halves * vector_bytes() / 2 / bytes);
  }
  if (layout == OFFSETS) {
    return random_below(GROUP * vector_bytes() / bytes) * bytes;
  }
  return any >> (64 - (4 * bytes)) | 3;
}

// To spare a simulator, the job may have them repeat after `period`. Indices never do.
static void fill_operands(enum layout layout, size_t bytes, bool is_second) {
  const size_t all = GROUP * vector_bytes(), halves = job_size("halves");
  const bool are_indices = is_second && (layout == INDICES || layout == OFFSETS);
  const size_t period = are_indices ? all : (size_t)job_value("period", (int64_t)all);
  unsigned char *group = data + (is_second * all);
  size_t filled = 0;
  for (; filled < all && filled < period * bytes; filled += bytes) {
    const uint64_t value = operand(layout, bytes, is_second, halves);
    memcpy(group + filled, &value, bytes);
  }
  repeat_to_fill(group, filled, all);
}

static size_t *shuffled(size_t length) {
  size_t *order = guarded_aligned(length * sizeof *order);
  for (size_t i = 0; i < length; i++) {
    const size_t other = random_below(i + 1);
    order[i] = order[other];
    order[other] = i;
  }
  return order;
}

// Links every line into one cycle of CHASES laps. A lap takes one line from each group of CHASES,
// so no line is near a recent one, and no prefetcher can guess it. The second word of the first
// lines says where each lap starts.
static void link_cycle(void) {
  const size_t groups = count / LINE_BYTES / CHASES;
  const size_t *group_order = shuffled(groups), *line_order = shuffled(CHASES);
  void *first = NULL;
  void **last = &first;
  for (size_t lap = 0; lap < CHASES; lap++) {
    for (size_t step = 0; step < groups; step++) {
      const size_t group = group_order[(step + (lap * groups / CHASES)) % groups];
      void **line = (void **)(data + (((group * CHASES) + line_order[lap]) * LINE_BYTES));
      if (step == 0) {
        ((void **)(data + (lap * LINE_BYTES)))[1] = line;
      }
      *last = line;
      last = line;
    }
  }
  *last = first;
}

static void link_ring(size_t lines, size_t spacing) {
  for (size_t i = 0; i < lines; i++) {
    *(void **)(data + (i * spacing)) = data + ((i + 1) % lines * spacing);
  }
}

void prepare(void) {
  const enum layout layout = (enum layout)job_size("layout");
  const size_t bytes = (size_t)job_value("bytes", (int64_t)(REGISTERS * vector_bytes()));
  count = job_size("count");
  knob = job_size("knob");
  guard_starts(true);  // so that the data starts a page
  data = guarded(bytes);
  // Until they are written, all pages are one.
  for (size_t at = 0; at < bytes; at += 4096) {
    data[at] = 0;
  }
  if (layout == CYCLE) {
    link_cycle();
  } else if (layout == RING) {
    link_ring(job_size("lines"), job_size("spacing"));
  } else if (layout != ZEROS) {
    fill_operands(layout, job_size("width") / 8, false);
    fill_operands(layout, job_size("width") / 8, true);
  }
}

void call(any_function *kernel) { ((benchmark *)kernel)(data, count, knob); }

// A benchmark has no result that could be wrong, so it passes if it runs.
void check(any_function *kernel) {
  prepare();
  call(kernel);
}
