#include "rvvk_extents.h"
#include "rvvk_planes.h"

// Fewer elements than this are not worth a strided vector.
enum { RVVK_FEW_ELEMENTS = 8 };
// A line for each of these fills a quarter of a small L1.
enum { RVVK_SHARED_COLUMNS = 128 };

// Axes from the innermost of y outwards. In the end the first two are a plane's columns and rows.
typedef struct {
  const uint8_t *x;
  uint8_t *y;
  ptrdiff_t element;  // its bytes
  size_t rank;
  rvvk_copy_axis axes[RVVK_MAX_RANK];
} rvvk_copy_nest;

static size_t planes_magnitude(ptrdiff_t stride) {
  return stride < 0 ? 0 - (size_t)stride : (size_t)stride;
}

static bool planes_are_too_large(const rvvk_copying *copying) {
  size_t bytes = copying->element_size;
  for (size_t i = 0; i < copying->rank; i++) {
    const size_t size = copying->sizes[i];
    const size_t stride =
        planes_magnitude(copying->x_strides[i]) | planes_magnitude(copying->y_strides[i]);
    if (rvvk_too_many(bytes, size) || rvvk_too_many((size - 1) * copying->element_size, stride)) {
      return true;
    }
    bytes *= size;
  }
  return false;
}

// Leaves out axes of size 1, and turns the others so that y goes upwards.
static void planes_sort(rvvk_copy_nest *nest, const rvvk_copying *copying) {
  for (size_t i = copying->rank; i-- > 0;) {
    if (copying->sizes[i] == 1) {
      continue;
    }
    rvvk_copy_axis axis = {copying->sizes[i], copying->x_strides[i] * nest->element,
                           copying->y_strides[i] * nest->element};
    if (axis.y < 0) {
      nest->x += (ptrdiff_t)(axis.size - 1) * axis.x;
      nest->y += (ptrdiff_t)(axis.size - 1) * axis.y;
      axis = (rvvk_copy_axis){axis.size, -axis.x, -axis.y};
    }
    size_t place = nest->rank++;
    for (; place > 0 && nest->axes[place - 1].y > axis.y; place--) {
      nest->axes[place] = nest->axes[place - 1];
    }
    nest->axes[place] = axis;
  }
}

static void planes_merge(rvvk_copy_nest *nest) {
  size_t kept = RVVK_MIN(nest->rank, 1);
  for (size_t i = 1; i < nest->rank; i++) {
    rvvk_copy_axis *last = &nest->axes[kept - 1];
    const rvvk_copy_axis next = nest->axes[i];
    if (next.x == (ptrdiff_t)last->size * last->x && next.y == (ptrdiff_t)last->size * last->y) {
      last->size *= next.size;
    } else {
      nest->axes[kept++] = next;
    }
  }
  nest->rank = kept;
}

static bool planes_have_runs(const rvvk_copy_nest *nest) {
  return nest->axes[0].x == nest->element && nest->axes[0].y == nest->element;
}

// A run of 2, 4 or 8 bytes is one element, if it is always aligned as one.
static void planes_widen(rvvk_copy_nest *nest) {
  if (nest->rank < 2 || !planes_have_runs(nest)) {
    return;
  }
  const size_t bytes = nest->axes[0].size * (size_t)nest->element;
  uintptr_t offsets = bytes | (uintptr_t)nest->x | (uintptr_t)nest->y;
  for (size_t i = 1; i < nest->rank; i++) {
    offsets |= (uintptr_t)nest->axes[i].x | (uintptr_t)nest->axes[i].y;
  }
  if (bytes <= 8 && (offsets & (bytes - 1)) == 0) {
    nest->element = (ptrdiff_t)bytes;
    memmove(nest->axes, nest->axes + 1, --nest->rank * sizeof *nest->axes);
  }
}

// Rows go along x's smallest stride, since a scattered load waits longer than a scattered store.
static void planes_choose_rows(rvvk_copy_nest *nest) {
  for (; nest->rank < 2; nest->rank++) {
    nest->axes[nest->rank] = (rvvk_copy_axis){1, nest->element, nest->element};
  }
  size_t best = 1;
  for (size_t i = 2; i < nest->rank; i++) {
    // A stride of 0 wraps, and so comes last.
    if (planes_magnitude(nest->axes[i].x) - 1 < planes_magnitude(nest->axes[best].x) - 1) {
      best = i;
    }
  }
  const rvvk_copy_axis rows = nest->axes[best];
  for (; best > 1; best--) {
    nest->axes[best] = nest->axes[best - 1];
  }
  nest->axes[1] = rows;
}

// Divides the outermost axis that leaves the parts within an eighth of even, or else the longest.
// Rows that are few stay together, since they may share lines of x.
static void planes_share(rvvk_copy_nest *nest, const rvvk_work *work) {
  rvvk_copy_axis *chosen = nest->axes;
  for (size_t i = nest->rank; i-- > 0;) {
    rvvk_copy_axis *axis = &nest->axes[i];
    if (axis->size / 8 >= work->parts || (i > 1 && axis->size % work->parts == 0)) {
      chosen = axis;
      break;
    }
    chosen = axis->size > chosen->size ? axis : chosen;
  }
  const rvvk_range own = rvvk_share(work, chosen->size);
  chosen->size = own.end - own.begin;
  if (chosen->size > 0) {
    nest->x += (ptrdiff_t)own.begin * chosen->x;
    nest->y += (ptrdiff_t)own.begin * chosen->y;
  }
}

