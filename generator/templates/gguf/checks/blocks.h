// GGUF's blocks, and their packed form as docs/gguf.md describes it, written without the code under
// test.

#ifndef GGUF_BLOCKS_H
#define GGUF_BLOCKS_H

#include "kernel.h"

// The kinds of their packed weights.
enum { Q4_0 = 6, Q5_0, Q8_0, Q4_K, Q6_K };

static const struct type {
  size_t steps, file_bytes, packed_bytes, group;
  int bits, lowest, zero;  // a code is from `lowest`, and `zero` is taken off it
  size_t scales, factor_lines;
} TYPES[] = {
    [Q4_0] = {32, 18, 18, 32, 4, 0, 8, 1, 0},       [Q5_0] = {32, 22, 22, 32, 5, -16, 0, 1, 0},
    [Q8_0] = {32, 34, 34, 32, 8, -128, 0, 1, 0},    [Q4_K] = {256, 144, 148, 32, 4, 0, 0, 2, 16},
    [Q6_K] = {256, 210, 210, 16, 6, -32, 0, 1, 16},
};
#define TYPE TYPES[BLOCK_TYPE]

// Q4_K's minimums follow its eight factors.
struct block {
  uint16_t d, dmin;
  int8_t factors[16], codes[256];
};

struct header {
  uint32_t version, kind;
  uint64_t n, k, panel;
};

// Each is exact in a float but for Q4_K's difference, which GGUF rounds to one.
static inline void dequantize(const struct block *b, float *weights) {
  const float d = (float)half_value(b->d);
  for (size_t group = 0, i = 0; i < TYPE.steps; group++) {
    const float scale = TYPE.factor_lines ? d * (float)b->factors[group] : d;
    const float minimum =
        BLOCK_TYPE == Q4_K ? (float)half_value(b->dmin) * (float)b->factors[8 + group] : 0;
    for (const size_t end = i + TYPE.group; i < end; i++) {
      weights[i] = (scale * (float)(b->codes[i] - TYPE.zero)) - minimum;
    }
  }
}

static inline void put_bits(uint8_t *byte, int value, int bits, size_t shift) {
  *byte |= (uint8_t)((value & ((1 << bits) - 1)) << shift);
}

static inline void write_q4_k(const struct block *b, uint8_t *out) {
  memcpy(out + 2, &b->dmin, 2);
  for (size_t j = 0; j < 4; j++) {
    for (size_t is_minimum = 0; is_minimum < 2; is_minimum++) {
      const int8_t *values = b->factors + (8 * is_minimum);
      put_bits(&out[4 + (4 * is_minimum) + j], values[j], 6, 0);
      put_bits(&out[4 + (4 * is_minimum) + j], values[j + 4] >> 4, 2, 6);
      put_bits(&out[12 + j], values[j + 4], 4, 4 * is_minimum);
    }
  }
  for (size_t i = 0; i < 256; i++) {
    put_bits(&out[16 + (32 * (i / 64)) + (i % 32)], b->codes[i], 4, 4 * (i / 32 % 2));
  }
}

static inline void write_q6_k(const struct block *b, uint8_t *out) {
  memcpy(out + 192, b->factors, 16);
  for (size_t i = 0; i < 256; i++) {
    const size_t half = i / 128;
    const size_t quarter = i % 128 / 32;
    const int code = b->codes[i] + 32;
    put_bits(&out[(64 * half) + (32 * (quarter % 2)) + (i % 32)], code, 4, 4 * (quarter / 2));
    put_bits(&out[128 + (32 * half) + (i % 32)], code >> 4, 2, 2 * quarter);
  }
}

