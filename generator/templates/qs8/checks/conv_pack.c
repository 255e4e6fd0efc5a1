// Each group must be packed as a GEMM's weights are, under a header that says what it is for.

#include "qs8/checks/filter.h"

static kernel_function *subject;
static rvvk_convolution conv;

static rvvk_status pack(const struct layer *l, void *packed) {
  return subject(&conv, given_weights(l, &conv), l->scale, l->bias, l->input, l->output, packed);
}

static void check_packing(void) {
  const struct layer l = random_layer(conv.out_channels, steps_of(&conv), any_values());
  struct layer group = l;
  group.n /= conv.groups;
  const struct operand x = operand_of(&group);
  const size_t size = size_when_packed(&x);
  char *packed = dirty_buffer(conv.groups * size);
  if (rvvk_qs8_conv_packed_size(&conv) != conv.groups * size || pack(&l, packed) != RVVK_OK) {
    fail("n=%zu k=%zu: refused, or the wrong size", group.n, l.k);
  }
  for (size_t i = 0; i < conv.groups && group.n > 0; i++) {
    group.weights = l.weights + (i * group.n * l.k);
    group.scale = l.scale + (i * group.n);
    group.bias = l.bias ? l.bias + (i * group.n) : NULL;
    const struct filter_header header = filter_header_for(
        &conv, operand_of(&group).kind, ((const struct filter_header *)packed)->panel);
    void *expected = memcpy(layer_by_hand(&group, header.panel), &header, sizeof header);
    if (memcmp(packed + (i * size), expected, size) != 0) {
      fail("n=%zu k=%zu: wrong bytes in group %zu", group.n, l.k, i);
    }
  }
  release_buffers();
  count_cases(1);
}

static void check_refusals(rvvk_layout layout) {
  const rvvk_conv_axis axis = {2, 1, 2, 1, 1, 0};
  conv = (rvvk_convolution){layout, 1, 2, 4, 2, axis, axis};
  check_bad_layers(pack, 2, steps_of(&conv));
  conv.in_channels = conv.out_channels = INT32_MAX - 1;
  void *nowhere = unmapped();
  expect_status_of("a huge filter",
                   subject(&conv, nowhere, nowhere, NULL, PLAIN_INPUT, PLAIN_OUTPUT, nowhere),
                   RVVK_TOO_LARGE);
  if (rvvk_qs8_conv_packed_size(&conv) != 0 || rvvk_qs8_conv_scratch_size(NULL) != 0) {
    fail("a refused convolution has a size");
  }
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  const size_t panel = vector_bytes();
  const size_t lanes = (size_t)job_value("axis_lmul", 1) * vector_bytes();
  const size_t sizes[][2] = {{0, 2}, {2, 0}, {3, 5}, {2, panel + 1}, {(2 * lanes) - 1, 2}};
  for (rvvk_layout layout = RVVK_NCHW; layout <= RVVK_NHWC; layout++) {
    if (job_effort() == GIVEN) {
      conv = given_convolution(layout);
      check_packing();
      continue;
    }
    check_refusals(layout);
    for (size_t i = 0; i < (job_effort() == QUICK ? 5 : 30); i++) {
      const size_t groups = 1 + random_below(3);
      conv = (rvvk_convolution){layout,
                                1,
                                groups,
                                groups * sizes[i % 5][0],
                                groups * sizes[i % 5][1],
                                random_axis(1, 3),
                                random_axis(1, 3)};
      check_packing();
    }
  }
}

static struct layer timed;
static void *timed_packed;

void prepare(void) {
  conv = given_convolution(timed_layout());
  timed = workload_layer(conv.out_channels, steps_of(&conv));
  timed_packed = guarded_aligned(rvvk_qs8_conv_packed_size(&conv));
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(&conv, timed.weights, timed.scale, timed.bias, timed.input,
                              timed.output, timed_packed);
}
