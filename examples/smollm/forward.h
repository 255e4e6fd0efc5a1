// The forward pass, which every thread of a team runs with the same arguments but `work`.

#ifndef FORWARD_H
#define FORWARD_H

#include "model.h"

// The state of one text. Activations are dense matrices with a row for each token of a batch.
typedef struct {
  const Model *model;
  void **caches;  // of keys and values, by layer
  float *x, *normed, *rotations, *queries, *keys, *values, *heads, *up, *hidden;
  float *logits;
  size_t scratch_size;  // that each thread needs
} Session;

Session start_session(const Model *model, size_t capacity);

// Takes `count` tokens that follow `past` earlier ones, and leaves the logits of the next.
void forward(const Session *session, const size_t *tokens, size_t past, size_t count,
             const rvvk_work *work);

#endif  // FORWARD_H
