// A packer must write, byte for byte, the documented layout at the panel width that it states, and
// each row must read back exactly.

#include "gguf/checks/blocks.h"
#include "mechanics.h"

static void check_rows(size_t n, size_t k, const struct block *blocks, const void *packed) {
  float *row = guarded(k * sizeof(float));
  for (size_t j = 0; j < n; j++) {
    if (READ_ROW(n, k, packed, j, row) != RVVK_OK) {
      fail("n=%zu k=%zu: row %zu is refused", n, k, j);
    }
    for (size_t step = 0; step < k; step += TYPE.steps, blocks++) {
      float expected[256] = {0};
      dequantize(blocks, expected);
      for (size_t i = 0; i < TYPE.steps; i++) {
        if (!identical(row[step + i], expected[i])) {
          fail("weight %zu of row %zu reads back as %g, not %g", step + i, j, row[step + i],
               expected[i]);
        }
      }
    }
  }
}

static void check_shape(kernel_function *pack, size_t n, size_t k) {
  guard_either_end();
  const size_t count = n * (k / TYPE.steps);
  struct block *blocks = guarded(count * sizeof *blocks);
  for (size_t i = 0; i < count; i++) {
    blocks[i] = random_block(0, 1);
    blocks[i].d = (uint16_t)random_bits();  // subnormal, infinite and NaN too
    blocks[i].dmin = (uint16_t)random_bits();
  }
  const float *bias = random_below(3) ? random_elements(n, -1, 1) : NULL;
  const size_t size = size_when_packed(n, k);
  struct header *packed = dirty_buffer(size);
  const rvvk_status status = pack(n, k, as_in_file(blocks, count), bias, packed);
  if (PACKED_SIZE(n, k) != size || status != RVVK_OK || packed->panel == 0) {
    fail("n=%zu k=%zu: refused, or the wrong size or header", n, k);
  }
  if (memcmp(packed, pack_by_hand(n, k, blocks, bias, packed->panel), size) != 0) {
    fail("n=%zu k=%zu: wrong bytes", n, k);
  }
  check_rows(n, k, blocks, packed);
  release_buffers();
  count_cases(1);
}

static void check_refusals(kernel_function *pack) {
  void *nowhere = unmapped();
  const size_t k = TYPE.steps;
  const size_t huge = (size_t)1 << 32;
  const struct block block = random_block(0, 1);
  const void *packed = pack_by_hand(1, k, &block, NULL, 4);
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(3, k + 16, nowhere, NULL, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(3, k, NULL, NULL, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(3, k, nowhere, NULL, NULL));
  EXPECT_STATUS(RVVK_TOO_LARGE, pack(huge, huge, nowhere, NULL, nowhere));
  EXPECT_STATUS(RVVK_TOO_LARGE, pack(SIZE_MAX, 0, nowhere, NULL, nowhere));
  EXPECT_STATUS(RVVK_OK, pack(0, huge << 18, NULL, NULL, guarded_aligned(size_when_packed(0, 0))));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, READ_ROW(1, k, packed, 1, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, READ_ROW(1, k, packed, 0, NULL));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, READ_ROW(1, k, NULL, 0, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, READ_ROW(1, k - 16, packed, 0, nowhere));
  EXPECT_STATUS(RVVK_BAD_WEIGHTS, READ_ROW(2, k, packed, 0, nowhere));
  EXPECT_STATUS(RVVK_TOO_LARGE, READ_ROW(huge, huge, packed, 0, nowhere));
  if (PACKED_SIZE(3, k + 16) != 0 || PACKED_SIZE(huge, huge) != 0) {
    fail("a size that cannot be packed is not 0");
  }
  release_buffers();
}

void check(any_function *kernel) {
  kernel_function *pack = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_shape(pack, job_size("n"), job_size("k"));
    return;
  }
  const size_t panel = 2 * vector_bytes();
  const size_t shapes[][2] = {{0, 1}, {3, 0}, {1, 1}, {5, 3}, {panel, 1}, {panel + 3, 2}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    check_shape(pack, shapes[i][0], shapes[i][1] * TYPE.steps);
  }
  for (size_t n = 1; job_effort() != QUICK && n <= 2 * panel; n++) {
    if (job_takes(n)) {
      check_shape(pack, n, (1 + random_below(3)) * TYPE.steps);
    }
  }
  if (conventions_apply()) {
    check_refusals(pack);
  }
}

static size_t timed_n, timed_k;
static void *timed_file, *timed_packed;

void prepare(void) {
  timed_n = job_size("n");
  timed_k = job_size("k");
  timed_file = workload_file(timed_n, timed_k);
  timed_packed = guarded_aligned(size_when_packed(timed_n, timed_k));
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(timed_n, timed_k, timed_file, NULL, timed_packed);
}
