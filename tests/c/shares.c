// No part gets much more than its share of the outputs. driver.c shows that each is computed once.

#include "expect.h"
#include "rvvk_driver.h"

static size_t largest_share(rvvk_pieces split, size_t parts) {
  size_t largest = 0;
  for (rvvk_work work = {.parts = parts}; work.part < parts; work.part++) {
    rvvk_outputs_of_part own = rvvk_share_outputs(&split, &work);
    size_t outputs = 0;
    for (rvvk_rectangle x; rvvk_take_rectangle(&split, &own, &x);) {
      outputs += rvvk_length(x.rows) * rvvk_length(x.columns);
    }
    largest = RVVK_MAX(largest, outputs);
  }
  return largest;
}

int main(void) {
  EXPECT(largest_share((rvvk_pieces){1, 49, 256, 1, 16}, 8) <= (size_t)25 * 64);
  EXPECT(largest_share((rvvk_pieces){1, 1, 576, 4, 32}, 8) == 96);
  EXPECT(largest_share((rvvk_pieces){1, 3136, 16, 1, 16}, 4) == (size_t)784 * 16);
  for (size_t parts = 1; parts <= 8; parts++) {
    for (size_t m = 40; m < 400; m += 37) {
      for (size_t n = 16; n < 1100; n += 104) {
        const size_t items = 1 + (m % 3);
        const size_t largest = largest_share((rvvk_pieces){items, m, n, 1, 16}, parts);
        EXPECT(4 * largest * parts <= 5 * items * m * n);
      }
    }
  }
}
