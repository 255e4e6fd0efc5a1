// What the checks of kernels by rows share: the shapes, the strides and the workload.

#ifndef ROWS_CASES_H
#define ROWS_CASES_H

#include "mechanics.h"
#include "shared/lengths.h"
#include "shared/magnitudes.h"

struct rows {
  size_t count, n;
  element *x;
  size_t x_stride;
  element *y;
  size_t y_stride;
  bool is_extreme;
};

// From the check. Each `kind` of row is hard in another way. The kinds from KINDS on lie at
// the ends of the range, and are filled here. The first FINITE_KINDS give no NaN.
enum { FINITE_KINDS = 6, KINDS = 8, ALL_KINDS = KINDS + 7 };
static void fill_row(size_t kind, size_t n, element *x);
// Draws any further arguments, and calls the kernel. `run` calls it with the same ones again.
static void run_case(any_function *kernel, const struct rows *rows);
static void run(any_function *kernel, const struct rows *rows);
static void judge_row(size_t n, const double *x, const element *y);

static size_t extent(size_t count, size_t n, size_t stride) {
  return count ? ((count - 1) * stride) + n : 0;
}

static element extreme(size_t kind, size_t position) {
  const double sign = position % 2 ? -1 : 1;
  switch (kind - KINDS) {
    case 0:
      return element_among(LOWEST);
    case 1:
      return element_among(VERY_LARGE);
    case 2:
      return element_among(VERY_SMALL);
    case 3:  // each square is finite, but not their sum
      return element_of(sign * sqrt(ELEMENT_MAX) * 0.9);
    case 4:  // each square has a few bits left
      return element_of(sign * sqrt(ELEMENT_MIN * ELEMENT_EPSILON) * 3.3);
    case 5:
      return element_of(sign * ELEMENT_MIN * ELEMENT_EPSILON);
    default:
      return element_among(position ? ORDINARY : HIGHEST);
  }
}

static void fill_rows(const struct rows *rows, size_t first_kind, double *inputs) {
  const size_t count = rows->count;
  const size_t n = rows->n;
  // A NaN may send the rows around it another way, so batches come without one too.
  const size_t kinds = count > KINDS && n % 4 != 2 ? FINITE_KINDS : KINDS;
  for (size_t row = 0; row < count && n > 0; row++) {
    element *x = rows->x + (row * rows->x_stride);
    const size_t kind = (first_kind + row) % (first_kind < KINDS ? kinds : ALL_KINDS);
    if (kind < KINDS) {
      fill_row(kind, n, x);
    }
    for (size_t i = 0; i < n; i++) {
      x[i] = kind < KINDS ? x[i] : extreme(kind, i);
      inputs[(row * n) + i] = value_of(x[i]);
    }
  }
}

// A row's bits must not depend on the rows beside it.
static void check_row_alone(any_function *kernel, size_t n, const double *input, const element *y) {
  element *x = guarded_elements(n);
  for (size_t i = 0; i < n; i++) {
    x[i] = element_of(input[i]);
  }
  run(kernel, &(struct rows){1, n, x, n, x, n, false});
  for (size_t i = 0; i < n; i++) {
    if (!identical(x[i], y[i])) {
      fail("gives %.9g at %zu of %zu, but %.9g in a row alone", value_of(y[i]), i, n,
           value_of(x[i]));
    }
  }
}

static void check_rows(any_function *kernel, size_t count, size_t n, size_t first_kind) {
  const element filler = element_of(NAN);
  const bool in_place = random_bits() % 2;
  struct rows rows = {.count = count, .n = n, .x_stride = n + random_below(3)};
  rows.is_extreme = first_kind >= KINDS;
  rows.y_stride = in_place ? rows.x_stride : n + random_below(3);
  const size_t x_size = extent(count, n, rows.x_stride);
  const size_t y_size = extent(count, n, rows.y_stride);
  rows.x = guarded_elements(x_size);
  rows.y = in_place ? rows.x : guarded_elements(y_size);
  double *inputs = guarded(count * n * sizeof(double));
  for (size_t i = 0; i < x_size; i++) {
    rows.x[i] = filler;
  }
  for (size_t i = 0; i < y_size; i++) {
    rows.y[i] = in_place ? filler : element_of(-7);
  }
  fill_rows(&rows, first_kind, inputs);
  run_case(kernel, &rows);
  for (size_t row = 0; row < count; row++) {
    const element *y = rows.y + (row * rows.y_stride);
    judge_row(n, inputs + (row * n), y);
    if (count > KINDS && row < KINDS && conventions_apply()) {
      check_row_alone(kernel, n, inputs + (row * n), y);
    }
    for (size_t i = n; i < rows.y_stride && row + 1 < count; i++) {
      if (!identical(y[i], in_place ? filler : element_of(-7))) {
        fail("wrote between rows of %zu elements", n);
      }
    }
  }
  count_cases(count * n);
  release_buffers();
}

void check(any_function *kernel) {
  if (job_effort() == GIVEN) {
    check_rows(kernel, job_size("rows"), job_size("n"), 0);
    return;
  }
  check_rows(kernel, 0, 5, 0);
  const size_t lanes = vector_bytes() / sizeof(float);
  check_rows(kernel, KINDS, (2 * lanes) + 3, 0);
  check_rows(kernel, KINDS, (8 * lanes) + 5, 0);
  for (struct lengths at = lengths_around(lanes, 16); next_length(&at);) {
    check_rows(kernel, at.n == 1 ? KINDS : 2, at.n, random_below(2) * random_below(KINDS));
  }
  if (conventions_apply()) {
    run_case(kernel, &(struct rows){.count = SIZE_MAX});  // empty rows, which must take no time
    // The last row is ordinary again.
    check_rows(kernel, ALL_KINDS - KINDS + 1, 2, KINDS);
    check_rows(kernel, ALL_KINDS - KINDS + 1, 19, KINDS);
    check_rows(kernel, ALL_KINDS - KINDS + 1, (8 * lanes) + 1, KINDS);
    check_rows(kernel, 2 * lanes, 2, KINDS);  // a batch across the lanes has rare rows
  }
  check_rows(kernel, (4 * lanes) + 1, 5, 0);  // across the lanes, and one left over
  for (size_t n = 1; n <= 33 && job_effort() != QUICK; n++) {
    if (job_takes(n)) {
      check_rows(kernel, (4 * lanes) + random_below(4 * lanes), n, 0);
    }
  }
  check_rows(kernel, 1, (41 * lanes) + 3, 0);
  for (struct rounds at = long_rounds(40); next_round(&at);) {
    check_rows(kernel, KINDS, at.round % 40 ? 1 + random_below(600) : 32003, 0);
    if (conventions_apply()) {
      check_rows(kernel, ALL_KINDS - KINDS, 1 + random_below(100), KINDS);
    }
  }
}

static struct rows workload;

static void prepare_rows(void) {
  const size_t count = job_size("rows");
  const size_t n = job_size("n");
  element *x = workload_elements(count * n, -10, 10);
  workload = (struct rows){count, n, x, n, workload_elements(count * n, 0, 0), n, false};
}

#endif  // ROWS_CASES_H
