// formats TARGET: one known answer from each kernel of tests/formats, each between marks.

#include <string.h>

#include "expect.h"
#include "rvvk.h"

static _Alignas(max_align_t) char packed[256];

// Two blocks, whose weights are 0.5 times 7 and -8, and 2 times 1 and 0.
static void nibbles(void) {
  rvvk_nibble_block blocks[] = {{.scale = 0.5f}, {.scale = 2}};
  memset(blocks[0].pairs, 0x0f, sizeof blocks[0].pairs);
  memset(blocks[1].pairs, 0x89, sizeof blocks[1].pairs);
  const float a[64] = {[0] = 1, [31] = 10, [32] = 100, [63] = 1000};
  float c = 0;
  BETWEEN_MARKS(EXPECT(rvvk_f32_nibble_gemm_pack(1, 64, blocks, NULL, packed) == RVVK_OK));
  BETWEEN_MARKS(EXPECT(rvvk_f32_nibble_gemm(1, 1, 64, a, 64, packed, &c, 1, NULL) == RVVK_OK));
  EXPECT(c == 3.5f - 40 + 200);
}

static void int8_outputs(void) {
  const int8_t a[] = {3, 1}, b[] = {1, 2, 100, 100, -100, -100};
  const int32_t zero_point = 2;
  int8_t c[3];
  EXPECT(rvvk_f32_qc8w_gemm_pack(3, 2, b, 1, 2, (float[]){0.5f, 1, 1}, NULL, packed) == RVVK_OK);
  BETWEEN_MARKS(
      EXPECT(rvvk_requantized_gemm(1, 3, 2, a, 2, packed, &zero_point, c, 3, NULL) == RVVK_OK));
  EXPECT(c[0] == 4 && c[1] == 127 && c[2] == -128);
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && rvvk_select(argv[1]) == RVVK_OK);
  nibbles();
  int8_outputs();
}
