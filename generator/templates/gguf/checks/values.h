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
  CANCELLING,  // the codes' term and the minimums', to nothing or nearly
  NOT_FINITE,  // in the first row and the first column, which must not spread
  KINDS_OF_VALUES,
};

// The pattern of the largest magnitude.
static inline uint8_t extreme(const struct numbers *numbers) {
  const uint8_t low = pattern_near(numbers, INT8_MIN);
  const uint8_t high = pattern_near(numbers, INT8_MAX);
  return low == high || -numbers->levels[low] >= numbers->levels[high] ? low : high;
}

static inline void fill_with_extremes(struct block *b) {
  memset(b->codes, extreme(&TYPE.codes), sizeof b->codes);
  memset(b->factors, extreme(&TYPE.factors), sizeof b->factors);
  memset(b->minimums, extreme(&TYPE.minimums), sizeof b->minimums);
}

static inline struct block hard_block(enum values values) {
  struct block b = random_block(0.001, 0.01);
  if (values == FAR_APART) {
    b.d = (uint16_t)(random_below(0x7c00) | (random_bits() & 0x8000));
    b.dmin = (uint16_t)random_below(0x7c00);
    if (random_below(2)) {
      b.d = b.dmin = 0;
    }
  } else if (values == SPARSE) {
    b.dmin = 0;
    memset(b.codes, pattern_near(&TYPE.codes, 0), sizeof b.codes);
    random_patterns(&TYPE.codes, &b.codes[random_below(TYPE.steps)], 1);
  } else if (values == ONE_SIGN) {
    fill_with_extremes(&b);
    if (random_below(2)) {
      // Packing may have made the lowest code the largest.
      const int end = random_below(2) ? INT8_MAX : INT8_MIN;
      memset(b.codes, pattern_near(&TYPE.codes, end), sizeof b.codes);
    }
  } else if (values == LOPSIDED) {
    b.dmin = 0;
    const size_t large = 1 + random_below(4);
    memset(b.codes, pattern_near(&TYPE.codes, 1), sizeof b.codes);
    for (size_t i = 0; i < TYPE.steps; i += 32) {
      memset(b.codes + i, pattern_near(&TYPE.codes, INT8_MAX), large);
    }
  } else if (values == CANCELLING && TYPE.minimums.count) {
    // Factors and minimums are alike, so dmin is as near as it can be to d times the code.
    fill_with_extremes(&b);
    b.d &= random_below(2) ? 0xffff : 0xfff0;
    b.dmin = nearest_half(TYPE.codes.levels[b.codes[0]] * half_value(b.d));
  } else if (values == CANCELLING && TYPE.scales > 1) {
    memset(b.codes, b.codes[0], sizeof b.codes);
    b.d &= random_below(2) ? 0xffff : 0xffe0;
    b.dmin = nearest_half(-TYPE.codes.levels[b.codes[0]] * half_value(b.d));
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
