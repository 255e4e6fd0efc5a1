// Where output pixel o lies in the input. Beyond the first and the last pixel, those repeat.
typedef enum {
  RVVK_HALF_PIXEL = 0,     // (o + 0.5) input / output - 0.5
  RVVK_ALIGN_CORNERS = 1,  // o (input - 1) / (output - 1), or 0 for one output
  RVVK_ASYMMETRIC = 2,     // o input / output
  // These two are only for the `resizing` in an rvvk_resizing_by_factor.
  RVVK_HALF_PIXEL_BY_FACTOR = 3,  // (o + 0.5) / factor - 0.5
  RVVK_ASYMMETRIC_BY_FACTOR = 4,  // o / factor
} rvvk_coordinates;

// Heights and widths are below 2^24.
typedef struct {
  rvvk_coordinates coordinates;
  rvvk_layout layout;
  size_t batch, channels;
  size_t input_height, input_width;
  size_t output_height, output_width;
} rvvk_resizing;

// For PyTorch's scale_factor and ONNX's scales, which differ from output / input where the size has
// been rounded. Set the coordinates to a _BY_FACTOR value, and pass the address of `resizing`.
typedef struct {
  rvvk_resizing resizing;
  double height_factor, width_factor;  // positive and finite; above 1 enlarges
} rvvk_resizing_by_factor;
