// Lets the parts of a call narrow A once between them. They must then wait for one another, and the
// kernels know nothing of threads. So it takes a build that defines RVVK_SHARES_ROWS and these two
// functions, as the plug-in for ggml does. Otherwise each part narrows the rows that it needs.

#ifndef RVVK_SHARED_ROWS_H
#define RVVK_SHARED_ROWS_H

#include "rvvk_product.h"

// How a variant narrows whole rows: so many of them together, into so many bytes.
typedef struct {
  void (*narrow)(const void *a, size_t a_stride, size_t rows, size_t steps, void *to,
                 size_t to_stride);
  size_t to_stride, group_rows, group_bytes;
} rvvk_narrowing;

#ifdef RVVK_SHARES_ROWS

// Every part of a valid call comes here once, before it multiplies.
RVVK_HIDDEN void rvvk_share_rows(const rvvk_product *product, const rvvk_narrowing *narrowing);

// Then all the rows, narrowed, or NULL if the part is to narrow its own.
RVVK_HIDDEN const char *rvvk_shared_rows(const rvvk_work *work);

#else

#define rvvk_share_rows(product, narrowing) (void)(narrowing)
#define rvvk_shared_rows(work) NULL

#endif

#endif  // RVVK_SHARED_ROWS_H
