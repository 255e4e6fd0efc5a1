// A packer must write, byte for byte, the documented layout at the panel width that it states.

#include "layout.h"

static rvvk_status pack(any_function *kernel, const struct operand *x, void *packed) {
  kernel_function *function = (kernel_function *)kernel;
#if ROWS
  return function(x->n, x->k, x->data, x->n_stride, x->k_stride, packed);
#elif INT8_WEIGHTS
  return function(x->n, x->k, x->data, x->k_stride, x->n_stride, x->scale, x->bias, packed);
#else
  return function(x->n, x->k, x->data, x->k_stride, x->n_stride, x->bias, packed);
#endif
}

static size_t stated_size(size_t n, size_t k) {
#if ROWS
  return ROWS_FUNCTION(packed_size)(n, k);
#else
  return WEIGHTS_FUNCTION(packed_size)(n, k);
#endif
}

static void *random_bytes(size_t count) {
  unsigned char *bytes = guarded(count);
  for (size_t i = 0; i < count; i++) {
    bytes[i] = (unsigned char)random_bits();
  }
  return bytes;
}

static struct operand operand(size_t n, size_t k, size_t k_stride, size_t n_stride) {
  struct operand x = {ROWS ? ACTIVATIONS : WEIGHTS, n, k, NULL, k_stride, n_stride, NULL, NULL};
  x.bias = !ROWS && random_below(4) ? random_bytes(n * sizeof(element)) : NULL;
  x.scale = INT8_WEIGHTS ? random_bytes(n * sizeof(float)) : NULL;
  return x;
}

static void check_shape(any_function *kernel, size_t n, size_t k) {
  // K contiguous, N contiguous, and neither.
  const size_t gap = random_below(3);
  const size_t strides[3][2] = {{1, k + gap}, {n + gap, 1}, {2, (2 * k) + gap}};
  for (size_t way = 0; way < 3; way++) {
    guard_starts(random_below(4) == 0);
    struct operand x = operand(n, k, strides[way][0], strides[way][1]);
    x.data = random_bytes(span(n, x.n_stride, span(k, x.k_stride, 1)) * sizeof(weight));
    const size_t size = size_when_packed(&x);
    struct header *packed = memset(guarded_aligned(size), 0x5a, size);
    if (stated_size(n, k) != size || pack(kernel, &x, packed) != RVVK_OK || packed->panel == 0) {
      fail("n=%zu k=%zu: refused, or the wrong size or header", n, k);
    }
    void *expected = guarded_aligned(size);
    pack_by_hand(&x, packed->panel, expected);
    if (memcmp(packed, expected, size) != 0) {
      fail("n=%zu k=%zu, strides %zu and %zu: wrong bytes", n, k, x.k_stride, x.n_stride);
    }
    release_buffers();
    count_cases(1);
  }
}

static void check_overflow(any_function *kernel) {
  struct operand x = operand(1, 1, 0, 0);
  x.data = guarded(0);
  const size_t sizes[][2] = {{SIZE_MAX, 0}, {SIZE_MAX / 2, 2}, {1ULL << 32, 1ULL << 32}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    x.n = sizes[i][0];
    x.k = sizes[i][1];
    if (stated_size(x.n, x.k) != 0 || pack(kernel, &x, x.data) != RVVK_TOO_LARGE) {
      fail("n=%zu k=%zu is not refused", x.n, x.k);
    }
  }
}

void check(any_function *kernel) {
  if (job_effort() == GIVEN) {
    check_shape(kernel, job_size("n"), job_size("k"));
    return;
  }
  const size_t panel = ROWS ? 12 : 4 * vector_bytes() / sizeof(element);
  const size_t lanes = (size_t)job_value("axis_lmul", 1) * vector_bytes() / sizeof(weight);
  const size_t shapes[][2] = {{0, 3},
                              {3, 0},
                              {1, 1},
                              {3, 5},
                              {panel, 2},
                              {panel + 1, 7},
                              {2, lanes + 1},
                              {(2 * panel) - 1, 3},
                              {5, (2 * lanes) - 1}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    check_shape(kernel, shapes[i][0], shapes[i][1]);
  }
  for (size_t n = 1; job_effort() != QUICK && n <= 2 * panel; n++) {
    if (job_takes(n)) {
      check_shape(kernel, n, 1 + random_below(2 * lanes));
    }
  }
  check_overflow(kernel);
}

static struct operand timed;
static void *timed_packed;

void prepare(void) {
  const size_t n = job_size("n");
  const size_t k = job_size("k");
  timed = job_value("transposed", 1) ? operand(n, k, 1, k) : operand(n, k, n, 1);
  timed.data = workload_elements(n * k, -1, 1);
  timed_packed = guarded_aligned(size_when_packed(&timed));
}

void call(any_function *kernel) { pack(kernel, &timed, timed_packed); }
