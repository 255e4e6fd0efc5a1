// When each instruction starts and ends, in order or within a window.

#ifndef PIPELINE_H
#define PIPELINE_H

#include <stdbool.h>

#include "core.h"
#include "decode.h"

// A chain of vector instructions leaves a gap after each, for the next round of its loop to fill.
enum { MAX_IN_FLIGHT = 1024, SCALAR_GAPS = 6, GAPS = 32 };

struct unit_state {
  double free_at;
  // Where it stood idle, and a later instruction may still fit.
  struct gap {
    double start, end;
  } gaps[GAPS];
};

typedef struct {
  const core *figures;
  unsigned window, queue;
  bool in_order[UNITS];
  double slot;      // the cycles that issuing one instruction takes
  double issue;     // of the next instruction
  double finished;  // all so far
  double vector_start, vl_ready;
  double scalar_ready[SCALAR_REGISTERS], vector_ready[32], vector_read[32];
  struct unit_state units[UNITS];
  double retired[MAX_IN_FLIGHT], dequeued[MAX_IN_FLIGHT];
  unsigned count, vector_count;
} pipeline;

static inline double later(double a, double b) { return a > b ? a : b; }

static inline void start_pipeline(pipeline *state, const core *figures) {
  *state = (pipeline){.figures = figures,
                      .window = (unsigned)figures->window,
                      .queue = (unsigned)figures->vector_queue,
                      .slot = 1 / figures->issue_width};
  for (enum unit unit = FRONT_END; unit < UNITS; unit++) {
    state->in_order[unit] =
        !state->window || (unit >= VECTOR_UNIT && figures->vectors_in_order != 0);
  }
}

static inline double fill_gap(struct unit_state *unit, int gaps, double ready, double cycles) {
  struct gap *best = 0, *oldest = unit->gaps;
  for (struct gap *gap = unit->gaps; gap < unit->gaps + gaps; gap++) {
    if (later(gap->start, ready) + cycles <= gap->end && (!best || gap->start < best->start)) {
      best = gap;
    }
    oldest = gap->end < oldest->end ? gap : oldest;
  }
  const double start = later(best ? best->start : unit->free_at, ready);
  const struct gap before = {best ? best->start : unit->free_at, start};
  *(best ? &best->start : &unit->free_at) = start + cycles;
  if (before.end > before.start) {
    *oldest = before;
  }
  return start;
}

// Returns when the unit takes the instruction.
static inline double occupy(pipeline *state, enum unit unit, double ready, double cycles) {
  struct unit_state *taken = &state->units[unit];
  if (!state->in_order[unit]) {
    return fill_gap(taken, unit < VECTOR_UNIT ? SCALAR_GAPS : GAPS, ready, cycles);
  }
  const double start = later(taken->free_at, ready);
  taken->free_at = start + cycles;
  return start;
}

static inline double group_ready(const pipeline *state, group registers, double ready) {
  for (int r = registers.first; r < registers.first + registers.count; r++) {
    ready = later(ready, state->vector_ready[r]);
  }
  return ready;
}

// Returns when the instruction starts.
static inline double begin(pipeline *state, const decoded *op, enum unit unit, double cycles) {
  const double *scalars = state->scalar_ready;
  double ready =
      later(scalars[op->sources[0]], later(scalars[op->sources[1]], scalars[op->sources[2]]));
  state->issue =
      later(state->issue,
            state->window ? state->retired[(state->count - state->window) % MAX_IN_FLIGHT] : ready);
  if (unit < VECTOR_UNIT) {
    const double start = occupy(state, unit, later(ready, state->issue), cycles);
    const double issued = state->window && unit != FRONT_END ? state->issue : start;
    const bool holds_issue = unit == FRONT_END || unit == VSET_UNIT;
    state->issue = issued + (holds_issue ? later(cycles, state->slot) : state->slot);
    return start;
  }
  // Vector instructions wait in a queue, while scalar ones go on.
  const unsigned place = state->vector_count++;
  state->issue = later(state->issue, state->dequeued[(place - state->queue) % MAX_IN_FLIGHT]);
  ready = later(later(ready, state->issue), state->vl_ready);
  for (int i = 0; i < VECTOR_SOURCES; i++) {
    ready = group_ready(state, op->vector_sources[i], ready);
  }
  if (state->in_order[unit]) {
    // Without renaming, it waits for the last value of its target too.
    ready = group_ready(state, op->vector_target, later(ready, state->vector_start));
  }
  for (int r = 0; state->figures->overwrites_wait != 0 && r < op->vector_target.count; r++) {
    ready = later(ready, state->vector_read[op->vector_target.first + r]);
  }
  const bool is_fma = op->kind == V_float || op->kind == V_fma || op->kind == V_float_widen;
  if (is_fma && state->figures->loads_overlap_fmas == 0) {
    ready = occupy(state, VECTOR_LOADER, later(ready, state->units[unit].free_at), cycles);
  }
  const double start = occupy(state, unit, ready, cycles);
  state->vector_start = later(state->vector_start, start);
  state->dequeued[place % MAX_IN_FLIGHT] = state->vector_start;
  state->issue += state->slot;
  return start;
}

// `end` is when it leaves its unit, and `ready` when another can use its result.
static inline void finish(pipeline *state, const decoded *op, enum unit unit, double end,
                          double ready) {
  if (state->in_order[unit] && (unit >= VECTOR_UNIT || op->stores)) {
    state->units[unit].free_at = end;  // A miss holds it.
  }
  state->scalar_ready[op->target] = op->target ? ready : 0;
  for (int r = 0; r < op->vector_target.count; r++) {
    state->vector_ready[op->vector_target.first + r] = ready;
  }
  for (int i = 0; state->figures->overwrites_wait != 0 && i < VECTOR_SOURCES; i++) {
    const group source = op->vector_sources[i];
    for (int r = source.first; r < source.first + source.count; r++) {
      state->vector_read[r] = later(state->vector_read[r], end);
    }
  }
  if (op->kind == S_vset) {
    state->vl_ready = ready;
  }
  state->finished = later(state->finished, state->window ? later(end, ready) : end);
  state->retired[state->count++ % MAX_IN_FLIGHT] = state->finished;
}

// After a branch that was decided at `resolved`. Returns the cycles that nothing could issue.
static inline double redirect(pipeline *state, bool is_taken, bool is_missed, double resolved) {
  const bool waits = is_missed && state->figures->missed_branch > 0;
  const double lost =
      waits ? state->figures->missed_branch : is_taken * state->figures->taken_branch;
  state->issue = (waits ? later(state->issue, resolved) : state->issue) + lost;
  return lost;
}

#endif  // PIPELINE_H
