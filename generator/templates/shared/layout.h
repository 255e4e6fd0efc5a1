typedef enum {
  RVVK_NCHW = 0,  // channels first
  RVVK_NHWC = 1,  // channels last
} rvvk_layout;
