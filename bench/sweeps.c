// Benchmarks of memory. This file is built without V, so the compiler leaves its state alone.

#include "calibration.h"

#define VECTOR(text) ".option push\n.option arch, +v\n" text "\n.option pop"

enum { ADDS_AT_ONCE = 16 };

// Chooses the fewest registers that hold `bytes`, up to eight. Returns how many bytes they take.
static size_t set_length(size_t bytes) {
  enum { E64_AGNOSTIC = 0xd8, LOG_MOST_REGISTERS = 3 };
  size_t held = 0;
  for (size_t log = 0; log <= LOG_MOST_REGISTERS && 8 * held < bytes; log++) {
    __asm__ volatile(VECTOR("vsetvl %0, %1, %2")
                     : "=r"(held)
                     : "r"(bytes / 8), "r"(E64_AGNOSTIC | log));
  }
  return 8 * held;
}

// Two groups take turns, so that no load waits for the one before.
static inline void load_two(const unsigned char *first, const unsigned char *second) {
  __asm__ volatile(VECTOR("vle64.v v8, (%0)\nvle64.v v16, (%1)") : : "r"(first), "r"(second));
}

// NOLINTBEGIN(readability-non-const-parameter): all have one signature.

void read_lines(unsigned char *data, size_t count, size_t knob) {
  const size_t step = set_length(CHUNK_BYTES);
  for (size_t pass = 0; pass < knob; pass++) {
    for (const unsigned char *at = data; at < data + count; at += 2 * step) {
      load_two(at, at + step);
    }
  }
}

// Some cores have a short cut for zeros.
void write_lines(unsigned char *data, size_t count, size_t knob) {
  const size_t step = set_length(CHUNK_BYTES);
  __asm__ volatile(VECTOR("vid.v v8"));
  for (size_t pass = 0; pass < knob; pass++) {
    for (unsigned char *at = data; at < data + count; at += 2 * step) {
      __asm__ volatile(VECTOR("vse64.v v8, (%0)\nvse64.v v8, (%1)") : : "r"(at), "r"(at + step));
    }
  }
}

// From the first half to the second. Each store is of the load before the last, which has arrived.
void copy_lines(unsigned char *data, size_t count, size_t knob) {
  const size_t step = set_length(CHUNK_BYTES), half = count / 2;
  for (size_t pass = 0; pass < knob; pass++) {
    for (unsigned char *at = data; at < data + half; at += 2 * step) {
      __asm__ volatile(VECTOR("vle64.v v8, (%0)\nvse64.v v16, (%1)\n"
                              "vle64.v v16, (%2)\nvse64.v v8, (%3)")
                       :
                       : "r"(at), "r"(at + half), "r"(at + step), "r"(at + step + half));
    }
  }
}

void read_streams(unsigned char *data, size_t count, size_t knob) {
  // An odd number of lines apart, the parts fall in different sets.
  const size_t part = (((count / knob / LINE_BYTES) - 1) | 1) * LINE_BYTES;
  set_length(LINE_BYTES);
  for (const unsigned char *row = data; row < data + part; row += LINE_BYTES) {
    for (const unsigned char *at = row; at < row + (knob * part); at += part) {
      __asm__ volatile(VECTOR("vle64.v v8, (%0)") : : "r"(at));
    }
  }
}

// The pause waits for the last load, and the next load for the pause: the data is all zeros.
static void pause_and_read(const unsigned char *burst, size_t bursts, size_t pause, size_t move) {
  const size_t step = set_length(CHUNK_BYTES);
  for (size_t i = 0; i < bursts; i++) {
    for (const unsigned char *at = burst; at < burst + BURST_BYTES; at += 2 * step) {
      load_two(at, at + step);
    }
    size_t zero;
    __asm__ volatile(VECTOR("vmv.x.s %0, v16") : "=r"(zero));
    for (size_t adds = 0; adds < pause; adds += ADDS_AT_ONCE) {
      __asm__ volatile(".rept %1\nadd %0, %0, %0\n.endr" : "+r"(zero) : "i"(ADDS_AT_ONCE));
    }
    burst += move + zero;
  }
}

void read_bursts(unsigned char *data, size_t count, size_t knob) {
  pause_and_read(data, count / BURST_BYTES, knob, BURST_BYTES);
}

void reread_burst(unsigned char *data, size_t count, size_t knob) {
  pause_and_read(data, count / BURST_BYTES, knob, 0);
}

static void *const volatile *lap_start(const unsigned char *data, size_t lap) {
  return ((void *const volatile *)(data + (lap * LINE_BYTES)))[1];
}

static void follow(void *const volatile *at, size_t steps) {
  for (size_t i = 0; i < steps; i += 4) {
    __asm__ volatile(".rept 4\nld %0, (%0)\n.endr" : "+r"(at));
  }
}

void chase_lines(unsigned char *data, size_t count, size_t knob) {
  (void)knob;
  follow(lap_start(data, 0), count / LINE_BYTES);
}

void chase_lines_together(unsigned char *data, size_t count, size_t knob) {
  (void)knob;
  void *const volatile *at[CHASES];
#pragma GCC unroll 16
  for (size_t lap = 0; lap < CHASES; lap++) {
    at[lap] = lap_start(data, lap);
  }
  for (size_t step = 0; step < count / LINE_BYTES / CHASES; step++) {
#pragma GCC unroll 16
    for (size_t lap = 0; lap < CHASES; lap++) {
      at[lap] = *at[lap];
    }
  }
}

// The cycle model keeps pages in step only if a call meets those between them too.
void chase_ring(unsigned char *data, size_t count, size_t knob) {
  for (size_t at = LINE_BYTES; at < count; at += 4096) {
    (void)*(volatile unsigned char *)(data + at);
  }
  follow((void *const volatile *)data, knob);
}

// NOLINTEND(readability-non-const-parameter)
