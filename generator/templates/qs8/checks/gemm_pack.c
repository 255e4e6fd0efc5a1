// The packer must write the documented layout, byte for byte, whichever way the weights lie.

#include "qs8/checks/layer.h"

static kernel_function *subject;
static size_t k_stride, n_stride;

// From a copy with those strides.
static rvvk_status pack(const struct layer *l, void *packed) {
  int8_t *b = l->weights ? guarded(span(l->n, n_stride, span(l->k, k_stride, 1))) : NULL;
  if (b) {
    memset(b, INT8_MIN, span(l->n, n_stride, span(l->k, k_stride, 1)));
  }
  for (size_t i = 0; b && i < l->n * l->k; i++) {
    b[(i / l->k * n_stride) + (i % l->k * k_stride)] = l->weights[i];
  }
  return subject(l->n, l->k, b, k_stride, n_stride, l->scale, l->bias, l->input, l->output, packed);
}

// K contiguous, N contiguous, and neither.
static void lay_out(size_t way, size_t n, size_t k) {
  const size_t gap = random_below(3);
  const size_t strides[3][2] = {{1, k + gap}, {n + gap, 1}, {2, (2 * k) + gap}};
  k_stride = strides[way][0];
  n_stride = strides[way][1];
}

static void check_shape(size_t n, size_t k) {
  for (size_t way = 0; way < 3; way++) {
    guard_either_end();
    lay_out(way, n, k);
    const struct layer l = random_layer(n, k, any_values());
    const struct operand x = operand_of(&l);
    const size_t size = size_when_packed(&x);
    struct header *packed = dirty_buffer(size);
    if (rvvk_qs8_gemm_packed_size(n, k) != size || pack(&l, packed) != RVVK_OK ||
        packed->panel == 0 || memcmp(packed, layer_by_hand(&l, packed->panel), size) != 0) {
      fail("n=%zu k=%zu, strides %zu and %zu: refused, or wrong bytes", n, k, k_stride, n_stride);
    }
    release_buffers();
    count_cases(1);
  }
}

static void check_overflow(void) {
  void *nowhere = unmapped();
  const size_t sizes[][3] = {{SIZE_MAX, 0, 1}, {1ULL << 32, 1ULL << 32, 1}, {3, 2, SIZE_MAX / 2}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    const size_t *s = sizes[i];
    expect_status_of(
        "a huge matrix",
        subject(s[0], s[1], nowhere, s[2], 1, nowhere, NULL, PLAIN_INPUT, PLAIN_OUTPUT, nowhere),
        RVVK_TOO_LARGE);
  }
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_shape(job_size("n"), job_size("k"));
    return;
  }
  check_overflow();
  for (size_t way = 0; way < 3; way++) {
    lay_out(way, 3, 2);
    check_bad_layers(pack, 3, 2);
  }
  const size_t panel = vector_bytes();
  const size_t lanes = (size_t)job_value("axis_lmul", 1) * vector_bytes();
  const size_t shapes[][2] = {{0, 3},         {3, 0},
                              {1, 1},         {panel, 2},
                              {panel + 1, 7}, {(2 * panel) - 1, 3},
                              {2, lanes + 1}, {3, (2 * lanes) - 1}};
  for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
    check_shape(shapes[i][0], shapes[i][1]);
  }
  for (size_t n = 1; job_effort() != QUICK && n <= 2 * panel; n++) {
    if (job_takes(n)) {
      check_shape(n, 1 + random_below(2 * lanes));
    }
  }
}

static struct layer timed;
static void *timed_packed;

void prepare(void) {
  timed = workload_layer(job_size("n"), job_size("k"));
  k_stride = job_value("transposed", 1) ? 1 : timed.n;
  n_stride = job_value("transposed", 1) ? timed.k : 1;
  timed_packed = guarded_aligned(rvvk_qs8_gemm_packed_size(timed.n, timed.k));
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(timed.n, timed.k, timed.weights, k_stride, n_stride, timed.scale,
                              timed.bias, timed.input, timed.output, timed_packed);
}
