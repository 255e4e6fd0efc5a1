// Weights and activations that are each hard in another way.

#ifndef GGUF_VALUES_H
#define GGUF_VALUES_H

#include "gguf/checks/blocks.h"

enum values {
  BELL,        // bell-shaped activations, on which the rms error is held too
  SPARSE,      // one weight to a block, so that a misplaced one shows
  ONE_SIGN,    // the largest products, which 16-bit sums must hold
  LOPSIDED,    // a few large products and then small ones, whose roundings add up
  FAR_APART,   // blocks of very different magnitudes, and some without weights
  CANCELLING,  // Q4_K's two terms, to nothing or nearly
  NOT_FINITE,  // in the first row and the first column, which must not spread
  KINDS_OF_VALUES,
};

static inline struct block hard_block(enum values values) {
  struct block b = random_block(0.001, 0.01);
  const int8_t nothing = (int8_t)TYPE.zero;
  const int8_t extreme = (int8_t)(BLOCK_TYPE == Q4_K ? 15 : TYPE.lowest);
  if (values == FAR_APART) {
    b.d = (uint16_t)(random_below(0x7c00) | (random_bits() & 0x8000));
    b.dmin = (uint16_t)random_below(0x7c00);
    if (random_below(2)) {
      b.d = b.dmin = 0;
    }
  } else if (values == SPARSE) {
    b.dmin = 0;
    memset(b.codes, nothing, sizeof b.codes);
    b.codes[random_below(TYPE.steps)] = random_code();
  } else if (values == ONE_SIGN) {
    const bool is_highest = random_below(4) == 0;
    memset(b.codes, is_highest ? TYPE.lowest + (1 << TYPE.bits) - 1 : extreme, sizeof b.codes);
    memset(b.factors, BLOCK_TYPE == Q4_K ? 63 : -128, sizeof b.factors);
  } else if (values == LOPSIDED) {
    b.dmin = 0;
    const size_t large = 1 + random_below(4);
    for (size_t i = 0; i < TYPE.steps; i++) {
      b.codes[i] = (int8_t)(i % 32 < large ? TYPE.lowest + (1 << TYPE.bits) - 1 : nothing + 1);
    }
  } else if (values == CANCELLING && BLOCK_TYPE == Q4_K) {
    // 15 times 63 times d, against 63 times a dmin that is as near as it can be.
    b.d &= random_below(2) ? 0xffff : 0xfff0;
    b.dmin = nearest_half(15 * half_value(b.d));
    memset(b.codes, 15, sizeof b.codes);
    memset(b.factors, 63, sizeof b.factors);
  }
  return b;
}

static inline void hard_activations(enum values values, float *x) {
  const float level = (float)random_between(0.5, 1);
  const float magnitude = values == FAR_APART ? ldexpf(1, (int)random_below(200) - 125) : 1;
  for (size_t i = 0; i < TYPE.steps; i++) {
    int32_t bell = 0;  // a sum of twelve even draws
    for (int draw = 0; draw < 3; draw++) {
      const uint32_t bits = random_bits();
      bell += (int32_t)((bits & 255) + (bits >> 8 & 255) + (bits >> 16 & 255) + (bits >> 24)) - 510;
    }
    if (values == ONE_SIGN) {
      x[i] = level;
    } else if (values == LOPSIDED) {
      x[i] = i == 0 ? 1 : level;
    } else if (values == CANCELLING) {
      x[i] = 1 - ((float)random_below(16) / 64);
    } else {
      x[i] = (float)bell / 256 * magnitude;
    }
  }
}

#endif  // GGUF_VALUES_H
