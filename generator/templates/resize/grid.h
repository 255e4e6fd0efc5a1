// The geometry of resizing, for both element types and for portable and vector code alike.

#ifndef RVVK_RESIZE_GRID_H
#define RVVK_RESIZE_GRID_H

#include "rvvk_extents.h"

// Output o lies at (o step + start) / unit. Whole numbers keep that exact in the widest image.
// Where `unit` is 0, it lies at (o + centre) / factor - centre instead.
typedef struct {
  int64_t step, start, unit;
  size_t input;
  double factor, centre;
} rvvk_resize_axis;

// Between inputs `first` and first + 1, of which the second has `weight`. That is below 1, and 0
// only for a point right on the first. Then the second must not be read: it may be infinite, or
// beyond the edge.
typedef struct {
  size_t first;
  float weight;
} rvvk_resize_point;

// Which of two input rows have weight in an output row.
typedef enum { RVVK_BOTH_ROWS, RVVK_EVEN_ROW, RVVK_ODD_ROW } rvvk_resize_takes;

// The channels that lie side by side. With channels first, each is an image of its own.
static inline size_t rvvk_resize_depth(const rvvk_resizing *resizing) {
  return resizing && resizing->layout == RVVK_NHWC ? resizing->channels : 1;
}

static inline size_t rvvk_resize_rows(const rvvk_resizing *r) {
  const bool empty = r->channels == 0 || r->output_width == 0;
  return empty ? 0 : r->batch * (r->layout == RVVK_NHWC ? 1 : r->channels) * r->output_height;
}

static inline bool rvvk_is_factor(double factor) { return factor > 0 && factor <= DBL_MAX; }

static inline rvvk_resize_axis rvvk_resize_map(rvvk_coordinates coordinates, size_t input,
                                               size_t output, double factor) {
  const int64_t in = (int64_t)input, out = (int64_t)output;
  switch (coordinates) {
    case RVVK_HALF_PIXEL:
      return (rvvk_resize_axis){2 * in, in - out, 2 * out, input, 0, 0};
    case RVVK_ALIGN_CORNERS:
      return (rvvk_resize_axis){in - 1, 0, RVVK_MAX(out - 1, 1), input, 0, 0};
    case RVVK_ASYMMETRIC:
      return (rvvk_resize_axis){in, 0, out, input, 0, 0};
    default:
      return (rvvk_resize_axis){0,     0,      0,
                                input, factor, coordinates == RVVK_HALF_PIXEL_BY_FACTOR ? 0.5 : 0};
  }
}

// Checks a call's arguments, and gives both axes.
static inline rvvk_status rvvk_resize_read(const rvvk_resizing *r, const void *x, const void *y,
                                           const rvvk_work *work, rvvk_resize_axis *down,
                                           rvvk_resize_axis *across) {
  if (!r || (unsigned)r->coordinates > RVVK_ASYMMETRIC_BY_FACTOR ||
      (unsigned)r->layout > RVVK_NHWC || rvvk_bad_work(work)) {
    return RVVK_INVALID_ARGUMENT;
  }
  double height_factor = 1, width_factor = 1;
  if (r->coordinates >= RVVK_HALF_PIXEL_BY_FACTOR) {
    const rvvk_resizing_by_factor *whole = (const rvvk_resizing_by_factor *)r;
    height_factor = whole->height_factor;
    width_factor = whole->width_factor;
    if (!rvvk_is_factor(height_factor) || !rvvk_is_factor(width_factor)) {
      return RVVK_INVALID_ARGUMENT;
    }
  }
  if ((r->input_height | r->input_width | r->output_height | r->output_width) >> 24) {
    return RVVK_TOO_LARGE;
  }
  *down = rvvk_resize_map(r->coordinates, r->input_height, r->output_height, height_factor);
  *across = rvvk_resize_map(r->coordinates, r->input_width, r->output_width, width_factor);
  if (r->batch == 0 || r->channels == 0 || r->output_height == 0 || r->output_width == 0) {
    return RVVK_OK;
  }
  const size_t planes = r->batch * r->channels;
  if (rvvk_too_many(r->batch, r->channels) || rvvk_too_many(planes, r->input_height) ||
      rvvk_too_many(planes * r->input_height, r->input_width) ||
      rvvk_too_many(planes, r->output_height) ||
      rvvk_too_many(planes * r->output_height, r->output_width)) {
    return RVVK_TOO_LARGE;
  }
  return !x || !y || r->input_height == 0 || r->input_width == 0 ? RVVK_INVALID_ARGUMENT : RVVK_OK;
}

// No rounding takes all the weight from either input.
static inline rvvk_resize_point rvvk_resize_between(size_t first, bool is_on_first, float weight) {
  return (rvvk_resize_point){first,
                             is_on_first ? 0 : fminf(fmaxf(weight, FLT_MIN), 1 - FLT_EPSILON / 2)};
}

static inline rvvk_resize_point rvvk_resize_locate(const rvvk_resize_axis *axis, size_t output) {
  if (RVVK_UNLIKELY(axis->unit == 0)) {
    const double place = ((double)output + axis->centre) / axis->factor - axis->centre;
    const double inside = RVVK_MAX(place, 0);
    if (inside >= (double)(axis->input - 1)) {
      return (rvvk_resize_point){axis->input - 1, 0};
    }
    const size_t before = (size_t)inside;
    return rvvk_resize_between(before, inside == (double)before, (float)(inside - (double)before));
  }
  const int64_t position = RVVK_MAX((int64_t)output * axis->step + axis->start, 0);
  const size_t first = (size_t)(position / axis->unit);
  if (first + 1 >= axis->input) {
    return (rvvk_resize_point){axis->input - 1, 0};
  }
  const int64_t beyond = position - (int64_t)first * axis->unit;
  return rvvk_resize_between(first, beyond == 0, (float)beyond / (float)axis->unit);
}

#endif  // RVVK_RESIZE_GRID_H
