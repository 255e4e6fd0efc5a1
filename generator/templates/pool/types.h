typedef enum {
  RVVK_POOL_MAX = 0,
  RVVK_POOL_AVERAGE = 1,         // of the taps that lie in the input
  RVVK_POOL_AVERAGE_PADDED = 2,  // of all taps, with zeros outside the input
  // Of the taps in the input or within `padding` of either end. This is PyTorch's and ONNX's
  // count_include_pad, where ceil_mode lets the last window reach beyond the padding.
  RVVK_POOL_AVERAGE_PADDED_EVENLY = 3,
} rvvk_pool_mode;

typedef rvvk_axis rvvk_pool_axis;

typedef struct {
  rvvk_pool_mode mode;
  rvvk_layout layout;
  size_t batch, channels;
  size_t dimensions;       // 1, 2 or 3
  rvvk_pool_axis axes[3];  // outermost first, so that width is axes[dimensions - 1]
} rvvk_pooling;
