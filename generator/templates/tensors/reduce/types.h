typedef enum {
  RVVK_REDUCE_SUM = 0,
  RVVK_REDUCE_MEAN = 1,
  RVVK_REDUCE_MAX = 2,
  RVVK_REDUCE_MIN = 3,
} rvvk_reduction;
