// The shapes that both products are checked on. All values are chosen so that results are exact.

#include "kernel.h"

struct shape {
  size_t m, n, k;
};

static inline int random_whole(int largest) {
  return (int)random_below((2 * (size_t)largest) + 1) - largest;
}

// Ragged tiles, several panels, no K at all, and several cache blocks of K.
static inline void for_each_shape(void (*check_shape)(kernel_function *, struct shape),
                                  any_function *kernel) {
  const struct shape shapes[] = {
      {1, 1, 32}, {3, vector_bytes() + 3, 96}, {2, 5, 0}, {13, 2, 64}, {3, 3, 3200}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    check_shape((kernel_function *)kernel, shapes[i]);
    release_buffers();
    count_cases(1);
  }
}
