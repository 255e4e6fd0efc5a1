// cache_order L1_BYTES BLOCK_BYTES BLOCK_ROWS M N K
//
// Runs the real driver with a tile that only touches its operands, in a model of a 4-way L1.
// Prints how often each line of weights is read, and how often it is fetched.

#include "expect.h"
#include "rvvk_format_float.h"
#include "rvvk_product.h"

enum { LINE = 64, WAYS = 4, MOST_SETS = 1024, ROWS = 6, LANES = 32 };

static uintptr_t cache[MOST_SETS][WAYS];  // most recent first
static size_t sets;
static size_t reads;
static size_t fetches;

// Returns the lines missed.
static size_t touch(const float *start, size_t count) {
  size_t missed = 0;
  for (uintptr_t line = (uintptr_t)start / LINE; line * LINE < (uintptr_t)(start + count); line++) {
    uintptr_t *set = cache[line % sets];
    size_t way = 0;
    while (way < WAYS - 1 && set[way] != line) {
      way++;
    }
    missed += set[way] != line;
    memmove(set + 1, set, way * sizeof *set);
    set[0] = line;
  }
  return missed;
}

static void tile(const rvvk_block *block, size_t row, size_t column, const void *weights) {
  const size_t end = RVVK_MIN(row + ROWS, block->end);
  for (size_t step = 0; step < block->depth; step++) {
    fetches += touch((const float *)weights + (step * block->w_stride), block->vl);
    reads += block->vl * sizeof(float) / LINE;
    for (size_t i = row; i < end; i++) {
      touch((const float *)block->a + (i * block->a_stride) + step, 1);
    }
  }
  for (size_t i = row; i < end; i++) {
    if (!block->first || !block->last) {
      touch((const float *)block->sums + (i * block->width) + column, block->vl);
    }
    touch((const float *)block->c + (i * block->c_stride) + column, block->last ? block->vl : 0);
  }
}

int main(int argc, char **argv) {
  EXPECT(argc == 7);
  size_t given[6];
  for (size_t i = 0; i < 6; i++) {
    given[i] = strtoul(argv[i + 1], NULL, 10);
  }
  sets = given[0] / LINE / WAYS;
  EXPECT(sets > 0 && sets <= MOST_SETS);
  const rvvk_tiling tiling = {.whole = tile,
                              .edge = tile,
                              .rows = ROWS,
                              .edge_rows = ROWS,
                              .vectors = 1,
                              .lanes = LANES,
                              .block_bytes = given[1],
                              .block_rows = given[2]};
  rvvk_product p = {.format = &RVVK_F32_FORMAT, .m = given[3], .n = given[4], .k = given[5]};
  p.batch = 1;
  p.a_stride = p.k;
  p.c_stride = p.n;
  static _Alignas(4096) float memory[3][1 << 18];
  const rvvk_packed_header header = {
      .matrix = {RVVK_MATRIX_VERSION, RVVK_F32_WEIGHTS.kind, p.n, p.k, LANES}};
  rvvk_begin_packing(memory[0], &RVVK_F32_WEIGHTS, p.n, p.k, &header);
  p.packed = memory[0];
  p.a = memory[1];
  p.c = memory[2];
  EXPECT(rvvk_run_product(&p, &tiling) == RVVK_OK);
  const double lines = (double)(p.n * p.k * sizeof(float)) / LINE;
  printf("%g %g\n", (double)reads / lines, (double)fetches / lines);
}
