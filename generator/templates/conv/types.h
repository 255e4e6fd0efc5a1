typedef rvvk_axis rvvk_conv_axis;  // a tap outside the input is 0

// Every number is below 2^31. For one dimension, give a height of {1, 1, 1, 1, 1, 0}.
typedef struct {
  rvvk_layout layout;
  size_t batch, groups;
  size_t in_channels, out_channels;  // of all groups together
  rvvk_conv_axis height, width;
} rvvk_convolution;
