// Checks a gemm, igemm or ppmm micro-kernel through XNNPACK's signature, on operands in its
// layouts. Every value is a small whole number or a power of two, so sums are exact in any order.

#include <math.h>
#include <string.h>

#include "harness.h"

enum kind { GEMM, IGEMM, PPMM };  // as in tuning/checking/xnnpack.py
enum { MOST_ROWS = 16, MOST_RUNS = 3, DEEPEST = 40, WIDEST = 3 * 512 };
enum { GAP = 3, A_OFFSET = 64, UNTOUCHED = 999 };

struct quantization {
  int32_t zero_point;
  float inv_scale;
};

// The micro-kernel. Sizes are in bytes: an int8 has one, a half two and a float four.
static enum kind kind;
static size_t rows, nr, a_size, w_size, c_size;

static struct {
  size_t m, n, k, runs;
  int8_t a[MOST_RUNS][MOST_ROWS][DEEPEST], w[MOST_RUNS * DEEPEST][WIDEST];
  float bias[WIDEST], scale[WIDEST], low, high;
  struct quantization levels[MOST_ROWS];
} p;

static char *put(char *place, size_t size, float value) {
  const int8_t byte = (int8_t)(size == 1 ? value : 0);
  const uint16_t half = size == 2 ? nearest_half(value) : 0;
  memcpy(place, size == 1 ? (const void *)&byte : size == 2 ? (const void *)&half : &value, size);
  return place + size;
}

static double get(const char *place) {
  uint16_t half = 0;
  float value = 0;
  memcpy(c_size == 2 ? (void *)&half : &value, place, c_size);
  return c_size == 2 ? half_value(half) : value;
}

// Any int8 where the operand is one.
static int8_t drawn(size_t size) {
  return (int8_t)(size == 1 ? (int)random_below(256) - 128 : (int)random_below(7) - 3);
}

static size_t padded_n(void) { return (p.n + nr - 1) / nr * nr; }

// Bit 0 of `clamps` asks for a lower limit, and bit 1 for an upper one.
static void draw(size_t m, size_t n, size_t k, size_t clamps) {
  p.m = m, p.n = n, p.k = k;
  p.runs = kind == IGEMM ? 1 + random_below(MOST_RUNS) : 1;
  for (size_t i = 0; i < p.runs * m * k; i++) {
    p.a[i / k / m][i / k % m][i % k] = drawn(a_size);
  }
  for (size_t j = 0; j < padded_n(); j++) {
    for (size_t step = 0; step < p.runs * k; step++) {
      p.w[step][j] = drawn(w_size);
    }
    p.bias[j] = drawn(c_size);
    p.scale[j] = w_size == 1 ? 0.5f * (float)(1U << random_below(3)) : 1;
  }
  for (size_t i = 0; i < m; i++) {
    const struct quantization own = {drawn(1), (float)(1 + random_below(2))};
    p.levels[i] = a_size != 1 ? (struct quantization){0, 1} : kind == IGEMM && i ? *p.levels : own;
  }
  const float unit = (a_size == 1 ? 64.0f : 1) * (w_size == 1 ? 32.0f : 1);
  p.low = clamps & 1 ? -7 * unit : -INFINITY;
  p.high = clamps & 2 ? 11 * unit : INFINITY;
}

// For each panel: biases, or negated sums for qd8; the lines of K; scales; and qd8's biases.
static const void *packed_weights(void) {
  const size_t depth = p.runs * p.k;
  const size_t floats = (size_t)(w_size == 1) + (a_size == 1);
  char *packed = guarded(padded_n() * (c_size + (depth * w_size) + (floats * sizeof(float))));
  char *to = packed;
  for (size_t first = 0; first < p.n; first += nr) {
    for (size_t j = first; j < first + nr; j++, to += c_size) {
      int32_t negated = 0;
      for (size_t step = 0; a_size == 1 && step < depth; step++) {
        negated -= p.w[step][j];
      }
      put(to, c_size, p.bias[j]);
      memcpy(to, &negated, a_size == 1 ? sizeof negated : 0);
    }
    for (size_t i = 0; i < depth * nr; i++) {
      const int8_t *line = p.w[i / nr];
      to = put(to, w_size, line[first + (i % nr)]);
    }
    for (size_t i = 0; i < floats * nr; i++) {
      to = put(to, sizeof(float), (i < nr ? p.scale : p.bias)[first + (i % nr)]);
    }
  }
  return packed;
}

static size_t clamped_row(size_t row) { return row < p.m ? row : p.m - 1; }

// Rows lie a gap apart. A ppmm's are packed, with the last repeated.
static char *activations(size_t a_stride) {
  const size_t count = kind == PPMM ? rows : p.runs * p.m;
  const size_t bytes = kind == PPMM ? rows * p.k * a_size : (count * a_stride) - (GAP * a_size);
  char *a = guarded(bytes);
  for (size_t i = 0; i < count * p.k; i++) {
    const size_t row = i / p.k;
    const size_t step = i % p.k;
    if (kind == PPMM) {
      put(a + (((step * rows) + row) * a_size), a_size, p.a[0][clamped_row(row)][step]);
    } else {
      const int8_t *values = p.a[row / p.m][row % p.m];
      put(a + (row * a_stride) + (step * a_size), a_size, values[step]);
    }
  }
  return a;
}

