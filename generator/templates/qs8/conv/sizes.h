// The bytes that rvvk_qs8_conv_pack writes, and those of scratch that each part of rvvk_qs8_conv
// needs, on any target; or 0 for a convolution that they refuse.
size_t rvvk_qs8_conv_packed_size(const rvvk_convolution *conv);
size_t rvvk_qs8_conv_scratch_size(const rvvk_convolution *conv);
