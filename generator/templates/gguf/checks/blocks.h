// GGUF's blocks as the type's table describes them, and their packed form as docs/gguf.md does,
// written without the code under test.

#ifndef GGUF_BLOCKS_H
#define GGUF_BLOCKS_H

#include <stdlib.h>

#include "kernel.h"

// The same few bits of each number. Its place is that of its lowest bit in the file's block.
struct field {
  int bits;
  const uint16_t *places;
};

// A block's codes, its factors or its minimums.
struct numbers {
  size_t count;
  int bits;
  const int8_t *levels;        // what each pattern of bits stands for
  const struct field *fields;  // from the low bits up
};

// generator/gguf_layout.py writes the one in kernel.h.
struct type {
  uint32_t kind;
  size_t steps, file_bytes, scales;
  const size_t *scales_at;
  struct numbers codes, factors, minimums;
};

static const struct type *const BLOCK_TYPE_TABLE = BLOCK_TYPE;
#define TYPE (*BLOCK_TYPE_TABLE)

// Each number is its pattern of bits.
struct block {
  uint16_t d, dmin;
  uint8_t factors[16], minimums[16], codes[256];
};

struct header {
  uint32_t version, kind;
  uint64_t n, k, panel;
};

// The pattern that stands for the nearest to this.
static inline uint8_t pattern_near(const struct numbers *numbers, int level) {
  int best = 0;
  for (int i = 1; i < 1 << numbers->bits; i++) {
    best = abs(numbers->levels[i] - level) < abs(numbers->levels[best] - level) ? i : best;
  }
  return (uint8_t)best;
}

// Each is exact in a float but for the difference, which GGUF rounds to one.
static inline void dequantize(const struct block *b, float *weights) {
  const size_t groups = TYPE.factors.count ? TYPE.factors.count : 1;
  for (size_t group = 0, i = 0; group < groups; group++) {
    float scale = (float)half_value(b->d);
    float minimum = 0;
    if (TYPE.factors.count) {
      scale *= (float)TYPE.factors.levels[b->factors[group]];
    }
    if (TYPE.minimums.count) {
      minimum = (float)half_value(b->dmin) * (float)TYPE.minimums.levels[b->minimums[group]];
    } else if (TYPE.scales > 1) {
      minimum = -(float)half_value(b->dmin);
    }
    for (const size_t end = i + (TYPE.steps / groups); i < end; i++) {
      weights[i] = (scale * (float)TYPE.codes.levels[b->codes[i]]) - minimum;
    }
  }
}

static inline void write_numbers(const struct numbers *numbers, const uint8_t *patterns,
                                 uint8_t *out) {
  const struct field *field = numbers->fields;
  for (int low = 0; low < numbers->bits; low += field->bits, field++) {
    const int mask = (1 << field->bits) - 1;
    for (size_t i = 0; i < numbers->count; i++) {
      const size_t place = field->places[i];
      out[place / 8] |= (uint8_t)((patterns[i] >> low & mask) << (place % 8));
    }
  }
}

// As the file holds it, into zeros.
static inline void write_block(const struct block *b, uint8_t *out) {
  for (size_t i = 0; i < TYPE.scales; i++) {
    memcpy(out + TYPE.scales_at[i], i ? &b->dmin : &b->d, 2);
  }
  write_numbers(&TYPE.factors, b->factors, out);
  write_numbers(&TYPE.minimums, b->minimums, out);
  write_numbers(&TYPE.codes, b->codes, out);
}

// Aligned to 2 bytes, and no more.
static inline void *as_in_file(const struct block *blocks, size_t count) {
  uint8_t *file = memset(guarded(count * TYPE.file_bytes), 0, count * TYPE.file_bytes);
  for (size_t i = 0; i < count; i++) {
    write_block(&blocks[i], file + (i * TYPE.file_bytes));
  }
  return file;
}

// Codes of other than 2 or 4 bits are packed in two's complement, with the lowest level as the
// lowest.
static inline int packed_code(uint8_t pattern) {
  const int half = 1 << (TYPE.codes.bits - 1);
  const bool is_signed = TYPE.codes.levels[half] < TYPE.codes.levels[0];
  const bool stays = TYPE.codes.bits == 2 || TYPE.codes.bits == 4;
  return stays ? pattern : is_signed ? TYPE.codes.levels[pattern] : pattern - half;
}

// The bytes of one column that hold these packed codes. Returns how many steps those are.
static inline size_t chunk_bytes(const int *q, int *bytes) {
  if (TYPE.codes.bits == 2) {
    for (size_t i = 0; i < 2; i++) {
      bytes[i] = (q[i] * 64) + (q[i + 2] * 16) + (q[i + 4] * 4) + q[i + 6];
    }
    return 8;
  }
  if (TYPE.codes.bits == 3) {
    const int last[3] = {q[6] >> 1 & 3, q[7] >> 1 & 3, ((q[6] & 1) * 2) + (q[7] & 1)};
    for (size_t i = 0; i < 3; i++) {
      bytes[i] = (q[i] * 32) + ((q[i + 3] & 7) * 4) + last[i];
    }
    return 8;
  }
  if (TYPE.codes.bits == 4) {
    bytes[0] = (q[0] * 16) + q[2];
    bytes[1] = (q[1] * 16) + q[3];
    return 4;
  }
  if (TYPE.codes.bits == 5) {
    bytes[0] = (q[0] * 8) + ((q[6] >> 3 & 1) * 4) + (q[7] >> 3 & 3);
    bytes[1] = (q[1] * 8) + ((q[5] >> 3 & 3) * 2) + (q[6] >> 4 & 1);
    for (size_t i = 2; i < 5; i++) {
      bytes[i] = (q[i] * 8) + (q[i + 3] & 7);
    }
    return 8;
  }
  if (TYPE.codes.bits == 6) {
    bytes[0] = (q[0] * 4) + (q[3] >> 2 & 3);
    bytes[1] = (q[1] * 4) + (q[3] & 3);
    bytes[2] = (q[2] * 4) + (q[3] >> 4 & 3);
    return 4;
  }
  bytes[0] = q[0] & 255;
  return 1;
}

