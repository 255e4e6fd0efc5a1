// The outputs of a static int8 kernel, in which q stands for scale (q - zero_point). Every path
// makes them alike: the sum bias + (x - x_zero) w + ... is taken exactly, converted to f32,
// multiplied by s = x_scale w_scale / y_scale, rounded with ties to even, added to the zero point
// and clamped. The clamp is how a ReLU is fused: -128 and 127 leave the outputs alone. A scale of
// the input or output must be positive and finite.
typedef struct {
  float scale;
  int32_t zero_point, min, max;  // from -128 to 127
} rvvk_qs8_output;
