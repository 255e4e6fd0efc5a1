#define RVVK_QS8_DEPTHWISE_MAX_TAPS 512

// As rvvk_qs8_conv_pack, for rvvk_qs8_conv_depthwise. The weights are channels by taps, as in ONNX.
rvvk_status rvvk_qs8_conv_depthwise_pack(const rvvk_convolution *conv, const int8_t *weights,
                                         const float *scale, const int32_t *bias,
                                         rvvk_quantization input, rvvk_qs8_output output,
                                         void *packed);
// The bytes that it writes, or 0 for a convolution that it refuses.
size_t rvvk_qs8_conv_depthwise_packed_size(const rvvk_convolution *conv);