// Down the columns, a block of rows at a time. `transpose` may be null.
static void planes_move_down(const rvvk_movers *movers, rvvk_mover *transpose, rvvk_mover *strided,
                             const rvvk_plane *plane, const uint8_t *x, uint8_t *y) {
  const rvvk_copy_axis rows = plane->rows, columns = plane->columns;
  const size_t whole = transpose ? columns.size & ~(movers->fields - 1) : 0;
  for (size_t row = 0; row < rows.size; row += movers->block) {
    const rvvk_copy_axis block = {RVVK_MIN(rows.size - row, movers->block), rows.x, rows.y};
    const uint8_t *from = x + ((ptrdiff_t)row * rows.x);
    uint8_t *to = y + ((ptrdiff_t)row * rows.y);
    if (whole > 0) {
      transpose(&(rvvk_plane){block, {whole, columns.x, columns.y}}, from, to);
    }
    if (whole < columns.size) {
      strided(&(rvvk_plane){{columns.size - whole, columns.x, columns.y}, block},
              from + ((ptrdiff_t)whole * columns.x), to + ((ptrdiff_t)whole * columns.y));
    }
  }
}

// Along the rows, a block of columns at a time, whose lines of x the rows share.
static void planes_move_along(rvvk_mover *strided, const rvvk_plane *plane, const uint8_t *x,
                              uint8_t *y) {
  const rvvk_copy_axis columns = plane->columns;
  for (size_t column = 0; column < columns.size; column += RVVK_SHARED_COLUMNS) {
    const size_t size = RVVK_MIN(columns.size - column, RVVK_SHARED_COLUMNS);
    strided(&(rvvk_plane){plane->rows, {size, columns.x, columns.y}},
            x + ((ptrdiff_t)column * columns.x), y + ((ptrdiff_t)column * columns.y));
  }
}

static bool planes_is_segment(size_t fields, ptrdiff_t stride, ptrdiff_t element) {
  return fields >= 2 && fields <= 4 && stride == (ptrdiff_t)fields * element;
}

static void planes_move(const rvvk_movers *movers, const rvvk_plane *plane, ptrdiff_t element,
                        const uint8_t *x, uint8_t *y) {
  const rvvk_copy_axis *rows = &plane->rows, *columns = &plane->columns;
  const rvvk_element_movers *own = &movers->by_size[element == 8 ? 3 : element >> 1];
  const bool crosses = rows->x == element && columns->y == element;
  if (columns->x == element && columns->y == element) {
    movers->runs(rows->size, columns->size * (size_t)element, x, rows->x, y, rows->y);
  } else if (crosses && own->interleave && planes_is_segment(columns->size, rows->y, element)) {
    own->interleave(plane, x, y);
  } else if (crosses && own->deinterleave && planes_is_segment(rows->size, columns->x, element)) {
    own->deinterleave(plane, x, y);
  } else if (own->fill && columns->x == 0 && columns->y == element) {
    own->fill(plane, x, y);
  } else if (crosses && rows->size >= RVVK_FEW_ELEMENTS) {
    planes_move_down(movers, own->transpose, own->strided, plane, x, y);
  } else if (columns->size < RVVK_FEW_ELEMENTS && rows->size > columns->size) {
    planes_move_down(movers, NULL, own->strided, plane, x, y);
  } else if (planes_magnitude(rows->x) < planes_magnitude(columns->x)) {
    planes_move_along(own->strided, plane, x, y);
  } else {
    own->strided(plane, x, y);
  }
}

static void planes_move_all(const rvvk_movers *movers, const rvvk_copy_nest *nest) {
  const rvvk_plane plane = {nest->axes[1], nest->axes[0]};
  size_t indices[RVVK_MAX_RANK] = {0};
  ptrdiff_t x = 0, y = 0;
  for (;;) {
    planes_move(movers, &plane, nest->element, nest->x + x, nest->y + y);
    size_t i = 2;
    for (; i < nest->rank && indices[i] + 1 == nest->axes[i].size; i++) {
      x -= (ptrdiff_t)indices[i] * nest->axes[i].x;
      y -= (ptrdiff_t)indices[i] * nest->axes[i].y;
      indices[i] = 0;
    }
    if (i == nest->rank) {
      return;
    }
    indices[i]++;
    x += nest->axes[i].x;
    y += nest->axes[i].y;
  }
}

rvvk_status rvvk_copy_by_planes(const rvvk_movers *movers, const rvvk_copying *copying,
                                const void *x, void *y, const rvvk_work *work) {
  if (copying == NULL || copying->rank > RVVK_MAX_RANK || rvvk_bad_work(work)) {
    return RVVK_INVALID_ARGUMENT;
  }
  const size_t element = copying->element_size;
  if (element != 1 && element != 2 && element != 4 && element != 8) {
    return RVVK_INVALID_ARGUMENT;
  }
  for (size_t i = 0; i < copying->rank; i++) {
    if (copying->sizes[i] == 0) {
      return RVVK_OK;
    }
  }
  if (planes_are_too_large(copying)) {
    return RVVK_TOO_LARGE;
  }
  if (x == NULL || y == NULL) {
    return RVVK_INVALID_ARGUMENT;
  }
  rvvk_copy_nest nest;
  nest.x = x, nest.y = y, nest.element = (ptrdiff_t)element, nest.rank = 0;
  planes_sort(&nest, copying);
  if (nest.rank > 0 && nest.axes[0].y == 0) {
    return RVVK_INVALID_ARGUMENT;
  }
  planes_merge(&nest);
  planes_widen(&nest);
  planes_choose_rows(&nest);
  if (work != NULL && work->parts > 1) {
    planes_share(&nest, work);
    for (size_t i = 0; i < nest.rank; i++) {
      if (nest.axes[i].size == 0) {
        return RVVK_OK;
      }
    }
  }
  planes_move_all(movers, &nest);
  return RVVK_OK;
}
