// The layout of a packed operand, which is the same on every target.
//
// A header comes first, and then sections that hold one value for each column, such as its bias.
// Last come panels of `panel` columns, each stored a block of K at a time; the last panel is as
// narrow as what is left. The panels start, and the whole ends, on a multiple of 64 bytes.

#ifndef RVVK_PACKED_H
#define RVVK_PACKED_H

#include "rvvk_extents.h"

enum { RVVK_PACKED_ALIGNMENT = 64, RVVK_MAX_SECTIONS = 4 };

// A format's header defines its descriptors, which a bundle in a single file may not all use.
#ifdef __GNUC__
#define RVVK_DESCRIPTOR __attribute__((unused)) static const
#else
#define RVVK_DESCRIPTOR static const
#endif

// How one kind of operand is packed.
typedef struct {
  uint32_t kind;                   // in the header
  size_t sections, section_bytes;  // before the panels; the bytes are for one column in one section
  // The steps of K in a block, and the bytes that they take in one column.
  size_t block_steps, block_bytes;
  size_t lane_bytes;  // from a column to the next, at the start of a block
} rvvk_packing;

enum { RVVK_MATRIX_VERSION = 1, RVVK_FILTER_VERSION = 2, RVVK_WINOGRAD_VERSION = 3 };

typedef struct {
  uint32_t version, kind;
  uint64_t n, k, panel;
} rvvk_matrix_header;

// Of one group of a convolution's weights, whose k is inputs times height times width.
typedef struct {
  uint32_t version, kind;
  uint32_t n, inputs, height, width, groups, panel;
} rvvk_filter_header;

typedef union {
  rvvk_matrix_header matrix;
  rvvk_filter_header filter;
} rvvk_packed_header;

static inline size_t rvvk_packed_round(size_t bytes) {
  return (bytes + RVVK_PACKED_ALIGNMENT - 1) / RVVK_PACKED_ALIGNMENT * RVVK_PACKED_ALIGNMENT;
}

static inline size_t rvvk_section_offset(const rvvk_packing *packing, size_t n, size_t section) {
  return sizeof(rvvk_packed_header) + section * n * packing->section_bytes;
}

static inline size_t rvvk_panels_offset(const rvvk_packing *packing, size_t n) {
  return rvvk_packed_round(rvvk_section_offset(packing, n, packing->sections));
}

// The bytes that whole blocks of so many steps take in one column.
static inline size_t rvvk_column_bytes(const rvvk_packing *packing, size_t steps) {
  return steps / packing->block_steps * packing->block_bytes;
}

// The steps in as many whole blocks as `steps` holds, but at least one.
static inline size_t rvvk_whole_blocks(const rvvk_packing *packing, size_t steps) {
  return RVVK_MAX(steps - steps % packing->block_steps, packing->block_steps);
}

static inline rvvk_status rvvk_check_packing(const rvvk_packing *packing, size_t n, size_t k) {
  if (rvvk_too_many(n, RVVK_MAX(k, 1))) {
    return RVVK_TOO_LARGE;
  }
  return k % packing->block_steps == 0 ? RVVK_OK : RVVK_INVALID_ARGUMENT;
}

// 0 for sizes that cannot be packed.
static inline size_t rvvk_packed_size(const rvvk_packing *packing, size_t n, size_t k) {
  if (rvvk_check_packing(packing, n, k) != RVVK_OK) {
    return 0;
  }
  return rvvk_panels_offset(packing, n) + rvvk_packed_round(n * rvvk_column_bytes(packing, k));
}

// Writes the header and the padding, so that the same operand always gives the same bytes.
static inline void rvvk_begin_packing(void *packed, const rvvk_packing *packing, size_t n, size_t k,
                                      const rvvk_packed_header *header) {
  memset((char *)packed + rvvk_panels_offset(packing, n) - RVVK_PACKED_ALIGNMENT, 0,
         RVVK_PACKED_ALIGNMENT);
  memset((char *)packed + rvvk_packed_size(packing, n, k) - RVVK_PACKED_ALIGNMENT, 0,
         RVVK_PACKED_ALIGNMENT);
  memcpy(packed, header, sizeof *header);
}

// Copies a value for each column into a section, or zeros if `values` is NULL.
static inline void rvvk_pack_section(void *packed, const rvvk_packing *packing, size_t n,
                                     size_t section, const void *values) {
  char *to = (char *)packed + rvvk_section_offset(packing, n, section);
  if (values != NULL) {
    memcpy(to, values, n * packing->section_bytes);
  } else {
    memset(to, 0, n * packing->section_bytes);
  }
}

// The width of the panels, or 0 unless the operand was packed as this kind and size.
static inline size_t rvvk_panel_width(const void *packed, const rvvk_packing *packing, size_t n,
                                      size_t k) {
  const rvvk_packed_header *header = packed;
  rvvk_matrix_header as = header->matrix;
  if (RVVK_UNLIKELY(as.version == RVVK_FILTER_VERSION)) {
    const rvvk_filter_header *filter = &header->filter;
    as.n = filter->n;
    as.k = (uint64_t)filter->inputs * filter->height * filter->width;
    as.panel = filter->panel;
  } else if (as.version != RVVK_MATRIX_VERSION) {
    return 0;
  }
  return as.kind == packing->kind && as.n == n && as.k == k ? (size_t)RVVK_MIN(as.panel, n) : 0;
}

#endif  // RVVK_PACKED_H
