#include "replay.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "encoding.h"
#include "pipeline.h"

enum {
  BLOCK_SLOTS = 4096,
  HISTORY_BITS = 12,
  // Beyond this, the call before leaves nothing that matters in the pipeline.
  SHORT_TRACE = 20000,
  NO_VTYPE = 1 << 8,
  THREAD_SHIFT = 36,  // beyond all that a call touches
};

typedef struct {
  const core *figures;
  const trace_header *header;
  const uint64_t *next, *end;
  block *running;
  uint64_t done;  // instructions, in this pass
  uint64_t thread;
  block *slots[BLOCK_SLOTS], **last_link;
  uint32_t block_count;
  uint32_t vtype, vl;
  bool has_loaded;  // in the last vector access
  uint32_t history;
  int8_t leanings[1 << HISTORY_BITS];  // of branches: taken from 0 up
  memory *caches;
  pipeline core_state;
  double counted_from;
  outcome found;
} replayer;

static block *find_block(const replayer *state, uint64_t address) {
  block *found = state->slots[address / 2 % BLOCK_SLOTS];
  while (found && found->address != address) {
    found = found->same_slot;
  }
  return found;
}

static void read_block(replayer *state) {
  const uint32_t count = (uint32_t)(state->next[0] / 2);
  const uint64_t address = state->next[1], *words = state->next + 2;
  state->next = words + count;
  if (find_block(state, address)) {
    return;
  }
  block *added = allocate(1, sizeof *added + (count * sizeof(instruction)));
  block **slot = &state->slots[address / 2 % BLOCK_SLOTS];
  *added = (block){address, address, 0, state->block_count++, count, NULL, *slot};
  for (uint32_t i = 0; i < count; i++) {
    added->instructions[i] =
        (instruction){.address = added->end, .word = (uint32_t)words[i], .vtype = NO_VTYPE};
    added->end += words[i] >> 32;
  }
  *slot = *state->last_link = added;
  state->last_link = &added->next;
}

// The block that runs next, or NULL at the end.
static block *next_block(replayer *state) {
  while (state->next < state->end && *state->next % 2) {
    read_block(state);
  }
  if (state->next >= state->end) {
    return NULL;
  }
  block *found = find_block(state, *state->next++);
  if (!found) {
    stop("the trace is damaged\n");
  }
  return found;
}

static void prepare(replayer *state, instruction *each) {
  each->vtype = state->vtype;
  each->op = decode(each->word, state->vtype, (uint32_t)state->header->vector_bytes);
  each->unit = unit_of(state->figures, each->op.kind);
  each->cost = state->figures->prices[each->op.kind][each->op.width][each->op.lmul];
  if (each->cost.cycles < 0 && !state->found.unpriced) {
    state->found.unpriced = each;
  }
  each->cost.latency += each->cost.cycles * (each->op.repeats - 1);
  each->cost.cycles *= each->op.repeats;
}

static void set_vl(replayer *state, uint32_t word) {
  const uint64_t rs1 = *state->next++, rs2 = *state->next++;
  const uint32_t form = bits(word, 31, 30);
  state->vtype = (form == 2 ? (uint32_t)rs2 : bits(word, 27, 20)) % NO_VTYPE;
  const uint64_t wanted = form == 3      ? rs1_of(word)
                          : rs1_of(word) ? rs1
                          : rd_of(word)  ? UINT64_MAX
                                         : state->vl;
  const uint32_t most = vlmax(state->vtype, (uint32_t)state->header->vector_bytes);
  state->vl = wanted < most ? (uint32_t)wanted : most;
}

static bool is_within(uint64_t address, uint64_t start, uint64_t end) {
  return address - start < end - start;
}

// Every thread was traced at the same addresses, so what is its own has to move apart.
static uint64_t own_address(const replayer *state, uint64_t address) {
  const trace_header *x = state->header;
  const bool is_own =
      state->thread && (state->figures->threads_share_data == 0 ||
                        is_within(address, x->stack_start, x->stack_end) ||
                        is_within(address, x->buffers.scratch_start, x->buffers.scratch_end));
  return is_own ? address + (state->thread << THREAD_SHIFT) : address;
}

static double access_elements(replayer *state, const decoded *op, uint64_t base, double now) {
  const unsigned char *indices = (const unsigned char *)state->next;
  const uint64_t stride = op->access == BY_STRIDE ? *state->next : 0;
  state->next += op->access == BY_STRIDE ? 1 : state->vl;
  double arrival = 0;
  for (size_t i = 0; i < state->vl; i++) {
    uint64_t offset = i * stride;
    if (op->access == BY_INDEX) {
      memcpy(&offset, indices + (i * op->index_bytes), op->index_bytes);
    }
    arrival = later(arrival, touch(state->caches, base + offset, op->bytes, op->stores, now));
  }
  return arrival;
}

