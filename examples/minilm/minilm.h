// The encoder of sentence-transformers/all-MiniLM-L6-v2, a BERT of six layers.

#ifndef MINILM_H
#define MINILM_H

#include <stdio.h>
#include <stdlib.h>

#include "rvvk.h"

enum {
  VOCABULARY = 30522,
  MAX_TOKENS = 256,
  LAYERS = 6,
  WIDTH = 384,
  HEAD_WIDTH = 32,
  HIDDEN_WIDTH = 1536,
};

typedef enum {
  F32,
  QC8W,  // int8 weights
  QD8,   // int8 weights, and activations quantised as they come
} Precision;

// A linear layer with k inputs and n outputs.
typedef struct {
  Precision precision;
  size_t n, k;
  void *packed;
} Dense;

typedef struct {
  float gamma[WIDTH], beta[WIDTH];
} Norm;

typedef struct {
  Dense query_key_value, merge_heads, expand, contract;
  Norm attention_norm, output_norm;
} Layer;

typedef struct {
  float words[VOCABULARY][WIDTH], positions[MAX_TOKENS][WIDTH];
  Norm input_norm;
  Layer layers[LAYERS];
} Model;

// Reads a file of weights that prepare.py has written, and packs them.
void load_model(Model *model, const char *path, Precision precision);

// A sentence's embedding, of length 1, from its 1 to MAX_TOKENS token ids. Not reentrant.
void encode(const Model *model, size_t tokens, const size_t *ids, float embedding[WIDTH]);

static inline _Noreturn void fail(const char *subject, const char *complaint) {
  (void)fprintf(stderr, "minilm: %s: %s\n", subject, complaint);
  exit(EXIT_FAILURE);
}

static inline void check(rvvk_status status) {
  if (status != RVVK_OK) {
    (void)fprintf(stderr, "minilm: a kernel returned %s\n", rvvk_status_name(status));
    exit(EXIT_FAILURE);
  }
}

static inline void *allocate(size_t bytes) {
  void *memory = malloc(bytes);
  if (!memory) {
    fail("malloc", "out of memory");
  }
  return memory;
}

#endif  // MINILM_H
