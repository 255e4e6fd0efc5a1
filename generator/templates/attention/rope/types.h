// Which two elements of a head are rotated together, as pair i.
typedef enum {
  RVVK_ROPE_ADJACENT = 0,  // 2 i and 2 i + 1: GPT-J, and Llama in a GGUF file
  RVVK_ROPE_HALVES = 1,    // i and i + rotary_size / 2: GPT-NeoX, Qwen, and Hugging Face's Llama
} rvvk_rope_pairing;

typedef struct {
  rvvk_rope_pairing pairing;
  size_t head_size;
  size_t rotary_size;  // how many of a head's first elements are rotated: even, or 0 for all
  // Only for the table. Pair i rotates by theta^(-2 i / rotary_size) radians for each position, or
  // by frequencies[i] if that is not null.
  double theta;
  const double *frequencies;
} rvvk_rope;

// Fills a table for rvvk_f32_rope, for `tokens` positions from `position`. Each has a row of
// rotary_size floats: the cosines of its pairs' angles, and then their sines.
// Bound: 2^-24, plus 2^-48 of the angle.
rvvk_status rvvk_f32_rope_table(const rvvk_rope *rope, size_t position, size_t tokens,
                                float *table);