static double access_memory(replayer *state, const decoded *op, double now) {
  const trace_header *header = state->header;
  const uint64_t address = *state->next++ + (uint64_t)op->offset;
  uint64_t bytes = op->bytes;
  switch (op->access) {
    case SCALAR_ACCESS:
      // Where the linker puts constants and globals must not move an estimate.
      bytes *= !is_within(address, header->image_start, header->image_end);
      break;
    case WHOLE_REGISTERS:
      bytes = header->vector_bytes << (op->lmul - 1);
      break;
    case MASK_BITS:
      bytes = (state->vl + 7) / 8;
      break;
    case CONTIGUOUS:
      bytes *= state->vl;
      break;
    default:
      return access_elements(state, op, own_address(state, address), now);
  }
  return touch(state->caches, own_address(state, address), bytes, op->stores, now);
}

static price price_now(replayer *state, instruction *each) {
  price cost = each->cost;
  const trace_header *header = state->header;
  if (each->op.access == WHOLE_REGISTERS &&
      is_within(*state->next, header->stack_start, header->stack_end)) {
    each->spills = true;
    return state->figures->spills_are_free != 0 ? (price){0, 0} : cost;
  }
  if (each->op.obeys_vl && state->figures->short_vl_is_faster != 0 && cost.cycles > 1) {
    const double share = (double)state->vl / vlmax(state->vtype, (uint32_t)header->vector_bytes);
    const double cycles = later(1, cost.cycles * share);
    cost.latency -= cost.latency > cost.cycles ? cost.cycles - cycles : 0;
    cost.cycles = cycles;
  }
  if (each->op.access) {
    const bool turns = each->op.stores && state->has_loaded;
    cost.cycles += turns * each->op.vector_sources[0].count * state->figures->turnaround;
    state->has_loaded = !each->op.stores;
  }
  return cost;
}

// Returns when its result is ready.
static double time_instruction(replayer *state, instruction *each) {
  pipeline *core_state = &state->core_state;
  const price cost = each->unit < VECTOR_UNIT ? each->cost : price_now(state, each);
  const double before = core_state->finished;
  const double start = begin(core_state, &each->op, each->unit, cost.cycles);
  double end = start + cost.cycles, ready = start + cost.latency;
  if (each->op.access) {
    const double arrival = access_memory(state, &each->op, start);
    if (arrival > start) {
      ready = later(ready, arrival + later(0, cost.latency - cost.cycles));
      end = later(end, arrival);
    }
  }
  finish(core_state, &each->op, each->unit, end, ready);
  each->cycles += core_state->finished - before;
  state->found.busy[each->unit] += cost.cycles;
  return ready;
}

// Learns the branch from the way that those before it went.
static bool is_foreseen(replayer *state, const block *running, bool is_taken) {
  const uint32_t key = (running->number * 0x9e5U) ^ state->history;
  int8_t *leaning = &state->leanings[key % (1 << HISTORY_BITS)];
  const bool is_right = (*leaning >= 0) == is_taken;
  *leaning = (int8_t)(*leaning + (is_taken ? *leaning < 1 : -(*leaning > -2)));
  state->history = state->history << 1 | is_taken;
  return is_right;
}

static void count_from_here(replayer *state) {
  state->counted_from = state->core_state.finished;
  memset(state->found.busy, 0, sizeof state->found.busy);
  *traffic_of(state->caches) = (traffic){0};
  for (block *each = state->found.blocks; each; each = each->next) {
    each->runs = 0;
    for (uint32_t i = 0; i < each->count; i++) {
      each->instructions[i].cycles = 0;
    }
  }
}

enum pass { LISTING, WARMING, TIMING };

// Returns when the last instruction's result is ready.
static double run_block(replayer *state, block *running, enum pass pass) {
  double ready = 0;
  for (instruction *each = running->instructions; each < running->instructions + running->count;
       each++) {
    if (each->vtype != state->vtype && (each->vtype == NO_VTYPE || each->op.kind >= V_add)) {
      prepare(state, each);
    }
    if (pass == TIMING) {
      ready = time_instruction(state, each);
    } else if (each->op.access) {
      access_memory(state, &each->op, 0);
    }
    if (each->op.kind == S_vset) {
      set_vl(state, each->word);
    }
    if (pass == LISTING) {
      printf("%08x\n", each->word);
    }
  }
  running->runs++;
  return ready;
}