typedef const void *input;
typedef void ppmm(size_t, size_t, size_t, input, input, void *, size_t, size_t, input);
typedef void gemm(size_t, size_t, size_t, input, size_t, input, void *, size_t, size_t, input);
typedef void qd8_gemm(size_t, size_t, size_t, input, size_t, input, void *, size_t, size_t, input,
                      input);
typedef void igemm(size_t, size_t, size_t, size_t, input, input, void *, size_t, size_t, size_t,
                   input, input);
typedef void qd8_igemm(size_t, size_t, size_t, size_t, input, input, void *, size_t, size_t, size_t,
                       input, input, input, input);

static void multiply(any_function *kernel, void *c, size_t cm_stride, size_t cn_stride) {
  const size_t kc = p.k * a_size;
  const size_t a_stride = kc + (GAP * a_size);
  const char *a = activations(a_stride);
  input w = packed_weights();
  char *params = guarded(2 * c_size);
  put(put(params, c_size, p.low), c_size, p.high);
  const size_t level_bytes = (kind == IGEMM ? 1 : p.m) * sizeof *p.levels;
  input levels = memcpy(guarded(level_bytes), p.levels, level_bytes);

  // The very last row plays `zero`, to which no offset is added. For qd8 that is only a token.
  const size_t ks = p.runs * rows * sizeof(input);
  const char *last = a + (((p.runs * p.m) - 1) * a_stride);
  input zero = a_size == 1 ? guarded(0) : last;
  uintptr_t *starts = guarded(ks);
  for (size_t i = 0; i < p.runs * rows; i++) {
    const char *row = a + (((i / rows * p.m) + clamped_row(i % rows)) * a_stride);
    starts[i] = row == last ? (uintptr_t)zero : (uintptr_t)row - A_OFFSET;
  }

  if (kind == PPMM) {
    ((ppmm *)kernel)(p.m, p.n, kc, a, w, c, cm_stride, cn_stride, params);
  } else if (kind == GEMM && a_size == 1) {
    ((qd8_gemm *)kernel)(p.m, p.n, kc, a, a_stride, w, c, cm_stride, cn_stride, params, levels);
  } else if (kind == GEMM) {
    ((gemm *)kernel)(p.m, p.n, kc, a, a_stride, w, c, cm_stride, cn_stride, params);
  } else if (a_size == 1) {
    ((qd8_igemm *)kernel)(p.m, p.n, kc, ks, starts, w, c, cm_stride, cn_stride, A_OFFSET, zero,
                          last, params, levels);
  } else {
    ((igemm *)kernel)(p.m, p.n, kc, ks, starts, w, c, cm_stride, cn_stride, A_OFFSET, zero, params);
  }
}

static float expected(size_t row, size_t column) {
  int32_t sum = 0;
  for (size_t run = 0; run < p.runs; run++) {
    for (size_t step = 0; step < p.k; step++) {
      sum += (p.a[run][row][step] - p.levels[row].zero_point) * p.w[(run * p.k) + step][column];
    }
  }
  const float scale = p.scale[column] * p.levels[row].inv_scale;
  const float bias = p.bias[column] * (a_size == 1 ? 1 : scale);
  return fminf(fmaxf(((float)sum * scale) + bias, p.low), p.high);
}

// Panels of the output lie a gap apart, and a further row follows. Those must stay as they are.
static void check_case(any_function *kernel, size_t m, size_t n, size_t k, size_t clamps) {
  guard_starts(random_below(4) == 0);
  draw(m, n, k, clamps);
  const size_t width = padded_n() / nr * (nr + GAP);
  char *c = guarded((m + 1) * width * c_size);
  for (size_t i = 0; i < (m + 1) * width; i++) {
    put(c + (i * c_size), c_size, UNTOUCHED);
  }
  multiply(kernel, c, width * c_size, (nr + GAP) * c_size);
  for (size_t i = 0; i < (m + 1) * width; i++) {
    const size_t row = i / width;
    const size_t lane = i % width % (nr + GAP);
    const size_t column = (i % width / (nr + GAP) * nr) + lane;
    const double want = row < m && lane < nr && column < n ? expected(row, column) : UNTOUCHED;
    if (get(c + (i * c_size)) != want) {
      fail("%zux%zu:%zux%zu, clamped to [%g, %g], gives %g at (%zu, %zu), not %g", m, k, k, n,
           p.low, p.high, get(c + (i * c_size)), row, column, want);
    }
  }
  count_cases(m * n);
  release_buffers();
}

void check(any_function *kernel) {
  kind = (enum kind)job_size("kind");
  a_size = job_size("a_size"), w_size = job_size("w_size"), c_size = job_size("c_size");
  rows = job_size("axis_rows");
  nr = job_size("axis_lmul") * job_size("axis_vectors") * vector_bytes() / c_size;
  if (rows > MOST_ROWS || 3 * nr > WIDEST) {
    fail("a tile of %zu by %zu is more than the check has room for", rows, nr);
  }
  check_case(kernel, 1, 1, 1, 0);
  check_case(kernel, rows, nr, 32, 3);
  check_case(kernel, rows, (2 * nr) + 1, 35, 0);
  for (size_t i = 0; i < MOST_ROWS; i++) {
    check_case(kernel, 1 + (i % rows), 1 + random_below(2 * nr), 1 + random_below(DEEPEST), i / 2);
  }
}

// A micro-kernel is never timed.
void prepare(void) { fail("it has no workload"); }

void call(any_function *kernel) { (void)kernel; }
