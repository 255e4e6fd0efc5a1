// Each group must be packed as a GEMM's weights are, with K in the order of OHWI, under a header
// that says what it was packed for.

#include "conv/checks/cases.h"
#include "matrix/checks/float.h"

static void check_packing(kernel_function *pack, rvvk_convolution conv) {
  const size_t inputs = conv.in_channels / conv.groups;
  const size_t taps = conv.height.kernel * conv.width.kernel;
  const size_t n = conv.out_channels / conv.groups;
  const size_t k = taps * inputs;
  element *ohwi = random_elements(weight_count(&conv), -1, 1);
  element *oihw = guarded_elements(weight_count(&conv));
  for (size_t i = 0; i < weight_count(&conv); i++) {
    oihw[(i / k * k) + (i % inputs * taps) + (i % k / inputs)] = ohwi[i];
  }
  element *bias = random_bias(conv.out_channels);
  struct operand group = WEIGHTS;
  group.n = n;
  group.k = group.n_stride = k;
  group.k_stride = 1;
  const size_t size = size_when_packed(&group);
  char *packed = dirty_buffer(conv.groups * size);
  void *expected = guarded_aligned(size);
  if (CONV_FUNCTION(packed_size)(&conv) != conv.groups * size ||
      pack(&conv, conv.layout == RVVK_NHWC ? ohwi : oihw, bias, packed) != RVVK_OK) {
    fail("n=%zu k=%zu: refused, or the wrong size", n, k);
  }
  for (size_t i = 0; i < conv.groups && n > 0; i++) {
    group.data = ohwi + (i * n * k);
    group.bias = bias ? bias + (i * n) : NULL;
    const uint32_t panel = ((const struct filter_header *)packed)->panel;
    pack_by_hand(&group, panel, expected);
    *(struct filter_header *)expected = filter_header_for(&conv, group.kind, panel);
    if (memcmp(packed + (i * size), expected, size) != 0) {
      fail("n=%zu k=%zu: wrong bytes in group %zu", n, k, i);
    }
  }
  release_buffers();
  count_cases(1);
}

static void check_conventions(kernel_function *pack) {
  void *nowhere = unmapped();
  const rvvk_conv_axis axis = {3, 1, 3, 1, 1, 0};
  const rvvk_convolution good = {RVVK_NHWC, 1, 1, 2, 2, axis, axis};
  rvvk_convolution huge = good;
  huge.in_channels = huge.out_channels = INT32_MAX;
  rvvk_convolution empty = good;
  empty.groups = empty.in_channels = INT32_MAX;
  empty.out_channels = 0;
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(NULL, nowhere, NULL, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(&good, NULL, NULL, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(&good, nowhere, NULL, NULL));
  EXPECT_STATUS(RVVK_TOO_LARGE, pack(&huge, nowhere, NULL, nowhere));
  EXPECT_STATUS(RVVK_OK, pack(&empty, NULL, NULL, nowhere));
  if (CONV_FUNCTION(packed_size)(&huge) != 0 || CONV_FUNCTION(scratch_size)(&huge) != 0 ||
      CONV_FUNCTION(scratch_size)(NULL) != 0) {
    fail("a refused convolution has a size");
  }
  release_buffers();
}

void check(any_function *kernel) {
  kernel_function *pack = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_packing(pack, given_convolution(RVVK_NCHW));
    check_packing(pack, given_convolution(RVVK_NHWC));
    return;
  }
  if (conventions_apply()) {
    check_conventions(pack);
  }
  const size_t panel = 4 * vector_bytes() / sizeof(element);
  const size_t sizes[][2] = {{0, 2}, {2, 0}, {3, 5}, {2, panel + 1}, {(2 * panel) - 1, 2}};
  for (size_t i = 0; i < (job_effort() == QUICK ? 10 : 60); i++) {
    const size_t groups = 1 + random_below(3);
    const size_t *size = sizes[i / 2 % 5];
    check_packing(pack,
                  (rvvk_convolution){i % 2 ? RVVK_NHWC : RVVK_NCHW, 1, groups, groups * size[0],
                                     groups * size[1], random_axis(1, 3), random_axis(1, 3)});
  }
}

static rvvk_convolution timed;
static const element *timed_weights;
static void *timed_packed;

void prepare(void) {
  timed = given_convolution(timed_layout());
  timed_weights = workload_elements(weight_count(&timed), -1, 1);
  timed_packed = guarded_aligned(CONV_FUNCTION(packed_size)(&timed));
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(&timed, timed_weights, NULL, timed_packed);
}