// The first quarter of a trace that was cut only fills the caches.
static void step(replayer *state, enum pass pass, bool is_cut) {
  block *running = state->running;
  const double resolved = run_block(state, running, pass);
  block *following = next_block(state);
  const bool is_taken = !following || following->address != running->end;
  const bool is_conditional = opcode_of(running->instructions[running->count - 1].word) == BRANCH;
  const bool is_missed = is_conditional && !is_foreseen(state, running, is_taken);
  if (pass == TIMING) {
    state->found.busy[FRONT_END] += (running->count * state->core_state.slot) +
                                    redirect(&state->core_state, is_taken, is_missed, resolved);
  }
  const uint64_t uncounted = is_cut ? state->header->instructions / 4 : 0;
  if (state->done < uncounted && state->done + running->count >= uncounted) {
    count_from_here(state);
  }
  state->done += running->count;
  state->running = following;
}

static double progress(const replayer *state, enum pass pass) {
  return pass == TIMING ? state->core_state.finished : (double)state->done;
}

// The thread that is furthest behind takes the next block.
static void run_pass(replayer *threads, size_t count, enum pass pass, bool is_cut) {
  for (replayer *each = threads; each < threads + count; each++) {
    each->next = (const uint64_t *)(each->header + 1);
    each->running = next_block(each);
    each->done = 0;
  }
  for (;;) {
    replayer *last = NULL;
    for (replayer *each = threads; each < threads + count; each++) {
      if (each->running && (!last || progress(each, pass) < progress(last, pass))) {
        last = each;
      }
    }
    if (!last) {
      return;
    }
    step(last, pass, is_cut);
  }
}

static replayer *new_replayers(const core *figures, const trace *traces, size_t count) {
  replayer *threads = allocate(count, sizeof *threads);
  const size_t cluster = figures->cores_per_l2 > 0 ? (size_t)figures->cores_per_l2 : count;
  for (size_t i = 0; i < count; i++) {
    replayer *state = &threads[i];
    state->figures = figures;
    state->header = traces[i].header;
    state->end = traces[i].end;
    state->thread = i;
    state->last_link = &state->found.blocks;
    state->caches = i ? next_memory(threads[i - 1].caches, i % cluster != 0) : new_memory(figures);
    start_pipeline(&state->core_state, figures);
  }
  return threads;
}

void free_blocks(block *first) {
  while (first) {
    block *next = first->next;
    free(first);
    first = next;
  }
}

static void warm_up(replayer *threads, size_t count) {
  if (count == 1 && threads->header->instructions <= SHORT_TRACE) {
    // Enough calls to teach the branches, and to fill the window.
    for (int call = 0; call < 4; call++) {
      run_pass(threads, count, TIMING, false);
    }
    return;
  }
  run_pass(threads, count, WARMING, false);
  for (size_t i = 0; i < count; i++) {
    forget_time(threads[i].caches);
  }
}

outcome replay(const core *figures, const trace *traces, size_t count) {
  replayer *threads = new_replayers(figures, traces, count);
  bool is_cut = false;
  for (size_t i = 0; i < count; i++) {
    is_cut |= !traces[i].header->is_whole;
  }
  if (!is_cut) {
    warm_up(threads, count);
  }
  for (replayer *each = threads; each < threads + count; each++) {
    if (figures->weights_are_cold != 0) {
      const trace_buffers *marked = &each->header->buffers;
      const uint64_t start = own_address(each, marked->weights_start);
      evict(each->caches, start, start + (marked->weights_end - marked->weights_start));
    }
    count_from_here(each);
  }
  run_pass(threads, count, TIMING, is_cut);
  outcome slowest = {.cycles = -1};
  for (replayer *each = threads; each < threads + count; each++) {
    outcome found = each->found;
    found.header = each->header;
    found.cycles = each->core_state.finished - each->counted_from;
    found.moved = *traffic_of(each->caches);
    const bool decides = !slowest.unpriced && (found.unpriced || found.cycles > slowest.cycles);
    free_blocks(decides ? slowest.blocks : found.blocks);
    slowest = decides ? found : slowest;
  }
  free_memory(threads->caches);
  free(threads);
  return slowest;
}

void list_instructions(trace listed) {
  static const core ANY = {
      .issue_width = 1, .l1d_kib = 1, .l1d_ways = 1, .l2_kib = 1, .l2_ways = 1};
  replayer *state = new_replayers(&ANY, &listed, 1);
  run_pass(state, 1, LISTING, false);
  free_blocks(state->found.blocks);
  free_memory(state->caches);
  free(state);
}