static inline size_t padded(size_t bytes) { return (bytes + 63) / 64 * 64; }

static inline size_t panels_at(size_t n) {
  return padded(sizeof(struct header) + (n * sizeof(float)));
}

// Minimums of four bits share their factors' lines.
static inline size_t minimum_lines(void) {
  return TYPE.minimums.bits == 4 && TYPE.factors.bits == 4 ? 0 : TYPE.minimums.count;
}

static inline size_t packed_block_bytes(void) {
  const size_t code_bytes = TYPE.steps * (size_t)TYPE.codes.bits / 8;
  return (2 * TYPE.scales) + TYPE.factors.count + minimum_lines() + code_bytes;
}

static inline size_t size_when_packed(size_t n, size_t k) {
  return panels_at(n) + padded(n * (k / TYPE.steps) * packed_block_bytes());
}

static inline void pack_block(const struct block *b, uint8_t *out, size_t lane, size_t width) {
  for (size_t i = 0; i < TYPE.scales; i++, out += 2 * width) {
    memcpy(out + (2 * lane), i ? &b->dmin : &b->d, 2);
  }
  for (size_t i = 0; i < TYPE.factors.count; i++, out += width) {
    const int shared = minimum_lines() < TYPE.minimums.count ? b->minimums[i] * 16 : 0;
    out[lane] = (uint8_t)(TYPE.factors.levels[b->factors[i]] + shared);
  }
  for (size_t i = 0; i < minimum_lines(); i++, out += width) {
    out[lane] = (uint8_t)TYPE.minimums.levels[b->minimums[i]];
  }
  int codes[256] = {0};
  for (size_t i = 0; i < TYPE.steps; i++) {
    codes[i] = packed_code(b->codes[i]);
  }
  for (size_t i = 0, steps = 0; i < TYPE.steps; i += steps) {
    int bytes[5] = {0};
    steps = chunk_bytes(codes + i, bytes);
    for (size_t line = 0; line < steps * (size_t)TYPE.codes.bits / 8; line++, out += width) {
      out[lane] = (uint8_t)bytes[line];
    }
  }
}

static inline bool has_finite_scales(const struct block *b) {
  return isfinite(half_value(b->d)) && (TYPE.scales < 2 || isfinite(half_value(b->dmin)));
}

static inline void *pack_by_hand(size_t n, size_t k, const struct block *blocks, const float *bias,
                                 size_t panel) {
  const size_t size = size_when_packed(n, k);
  const size_t count = k / TYPE.steps;
  struct header *header = memset(guarded_aligned(size), 0, size);
  *header = (struct header){1, TYPE.kind, n, k, panel};
  float *packed_bias = (float *)(header + 1);
  for (size_t j = 0; j < n; j++) {
    const size_t first = j / panel * panel;
    const size_t width = n - first < panel ? n - first : panel;
    packed_bias[j] = bias ? bias[j] : 0;
    for (size_t i = 0; i < count; i++) {
      const struct block *b = &blocks[(j * count) + i];
      const size_t at = panels_at(n) + (((first * count) + (i * width)) * packed_block_bytes());
      pack_block(b, (uint8_t *)header + at, j - first, width);
      packed_bias[j] = has_finite_scales(b) ? packed_bias[j] : NAN;
    }
  }
  return header;
}

static inline void random_patterns(const struct numbers *numbers, uint8_t *patterns, size_t count) {
  for (size_t i = 0; i < count; i++) {
    patterns[i] = (uint8_t)random_below((size_t)1 << numbers->bits);
  }
}

// With any bits, but for scales of either sign between `low` and `high`.
static inline struct block random_block(double low, double high) {
  struct block b = {0};
  b.d = nearest_half(random_between(low, high)) | (random_bits() & 0x8000);
  b.dmin = nearest_half(random_between(low, high)) | (random_bits() & 0x8000);
  random_patterns(&TYPE.factors, b.factors, TYPE.factors.count);
  random_patterns(&TYPE.minimums, b.minimums, TYPE.minimums.count);
  random_patterns(&TYPE.codes, b.codes, TYPE.steps);
  return b;
}

// For a workload: n rows as in a file, of blocks that repeat after a few.
static inline void *workload_file(size_t n, size_t k) {
  enum { DISTINCT = 7 };
  struct block few[DISTINCT];
  for (size_t i = 0; i < DISTINCT; i++) {
    few[i] = random_block(0.001, 0.01);
  }
  guard_starts(true);
  const size_t period = DISTINCT * TYPE.file_bytes;
  const size_t bytes = n * (k / TYPE.steps) * TYPE.file_bytes;
  const void *start = as_in_file(few, DISTINCT);
  char *file = guarded(bytes);
  for (size_t at = 0; at < bytes; at += period) {
    memcpy(file + at, start, bytes - at < period ? bytes - at : period);
  }
  return file;
}

#endif  // GGUF_BLOCKS_H
