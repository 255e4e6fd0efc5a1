// ResNet-18, with every tensor channels last.

#ifndef RESNET_H
#define RESNET_H

#include <stdbool.h>
#include <stdio.h>

#include "rvvk.h"

enum {
  PHOTO_VALUES = 224 * 224 * 3,
  LARGEST_TENSOR = 112 * 112 * 64,
  BLOCKS = 8,
  FEATURES = 512,
  CLASSES = 1000,
};

// The `levels` are those of a layer's output, and only int8 has them.
typedef struct {
  rvvk_convolution shape;
  void *packed;
  bool is_winograd;
  rvvk_qs8_output levels;
} Conv;

typedef struct {
  rvvk_pooling shape;
  rvvk_qs8_output levels;
} Pool;

// relu(second(relu(first(x))) + x), where a block that shrinks the image puts x through `shortcut`.
typedef struct {
  Conv first, second, shortcut;
  bool shrinks;
  rvvk_qs8_output levels;
} Block;

typedef struct {
  rvvk_qs8_output photo_levels, logit_levels;
  Conv stem;
  Pool max, average;
  Block blocks[BLOCKS];
  void *classifier;
  rvvk_work work;
} Network;

// shapes.c
void set_shapes(Network *net);
size_t weight_count(const rvvk_convolution *shape);
size_t input_count(const rvvk_convolution *shape);
size_t output_count(const rvvk_convolution *shape);

// f32.c
void load_f32(Network *net, FILE *weights, bool winograd);
void run_f32(const Network *net, const float *photo, float *logits);

// int8.c. If there is a `trace`, each convolution's input and output are written to it.
void load_int8(Network *net, FILE *weights);
void run_int8(const Network *net, const float *photo, float *logits, FILE *trace);

// support.c. These end the program rather than return an error.
_Noreturn void fail(const char *subject, const char *cause);
void check(rvvk_status status);
void *allocate(size_t bytes);
void need_scratch(Network *net, size_t bytes);
FILE *open_file(const char *path, const char *mode);
void *read_array(FILE *file, size_t count, size_t size);  // which the caller frees
void close_at_end(FILE *file);

#endif
