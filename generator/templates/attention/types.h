// One call of attention. A query is a row of `heads` heads of `head_size` elements, and so is its
// output. Head h reads the cache's head h / (heads / kv_heads).
typedef struct {
  size_t heads, kv_heads, head_size;
  size_t queries;
  size_t tokens;  // how many of the cache's, from the first
  float scale;    // of each dot product; 0 stands for 1 / sqrt(head_size)
  int causal;     // if not 0, the queries are the last of the tokens, and none sees a later one
  // Null, or for each query a row of `tokens` to add to its scaled scores. -inf hides a token.
  const float *mask;
  size_t mask_stride;  // 0 gives every query the same row
} rvvk_attention;
