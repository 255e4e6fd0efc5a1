#include "memory.h"

#include <stdlib.h>

enum {
  PAGE_LINES = 4096 / LINE_BYTES,
  PAGE_SLOTS = 1 << 20,  // 4 GiB
  GOLDEN_STEP = 648055,  // PAGE_SLOTS over the golden ratio, which spreads its multiples best
  COLOURS = 256,
  MAX_STREAMS = 64,
  NEAR_LINES = 4,  // of a stream's last, where it counts as going on
  LONG_FILL = 16,  // lines
  // The low bits of an entry in a cache
  DIRTY = 1,
  FROM_DRAM = 2,
  FLAGS = 2,
};
// How soon the mix of reads and writes is forgotten.
static const double MIX_RATE = 1.0 / 32;

// Each set is in the order of use.
struct cache {
  uint32_t *entries;
  uint32_t sets, ways;
};

struct costs {
  double latency, read, write, copy;
};

// What all the cores share.
struct chip {
  struct page {
    uint32_t number, frame;
  } pages[PAGE_SLOTS];
  uint32_t frames, frames_by_colour[COLOURS];
  double last_request, backlog;  // of DRAM
};

struct memory {
  const core *figures;
  struct chip *chip;
  memory *next;
  struct cache l1, l2;
  struct costs costs[LEVELS];
  uint64_t streams[MAX_STREAMS];
  uint64_t last_filled, lines_filled;
  double write_share, free_at;
  traffic moved;
};

static struct cache new_cache(double kib, double ways) {
  const uint32_t lines = (uint32_t)kib * 1024 / LINE_BYTES;
  const uint32_t in_set = ways < lines ? (uint32_t)ways : lines;
  return (struct cache){allocate(lines, sizeof(uint32_t)), lines / in_set, in_set};
}

static memory *memory_on(struct chip *chip, struct cache l2, const core *figures) {
  const core *x = figures;
  memory *state = allocate(1, sizeof *state);
  *state = (memory){.figures = figures,
                    .chip = chip,
                    .l1 = new_cache(x->l1d_kib, x->l1d_ways),
                    .l2 = l2,
                    .costs = {{x->l2_latency, x->l2_read, x->l2_write, x->l2_copy},
                              {x->dram_latency, x->dram_read, x->dram_write, x->dram_copy}}};
  return state;
}

memory *new_memory(const core *figures) {
  return memory_on(allocate(1, sizeof(struct chip)), new_cache(figures->l2_kib, figures->l2_ways),
                   figures);
}

memory *next_memory(memory *last, bool shares_l2) {
  const core *x = last->figures;
  last->next = memory_on(last->chip, shares_l2 ? last->l2 : new_cache(x->l2_kib, x->l2_ways), x);
  return last->next;
}

void free_memory(memory *first) {
  free(first->chip);
  while (first) {
    memory *next = first->next;
    if (!next || next->l2.entries != first->l2.entries) {
      free(first->l2.entries);
    }
    free(first->l1.entries);
    free(first);
    first = next;
  }
}

traffic *traffic_of(memory *state) { return &state->moved; }

void forget_time(memory *state) {
  state->free_at = state->chip->last_request = state->chip->backlog = 0;
}

static struct page *find_page(struct chip *chip, uint32_t number) {
  // Threads' own pages differ only in their high bits.
  uint32_t slot = (number + (number / PAGE_SLOTS * GOLDEN_STEP)) % PAGE_SLOTS;
  while (chip->pages[slot].frame && chip->pages[slot].number != number) {
    slot = (slot + 1) % PAGE_SLOTS;
  }
  return &chip->pages[slot];
}

// A buffer spreads evenly over the sets, wherever the emulator has put it.
static uint32_t new_frame(struct chip *chip, uint32_t number) {
  const uint32_t below = find_page(chip, number - 1)->frame;
  const uint32_t above = find_page(chip, number + 1)->frame;
  const uint32_t colour = (below ? below + 1 : above ? above - 1 : chip->frames) % COLOURS;
  if (++chip->frames == PAGE_SLOTS || ++chip->frames_by_colour[colour] == UINT16_MAX) {
    stop("the call touches too much memory\n");
  }
  return (chip->frames_by_colour[colour] * COLOURS) + colour;
}

static uint32_t physical_line(struct chip *chip, uint64_t line) {
  const uint32_t number = (uint32_t)(line / PAGE_LINES);
  struct page *page = find_page(chip, number);
  if (!page->frame) {
    *page = (struct page){number, new_frame(chip, number)};
  }
  return (page->frame * PAGE_LINES) + (uint32_t)(line % PAGE_LINES);
}

static uint32_t *set_of(const struct cache *cache, uint32_t line) {
  const uint32_t mask = cache->sets - 1;  // A division would take a tenth of the model's time.
  const size_t index = cache->sets & mask ? line % cache->sets : line & mask;
  return cache->entries + (index * cache->ways);
}

static void drop(const struct cache *cache, uint32_t line) {
  uint32_t *set = set_of(cache, line);
  uint32_t kept = 0;
  for (uint32_t way = 0; way < cache->ways; way++) {
    const uint32_t entry = set[way];
    set[way] = 0;
    if (entry >> FLAGS != line) {
      set[kept++] = entry;
    }
  }
}

