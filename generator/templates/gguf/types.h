// The longest row of GGUF block weights for which the products' bound holds.
enum { RVVK_BLOCKS_MAX_K = 1 << 20 };
