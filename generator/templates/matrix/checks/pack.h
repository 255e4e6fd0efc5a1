// A packer must write, byte for byte, the documented layout at the panel width that it states.
// A format's check includes this after its layout, and defines these.

static struct operand blank_operand(size_t n);  // of its kind, with random sections
static size_t panel_width(void);
static size_t stated_size(size_t n, size_t k);
static rvvk_status pack(kernel_function *kernel, const struct operand *x, void *packed);

static inline void *random_bytes(size_t count) {
  unsigned char *bytes = guarded(count);
  for (size_t i = 0; i < count; i++) {
    bytes[i] = (unsigned char)random_bits();
  }
  return bytes;
}

static struct operand operand(size_t n, size_t k, size_t k_stride, size_t n_stride) {
  struct operand x = blank_operand(n);
  x.n = n;
  x.k = k;
  x.k_stride = k_stride;
  x.n_stride = n_stride;
  return x;
}

static void check_shape(kernel_function *kernel, size_t n, size_t k) {
  // K contiguous, N contiguous, and neither.
  const size_t gap = random_below(3);
  const size_t strides[3][2] = {{1, k + gap}, {n + gap, 1}, {2, (2 * k) + gap}};
  for (size_t way = 0; way < 3; way++) {
    guard_either_end();
    struct operand x = operand(n, k, strides[way][0], strides[way][1]);
    x.data = random_bytes(span(n, x.n_stride, span(k, x.k_stride, 1)) * sizeof(weight));
    const size_t size = size_when_packed(&x);
    struct header *packed = dirty_buffer(size);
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

static void check_overflow(kernel_function *kernel) {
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

static void check_conventions(kernel_function *kernel) {
  void *nowhere = unmapped();
  struct operand x = operand(3, 2, 3, 1);
  expect_status_of("no data", pack(kernel, &x, nowhere), RVVK_INVALID_ARGUMENT);
  x.data = nowhere;
  expect_status_of("nowhere to pack", pack(kernel, &x, NULL), RVVK_INVALID_ARGUMENT);
  x.k_stride = SIZE_MAX / 2;
  expect_status_of("a huge stride of K", pack(kernel, &x, nowhere), RVVK_TOO_LARGE);
  x.k_stride = 1;
  x.n_stride = SIZE_MAX / 2;
  expect_status_of("a huge stride of N", pack(kernel, &x, nowhere), RVVK_TOO_LARGE);
  // Empty, and too long to step through. Only without sections can it be as wide.
  const size_t endless = (size_t)1 << 50;
  x = operand(0, endless, 1, 1);
  EXPECT_STATUS(RVVK_OK, pack(kernel, &x, guarded_aligned(stated_size(0, endless))));
  if (x.sections == 0) {
    x = operand(endless, 0, 1, 1);
    EXPECT_STATUS(RVVK_OK, pack(kernel, &x, guarded_aligned(stated_size(endless, 0))));
  }
  release_buffers();
}

void check(any_function *kernel) {
  kernel_function *packer = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_shape(packer, job_size("n"), job_size("k"));
    return;
  }
  const size_t panel = panel_width();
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
    check_shape(packer, shapes[i][0], shapes[i][1]);
  }
  for (size_t n = 1; job_effort() != QUICK && n <= 2 * panel; n++) {
    if (job_takes(n)) {
      check_shape(packer, n, 1 + random_below(2 * lanes));
    }
  }
  check_overflow(packer);
  if (conventions_apply()) {
    check_conventions(packer);
  }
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

void call(any_function *kernel) { pack((kernel_function *)kernel, &timed, timed_packed); }
