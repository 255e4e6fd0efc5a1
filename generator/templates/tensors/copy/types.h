enum { RVVK_MAX_RANK = 6 };

typedef struct {
  size_t element_size;  // in bytes: 1, 2, 4 or 8
  size_t rank;          // from 0, for one element, to RVVK_MAX_RANK
  size_t sizes[RVVK_MAX_RANK];
  ptrdiff_t x_strides[RVVK_MAX_RANK];  // in elements; they may be 0 or negative
  ptrdiff_t y_strides[RVVK_MAX_RANK];  // they may be negative
} rvvk_copying;
