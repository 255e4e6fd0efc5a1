// A model of the llama architecture: its sizes and its weights.

#ifndef MODEL_H
#define MODEL_H

#include "gguf.h"
#include "matrix.h"

typedef struct {
  size_t vocabulary, context, layers, width, hidden_width, heads, cache_heads, head_size;
  size_t end_token;  // SIZE_MAX if there is none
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

// The model keeps nothing of the file.
Model load_model(const Gguf *file, const Config *config);

#endif  // MODEL_H