// As the file holds it, into zeros.
static inline void write_block(const struct block *b, uint8_t *out) {
  memcpy(out + (BLOCK_TYPE == Q6_K ? 208 : 0), &b->d, 2);
  if (BLOCK_TYPE == Q4_K) {
    write_q4_k(b, out);
  } else if (BLOCK_TYPE == Q6_K) {
    write_q6_k(b, out);
  } else if (BLOCK_TYPE == Q8_0) {
    memcpy(out + 2, b->codes, 32);
  } else {
    for (size_t i = 0; i < 32; i++) {
      const int code = b->codes[i] - TYPE.lowest;
      put_bits(&out[TYPE.file_bytes - 16 + (i % 16)], code, 4, 4 * (i / 16));
      put_bits(&out[2 + (i / 8)], code >> 4, BLOCK_TYPE == Q5_0, i % 8);
    }
  }
}

// Aligned to 2 bytes, and no more.
static inline void *as_in_file(const struct block *blocks, size_t count) {
  uint8_t *file = memset(guarded(count * TYPE.file_bytes), 0, count * TYPE.file_bytes);
  for (size_t i = 0; i < count; i++) {
    write_block(&blocks[i], file + (i * TYPE.file_bytes));
  }
  return file;
}

// The bytes of one column that hold these codes. Returns how many steps those are.
static inline size_t chunk_bytes(const int8_t *q, int *bytes) {
  if (TYPE.bits == 4) {
    bytes[0] = (q[0] * 16) + q[2];
    bytes[1] = (q[1] * 16) + q[3];
    return 4;
  }
  if (TYPE.bits == 5) {
    bytes[0] = (q[0] * 8) + ((q[6] >> 3 & 1) * 4) + (q[7] >> 3 & 3);
    bytes[1] = (q[1] * 8) + ((q[5] >> 3 & 3) * 2) + (q[6] >> 4 & 1);
    for (size_t i = 2; i < 5; i++) {
      bytes[i] = (q[i] * 8) + (q[i + 3] & 7);
    }
    return 8;
  }
  if (TYPE.bits == 6) {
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

static inline size_t size_when_packed(size_t n, size_t k) {
  return panels_at(n) + padded(n * (k / TYPE.steps) * TYPE.packed_bytes);
}

static inline void pack_block(const struct block *b, uint8_t *out, size_t lane, size_t width) {
  for (size_t i = 0; i < TYPE.scales; i++, out += 2 * width) {
    memcpy(out + (2 * lane), i ? &b->dmin : &b->d, 2);
  }
  for (size_t i = 0; i < TYPE.factor_lines; i++, out += width) {
    out[lane] = (uint8_t)b->factors[i];
  }
  for (size_t i = 0, steps = 0; i < TYPE.steps; i += steps) {
    int bytes[5] = {0};
    steps = chunk_bytes(b->codes + i, bytes);
    for (size_t line = 0; line < steps * (size_t)TYPE.bits / 8; line++, out += width) {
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
  *header = (struct header){1, BLOCK_TYPE, n, k, panel};
  float *packed_bias = (float *)(header + 1);
  for (size_t j = 0; j < n; j++) {
    const size_t first = j / panel * panel;
    const size_t width = n - first < panel ? n - first : panel;
    packed_bias[j] = bias ? bias[j] : 0;
    for (size_t i = 0; i < count; i++) {
      const struct block *b = &blocks[(j * count) + i];
      const size_t at = panels_at(n) + (((first * count) + (i * width)) * TYPE.packed_bytes);
      pack_block(b, (uint8_t *)header + at, j - first, width);
      packed_bias[j] = has_finite_scales(b) ? packed_bias[j] : NAN;
    }
  }
  return header;
}

static inline int8_t random_code(void) {
  return (int8_t)(TYPE.lowest + (int)random_below((size_t)1 << TYPE.bits));
}

// With any bits, but for scales of either sign between `low` and `high`.
static inline struct block random_block(double low, double high) {
  struct block b = {0};
  b.d = nearest_half(random_between(low, high)) | (random_bits() & 0x8000);
  b.dmin = nearest_half(random_between(low, high)) | (random_bits() & 0x8000);
  for (size_t i = 0; i < TYPE.factor_lines; i++) {
    b.factors[i] = (int8_t)(BLOCK_TYPE == Q4_K ? random_below(64) : random_bits());
  }
  for (size_t i = 0; i < TYPE.steps; i++) {
    b.codes[i] = random_code();
  }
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
