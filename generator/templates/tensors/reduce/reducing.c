#include "rvvk_extents.h"
#include "rvvk_reducing.h"

// As many rows as a prefetcher follows at once.
enum { RVVK_REDUCED_TOGETHER = 8 };
// From this many elements, the matrices of a vector's lanes would crowd each other out of L1.
enum { RVVK_LARGE_MATRIX = 200 };

typedef struct {
  rvvk_reduction reduction;
  const rvvk_reducer *reducer;
  size_t lanes, length, inner;
  rvvk_reduce_pass pass;
} rvvk_reduce_plan;

// Wide rows are read a few at a time, from left to right.
static void reducing_columns(rvvk_reduce_plan *plan, const float *x, float *y, size_t columns) {
  rvvk_reduce_pass *pass = &plan->pass;
  const size_t length = plan->length;
  const size_t together = plan->inner <= 2 * plan->lanes ? length : RVVK_REDUCED_TOGETHER;
  pass->x_stride = 1, pass->step = plan->inner, pass->y_stride = 1;
  for (size_t column = 0; column < columns; column += RVVK_TOTALS) {
    pass->count = RVVK_MIN(columns - column, RVVK_TOTALS);
    for (size_t row = 0; row < length; row += together) {
      pass->length = RVVK_MIN(length - row, together);
      pass->x = x + (row * plan->inner) + column;
      pass->y = row + together < length ? NULL : y + column;
      pass->resumes = row > 0;
      plan->reducer->across(pass);
    }
  }
}

// Narrow rows are joined into rows of a whole vector, whose totals are then folded.
static void reducing_joined(rvvk_reduce_plan *plan, const float *x, float *y, rvvk_range columns) {
  rvvk_reduce_pass *pass = &plan->pass;
  const size_t inner = plan->inner, joined = plan->lanes / inner, width = joined * inner;
  pass->x_stride = 1, pass->step = width, pass->y = NULL;
  pass->x = x, pass->count = width, pass->length = plan->length / joined, pass->resumes = false;
  plan->reducer->across(pass);
  pass->x += pass->length * width;
  pass->count = plan->length % joined * inner, pass->length = 1, pass->resumes = true;
  plan->reducer->across(pass);
  for (size_t column = columns.begin; column < columns.end; column++) {
    if (plan->reduction <= RVVK_REDUCE_MEAN) {
      double sum = 0;
      for (size_t i = column; i < width; i += inner) {
        sum += pass->totals->sums[i];
      }
      y[column] = (float)(sum * pass->scale);
    } else {
      const float *extremes = pass->totals->extremes + column;
      y[column] = extremes[0];
      for (size_t i = inner; i < width; i += inner) {
        const float next = extremes[i];
        if (isnan(next) ||
            (plan->reduction == RVVK_REDUCE_MAX ? next > y[column] : next < y[column])) {
          y[column] = next;
        }
      }
    }
  }
}

// Each lane takes a matrix of its own, and a block of them stays in the cache for all its columns.
static void reducing_small(rvvk_reduce_plan *plan, const float *x, float *y, size_t matrices) {
  rvvk_reduce_pass *pass = &plan->pass;
  const size_t inner = plan->inner, block = inner == 1 ? matrices : plan->lanes;
  pass->length = plan->length, pass->resumes = false;
  pass->x_stride = plan->length * inner, pass->step = inner, pass->y_stride = inner;
  for (size_t first = 0; first < matrices; first += block) {
    pass->count = RVVK_MIN(matrices - first, block);
    for (size_t column = 0; column < inner; column++) {
      pass->x = x + (first * pass->x_stride) + column;
      pass->y = y + (first * inner) + column;
      plan->reducer->across(pass);
    }
  }
}

// `reducing_small` and `reducing_columns` sum in the same order, so a part may take either.
static void reducing_share(rvvk_reduce_plan *plan, const float *x, float *y, rvvk_range own) {
  const size_t inner = plan->inner, size = plan->length * inner;
  const bool is_narrow = 2 * inner <= plan->lanes;
  const bool joins = is_narrow && size >= RVVK_MAX(RVVK_LARGE_MATRIX, 2 * plan->lanes);
  size_t matrix = own.begin / inner, column = own.begin % inner;
  for (size_t left = own.end - own.begin; left > 0; column = 0) {
    const size_t columns = RVVK_MIN(inner - column, left);
    size_t matrices = 1;
    if (joins) {
      reducing_joined(plan, x + (matrix * size), y + (matrix * inner),
                      (rvvk_range){column, column + columns});
    } else if (is_narrow && column == 0 && left >= inner * inner) {
      matrices = left / inner;
      reducing_small(plan, x + (matrix * size), y + (matrix * inner), matrices);
    } else {
      reducing_columns(plan, x + (matrix * size) + column, y + (matrix * inner) + column, columns);
    }
    matrix += matrices;
    left -= matrices * columns;
  }
}

// With a row in each lane, idle lanes cost as much as busy ones. This goes by the whole call, so
// that every part sums in the same order.
static bool reducing_goes_along(const rvvk_reducers *reducers, size_t rows, size_t length) {
  return length >= reducers->long_row ||
         (rows < reducers->lanes && length * reducers->lanes >= rows * reducers->long_row);
}

rvvk_status rvvk_reduce_by_passes(const rvvk_reducers *reducers, rvvk_reduction reduction,
                                  size_t outer, size_t length, size_t inner, const float *x,
                                  float *y, const rvvk_work *work) {
  if ((unsigned)reduction > RVVK_REDUCE_MIN || rvvk_bad_work(work)) {
    return RVVK_INVALID_ARGUMENT;
  }
  if (outer == 0 || inner == 0) {
    return RVVK_OK;
  }
  if (rvvk_too_many(outer, inner) || rvvk_too_many(outer * inner, length)) {
    return RVVK_TOO_LARGE;
  }
  if (y == NULL || (x == NULL && length > 0)) {
    return RVVK_INVALID_ARGUMENT;
  }
  const rvvk_range own = rvvk_share(work, outer * inner);
  if (length == 0) {
    static const float of_nothing[] = {0, NAN, -INFINITY, INFINITY};
    for (size_t i = own.begin; i < own.end; i++) {
      y[i] = of_nothing[reduction];
    }
    return RVVK_OK;
  }
  const rvvk_reducer *reducer = reduction == RVVK_REDUCE_MAX   ? &reducers->max
                                : reduction == RVVK_REDUCE_MIN ? &reducers->min
                                                               : &reducers->sum;
  const double scale = reduction == RVVK_REDUCE_MEAN ? 1 / (double)length : 1;
  if (inner == 1 && reducing_goes_along(reducers, outer, length)) {
    reducer->along(&(rvvk_reduce_pass){own.end - own.begin, length, x + (own.begin * length),
                                       length, 1, y + own.begin, 1, scale, NULL, false});
  } else {
    rvvk_totals totals;
    rvvk_reduce_plan plan = {reduction, reducer, RVVK_MIN(reducers->lanes, RVVK_TOTALS),
                             length,    inner,   {.scale = scale, .totals = &totals}};
    reducing_share(&plan, x, y, own);
  }
  return RVVK_OK;
}
