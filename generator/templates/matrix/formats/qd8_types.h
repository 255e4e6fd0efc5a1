// A row of int8 activations, in which q stands for scale (q - zero_point).
typedef struct {
  float scale;
  int32_t zero_point;  // from -128 to 127
} rvvk_quantization;

// The longest row for which every sum fits in 32 bits.
enum { RVVK_QD8_MAX_K = 65536 };
