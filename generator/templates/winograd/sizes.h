// The bytes that rvvk_f32_conv_winograd_pack writes, on any target, or 0 for what it refuses.
size_t rvvk_f32_conv_winograd_packed_size(const rvvk_convolution *conv, size_t tile);
// The bytes of scratch that each part of rvvk_f32_conv_winograd needs, with either tile and on any
// target; or 0 for a convolution that it refuses. Without scratch it is slower.
size_t rvvk_f32_conv_winograd_scratch_size(const rvvk_convolution *conv);
