// Uses one type of block weights as a runtime would:
//
//   gguf TARGET|auto TYPE M N K PACKED plain|ime <blocks and activations >weights and products
//
// It packs into the file PACKED unless that exists. Products come from one call, then from threads,
// of which with `ime` all but the first opt in.

#include <string.h>

#include "ime.h"
#include "threads.h"

// lint: -DALL_TYPES=RVVK_Q4_0_TYPE
static const rvvk_block_type TYPES[] = {ALL_TYPES};
static const rvvk_block_type *type = TYPES;
static size_t m, n, k;
static float *a, *c;
static void *packed;
static bool wants_ime;

static void pack_or_load(const char *path, const void *blocks) {
  const size_t size = type->packed_size(n, k);
  FILE *file = fopen(path, "rb");
  if (file) {
    packed = read_from(file, size);
  } else {
    packed = malloc(size);
    EXPECT(type->pack(n, k, blocks, NULL, packed) == RVVK_OK);
    file = fopen(path, "wb");
    EXPECT(file && fwrite(packed, 1, size, file) == size);
  }
  fclose(file);
}

static rvvk_status multiply_part(const rvvk_work *work) {
  EXPECT(rvvk_use_ime(wants_ime && work->part > 0) == RVVK_OK);
  rvvk_work own = *work;
  own.scratch_size = type->scratch_size(m, n, k);
  own.scratch = malloc(own.scratch_size);
  const rvvk_status status = type->gemm(m, n, k, a, k, packed, c, n, NULL, &own);
  free(own.scratch);
  return status;
}

int main(int argc, char **argv) {
  EXPECT(argc == 8);
  EXPECT(strcmp(argv[1], "auto") == 0 || rvvk_select(argv[1]) == RVVK_OK);
  while (type->gguf_type != strtoul(argv[2], NULL, 10)) {
    type++;
  }
  m = strtoul(argv[3], NULL, 10), n = strtoul(argv[4], NULL, 10), k = strtoul(argv[5], NULL, 10);
  wants_ime = strcmp(argv[7], "ime") == 0;
  if (wants_ime) {
    ime_emulate();
  }
  void *blocks = read_from(stdin, n * (k / type->block_weights) * type->block_bytes);
  a = read_from(stdin, m * k * sizeof *a);
  pack_or_load(argv[6], blocks);
  free(blocks);

  c = malloc((m * n > k ? m * n : k) * sizeof *c);
  for (size_t row = 0; row < n; row++) {
    EXPECT(type->row(n, k, packed, row, c) == RVVK_OK);
    fwrite(c, sizeof *c, k, stdout);
  }
  EXPECT(rvvk_use_ime(wants_ime) == RVVK_OK);
  BETWEEN_MARKS(EXPECT(type->gemm(m, n, k, a, k, packed, c, n, NULL, NULL) == RVVK_OK));
  fwrite(c, sizeof *c, m * n, stdout);
  memset(c, 0, m * n * sizeof *c);
  on_threads(multiply_part);
  fwrite(c, sizeof *c, m * n, stdout);
  return 0;
}