void evict(memory *state, uint64_t start, uint64_t end) {
  for (uint64_t line = start / LINE_BYTES; line * LINE_BYTES < end; line++) {
    if (find_page(state->chip, (uint32_t)(line / PAGE_LINES))->frame) {
      drop(&state->l1, physical_line(state->chip, line));
      drop(&state->l2, physical_line(state->chip, line));
    }
  }
}

// Brings the line to the front of its set, and returns its entry there.
static uint32_t *look_up(const struct cache *cache, uint32_t line, bool *is_hit) {
  uint32_t *set = set_of(cache, line);
  *is_hit = set[0] >> FLAGS == line;
  if (*is_hit) {
    return set;
  }
  uint32_t moving = line << FLAGS;
  for (uint32_t way = 0; way < cache->ways && !*is_hit; way++) {
    const uint32_t entry = set[way];
    set[way] = moving;
    moving = entry;
    *is_hit = entry >> FLAGS == line;
  }
  set[0] = *is_hit ? moving : line << FLAGS;
  return set;
}

// Makes a line that has just come in the next to go, unless its set has room. Returns its entry.
static uint32_t *demote(const struct cache *cache, uint32_t *set) {
  const uint32_t entry = set[0];
  uint32_t way = 0;
  for (; way + 1 < cache->ways && set[way + 1]; way++) {
    set[way] = set[way + 1];
  }
  set[way] = entry;
  return set + way;
}

static bool follows_stream(memory *state, uint64_t line) {
  uint64_t moving = line;
  for (int i = 0; i < (int)state->figures->streams && i < MAX_STREAMS; i++) {
    const uint64_t last = state->streams[i];
    state->streams[i] = moving;
    if (line - last + NEAR_LINES <= 2 * NEAR_LINES) {
      return true;
    }
    moving = last;
  }
  return false;
}

static double larger(double a, double b) { return a > b ? a : b; }

// When DRAM has served this line, after those that any core has asked for before. Together the
// cores are no slower than one alone, whose line takes `cost`, and no faster than `dram_shared`.
static double queue_for_dram(const memory *state, double cost, double asked_at) {
  struct chip *chip = state->chip;
  const double shared = state->figures->dram_shared;
  chip->backlog = larger(0, chip->backlog - larger(0, asked_at - chip->last_request));
  chip->backlog += shared > 0 && shared < cost ? shared : cost;
  chip->last_request = larger(chip->last_request, asked_at);
  return asked_at + chip->backlog;
}

// A line that is foreseen, or written, moves while earlier instructions run.
static double move_line(memory *state, enum level level, bool stores, bool is_early, double now) {
  const struct costs *costs = &state->costs[level];
  state->write_share += (stores - state->write_share) * MIX_RATE;
  // Reads and writes in equal numbers cost what a copy does, which may be more or less than both.
  const double mixing =
      2 * (state->write_share < 0.5 ? state->write_share : 1 - state->write_share);
  const double both = costs->read + costs->write;
  const double factor = both > 0 ? 1 + (mixing * ((costs->copy / both) - 1)) : 1;
  const double streamed = factor * (stores ? costs->write : costs->read);
  const double cost =
      is_early ? streamed : larger(streamed, costs->latency / state->figures->misses_at_once);
  const double lead = is_early ? cost * state->figures->lines_ahead : 0;
  const double asked_at = larger(state->free_at, now - lead);
  state->free_at = asked_at + cost;
  if (level == DRAM && state->figures->threads > 1) {
    state->free_at = larger(state->free_at, queue_for_dram(state, streamed, asked_at));
  }
  state->moved.lines[level]++;
  state->moved.busy[level] += cost;
  return is_early ? state->free_at : larger(state->free_at, now + costs->latency);
}

static double touch_line(memory *state, uint64_t line, bool stores, double now) {
  const uint32_t physical = physical_line(state->chip, line);
  bool in_l1, in_l2;
  uint32_t *entry = look_up(&state->l1, physical, &in_l1);
  if (in_l1 && (!stores || (*entry & DIRTY))) {
    return 0;
  }
  if (!in_l1) {
    uint32_t *outer = look_up(&state->l2, physical, &in_l2);
    if (stores) {
      state->lines_filled = line == state->last_filled + 1 ? state->lines_filled + 1 : 0;
      state->last_filled = line;
    }
    // A long fill goes past the caches, and leaves what they hold.
    if (stores && state->lines_filled >= LONG_FILL) {
      entry = demote(&state->l1, entry);
      if (!in_l2) {
        demote(&state->l2, outer);
      }
    }
    *entry |= in_l2 ? 0 : FROM_DRAM;
  }
  // The first store pays for the way back, as far as the line has come.
  *entry |= stores ? DIRTY : 0;
  const bool is_early = stores || follows_stream(state, line);
  return move_line(state, *entry & FROM_DRAM ? DRAM : L2, stores, is_early, now);
}

double touch(memory *state, uint64_t address, uint64_t bytes, bool stores, double now) {
  double arrival = 0;
  for (uint64_t line = address / LINE_BYTES; bytes && line <= (address + bytes - 1) / LINE_BYTES;
       line++) {
    arrival = larger(arrival, touch_line(state, line, stores, now));
  }
  return arrival;
}
