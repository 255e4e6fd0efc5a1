// Random 4-bit weights, and their layout when packed, written without the code under test.

#include "kernel.h"

enum { STEPS = 32, HEADER = 32, KIND = 100 };

static inline rvvk_nibble_block *random_blocks(size_t count) {
  rvvk_nibble_block *blocks = guarded(count * sizeof *blocks);
  for (size_t i = 0; i < count; i++) {
    blocks[i].scale = (float)(1 + random_below(7)) / 4;
    for (size_t pair = 0; pair < STEPS / 2; pair++) {
      blocks[i].pairs[pair] = (uint8_t)random_bits();
    }
  }
  return blocks;
}

static inline void *pack_by_hand(size_t n, size_t k, const rvvk_nibble_block *blocks,
                                 const float *bias, size_t panel) {
  const size_t size = rvvk_f32_nibble_gemm_packed_size(n, k), per_row = k / STEPS;
  char *packed = memset(guarded_aligned(size), 0, size);
  const uint64_t header[] = {1 | ((uint64_t)KIND << 32), n, k, panel};
  memcpy(packed, header, HEADER);
  memcpy(packed + HEADER, bias, n * sizeof *bias);
  char *panels = packed + ((HEADER + (n * sizeof *bias) + 63) / 64 * 64);
  for (size_t i = 0; i < n * per_row; i++) {
    const size_t lane = i / per_row % panel, first = (i / per_row) - lane;
    const size_t width = n - first < panel ? n - first : panel;
    char *block = panels + (((first * per_row) + (i % per_row * width)) * sizeof *blocks);
    memcpy(block + (lane * sizeof(float)), &blocks[i].scale, sizeof(float));
    for (size_t pair = 0; pair < STEPS / 2; pair++) {
      block[((sizeof(float) + pair) * width) + lane] = (char)blocks[i].pairs[pair];
    }
  }
  return packed;
}
