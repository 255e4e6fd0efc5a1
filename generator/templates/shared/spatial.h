typedef enum {
  RVVK_NCHW = 0,  // channels first
  RVVK_NHWC = 1,  // channels last
} rvvk_layout;

// One dimension of a convolution or a pooling. Each number is below 2^31. Tap k of output o is
// input o * stride + k * dilation - padding.
typedef struct {
  size_t input, output;
  size_t kernel, stride, dilation;  // at least 1; a dilation of 1 is dense
  ptrdiff_t padding;                // on the left; that on the right follows from the rest
} rvvk_axis;
