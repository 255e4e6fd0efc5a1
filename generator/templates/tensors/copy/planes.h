// Divides a strided copy into planes of two axes, and chooses how to move them.

#ifndef RVVK_PLANES_H
#define RVVK_PLANES_H

#include "rvvk_internal.h"

// Its strides are in bytes.
typedef struct {
  size_t size;
  ptrdiff_t x, y;
} rvvk_copy_axis;

typedef struct {
  rvvk_copy_axis rows, columns;
} rvvk_plane;

typedef void rvvk_mover(const rvvk_plane *plane, const uint8_t *x, uint8_t *y);

// For one size of element. Any but the first may be null.
typedef struct {
  rvvk_mover *strided;       // any plane, row by row
  rvvk_mover *fill;          // each row of y is contiguous, and repeats one element
  rvvk_mover *transpose;     // x is contiguous down its columns, and y along its rows
  rvvk_mover *interleave;    // the same, with 2 to 4 columns and no gaps in y
  rvvk_mover *deinterleave;  // the same, with 2 to 4 rows and no gaps in x
} rvvk_element_movers;

typedef struct {
  void (*runs)(size_t count, size_t bytes, const uint8_t *x, ptrdiff_t x_step, uint8_t *y,
               ptrdiff_t y_step);
  rvvk_element_movers by_size[4];  // 1, 2, 4 and 8 bytes
  size_t fields;                   // `transpose` takes a multiple of so many columns, a power of 2
  size_t block;                    // rows whose lines of y stay in the cache until they are full
} rvvk_movers;

RVVK_HIDDEN rvvk_status rvvk_copy_by_planes(const rvvk_movers *movers, const rvvk_copying *copying,
                                            const void *x, void *y, const rvvk_work *work);

#endif  // RVVK_PLANES_H
