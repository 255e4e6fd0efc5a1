// Runs the kernels that take no scratch on a thread's smallest stack, on the path that the argument
// names. Prints the most bytes of it that each took.

#define _GNU_SOURCE
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "expect.h"
#include "rvvk.h"

enum { STACK = 16384, GUARD = 65536, PAINT = 0xa5, COUNT = 600 };

static unsigned char *stack;
static float x[COUNT], y[COUNT];
static const rvvk_postop steps[] = {{.op = RVVK_OP_SIN}, {.op = RVVK_OP_SUM, .alpha = 1}};

static rvvk_status pool(const rvvk_postops *post, rvvk_layout layout) {
  const rvvk_pool_axis axis = {6, 6, 3, 1, 1, 1};
  return rvvk_f32_pool(&(rvvk_pooling){RVVK_POOL_AVERAGE, layout, 1, 9, 2, {axis, axis}}, x, y,
                       post, NULL);
}

static rvvk_status resize(const rvvk_postops *post, rvvk_layout layout) {
  return rvvk_f32_resize_bilinear(&(rvvk_resizing){RVVK_HALF_PIXEL, layout, 1, 9, 3, 3, 7, 4}, x, y,
                                  post, NULL);
}

static rvvk_status interpolate(const rvvk_postops *post, rvvk_layout layout) {
  const float *corners[] = {x, x, x, x};
  return rvvk_f32_ibilinear(1, layout == RVVK_NHWC ? 300 : 1, corners, 0, x, y, 300, post);
}

static rvvk_status chain(const rvvk_postops *post, rvvk_layout layout) {
  return rvvk_f32_chain(2, layout == RVVK_NHWC ? 300 : 1, x, y, post);
}

static void *measure(void *taken) {
  static rvvk_status (*const kernels[])(const rvvk_postops *, rvvk_layout) = {pool, resize,
                                                                              interpolate, chain};
  const unsigned char *top = __builtin_frame_address(0);
  for (size_t kernel = 0; kernel < 4; kernel++) {
    memset(stack, PAINT, (size_t)(top - stack) - 512);
    for (size_t way = 0; way < 6; way++) {
      EXPECT(kernels[kernel](&(rvvk_postops){way / 2, steps}, (rvvk_layout)(way % 2)) == RVVK_OK);
    }
    const unsigned char *lowest = stack;
    while (*lowest == PAINT) {
      lowest++;
    }
    ((size_t *)taken)[kernel] = (size_t)(top - lowest);
  }
  return NULL;
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && rvvk_select(argv[1]) == RVVK_OK);
  unsigned char *guard = mmap(NULL, GUARD + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  stack = guard + GUARD;
  EXPECT(guard != MAP_FAILED && mprotect(stack, STACK, PROT_READ | PROT_WRITE) == 0);
  pthread_attr_t attributes;
  pthread_t thread = 0;
  size_t taken[4] = {0};
  EXPECT(pthread_attr_init(&attributes) == 0 &&
         pthread_attr_setstack(&attributes, stack, STACK) == 0);
  yardstick_mark();
  EXPECT(pthread_create(&thread, &attributes, measure, taken) == 0 &&
         pthread_join(thread, NULL) == 0);
  yardstick_mark();
  printf("%zu %zu %zu %zu\n", taken[0], taken[1], taken[2], taken[3]);
  return 0;
}
