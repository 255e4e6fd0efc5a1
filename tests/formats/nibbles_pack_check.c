// The packer must write the layout of nibbles.h, and refuse a k that is not whole blocks.

#include "nibbles.h"

void check(any_function *kernel) {
  kernel_function *pack = (kernel_function *)kernel;
  const size_t n = vector_bytes() + 3, k = 2 * (size_t)STEPS;
  const size_t size = rvvk_f32_nibble_gemm_packed_size(n, k);
  const rvvk_nibble_block *blocks = random_blocks(n * k / STEPS);
  const float *bias = random_elements(n, -1, 1);
  uint64_t *packed = guarded_aligned(size);
  if (pack(n, k, blocks, bias, packed) != RVVK_OK ||
      memcmp(packed, pack_by_hand(n, k, blocks, bias, packed[3]), size) != 0) {
    fail("wrong bytes");
  }
  if (pack(n, k - 1, blocks, bias, packed) != RVVK_INVALID_ARGUMENT) {
    fail("part of a block is not refused");
  }
  release_buffers();
  count_cases(1);
}

static size_t timed_n, timed_k;
static const rvvk_nibble_block *timed_blocks;
static void *timed_packed;

void prepare(void) {
  timed_n = job_size("n");
  timed_k = job_size("k");
  timed_blocks = random_blocks(timed_n * timed_k / STEPS);
  timed_packed = guarded_aligned(rvvk_f32_nibble_gemm_packed_size(timed_n, timed_k));
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(timed_n, timed_k, timed_blocks, NULL, timed_packed);
}
