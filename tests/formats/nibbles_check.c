// The product must equal that with the dequantised weights, at any panel width and in parts.

#include "nibbles.h"
#include "shapes.h"

static float weight_at(const rvvk_nibble_block *row, size_t step) {
  const rvvk_nibble_block *block = &row[step / STEPS];
  const int nibble = (block->pairs[step % STEPS / 2] >> (step % 2 * 4)) & 15;
  return block->scale * (float)(nibble - 8);
}

static float *whole_numbers(size_t count) {
  float *x = guarded_elements(count);
  for (size_t i = 0; i < count; i++) {
    x[i] = (float)random_whole(3);
  }
  return x;
}

static void check_shape(kernel_function *multiply, struct shape s) {
  const float *a = whole_numbers(s.m * s.k), *bias = whole_numbers(s.n);
  const rvvk_nibble_block *blocks = random_blocks(s.n * s.k / STEPS);
  // Narrower than a vector, and wider than a tile.
  const size_t panels[] = {3, 4 * vector_bytes()};
  for (size_t way = 0; way < 2; way++) {
    const void *packed = pack_by_hand(s.n, s.k, blocks, bias, panels[way]);
    float *c = guarded_elements(s.m * s.n);
    for (size_t part = 0; part < 2; part++) {
      if (multiply(s.m, s.n, s.k, a, s.k, packed, c, s.n, &(rvvk_work){NULL, 0, part, 2}) !=
          RVVK_OK) {
        fail("m=%zu n=%zu k=%zu is refused", s.m, s.n, s.k);
      }
    }
    for (size_t i = 0; i < s.m * s.n; i++) {
      float want = bias[i % s.n];
      for (size_t step = 0; step < s.k; step++) {
        want += a[(i / s.n * s.k) + step] * weight_at(blocks + (i % s.n * s.k / STEPS), step);
      }
      if (c[i] != want) {
        fail("m=%zu n=%zu k=%zu gives %g at %zu, not %g", s.m, s.n, s.k, c[i], i, want);
      }
    }
    if (multiply(s.m, s.n, s.k + 1, a, s.k, packed, c, s.n, NULL) != RVVK_INVALID_ARGUMENT) {
      fail("part of a block is not refused");
    }
  }
}

void check(any_function *kernel) { for_each_shape(check_shape, kernel); }

static struct shape timed;
static float *timed_a, *timed_c;
static void *timed_packed;

void prepare(void) {
  timed = (struct shape){job_size("m"), job_size("n"), job_size("k")};
  timed_a = whole_numbers(timed.m * timed.k);
  timed_c = guarded_elements(timed.m * timed.n);
  timed_packed = guarded_aligned(rvvk_f32_nibble_gemm_packed_size(timed.n, timed.k));
  rvvk_f32_nibble_gemm_pack(timed.n, timed.k, random_blocks(timed.n * timed.k / STEPS), NULL,
                            timed_packed);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(timed.m, timed.n, timed.k, timed_a, timed.k, timed_packed, timed_c,
                              timed.n, NULL);
}
