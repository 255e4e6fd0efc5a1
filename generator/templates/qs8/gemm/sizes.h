// The bytes that rvvk_qs8_gemm_pack writes, on any target, or 0 for sizes that it refuses.
size_t rvvk_qs8_gemm_packed_size(size_t n, size_t k);
// The bytes of scratch that each part of rvvk_qs8_gemm needs, on any target.
size_t rvvk_qs8_gemm_scratch_size(size_t m, size_t n, size_t k);
