// A model of the llama architecture: its sizes and its weights.

#ifndef MODEL_H
#define MODEL_H

#include "gguf.h"
#include "matrix.h"

enum { END_TOKENS = 3 };  // of the text, of a turn and of a message

typedef struct {
  size_t vocabulary, context, layers, width, hidden_width, heads, cache_heads, head_size;
  size_t end_tokens[END_TOKENS];  // SIZE_MAX where there is none
  float norm_epsilon, rope_base;
} Config;

typedef struct {
  const float *attention_norm, *feed_forward_norm;
  Matrix query, key, value, merge_heads, gate, up, down;
} Layer;

typedef struct {
  Config config;
  Matrix embedding, output;  // which may share their weights
  const float *output_norm;
  Layer *layers;
} Model;

Config read_config(const Gguf *file);
bool is_end_token(const Config *config, size_t token);

// The model keeps nothing of the file.
Model load_model(const Gguf *file, const Config *config);

#endif  // MODEL_H
