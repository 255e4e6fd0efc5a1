// The network in int8. A ReLU's output has a zero point of -128, so saturating does its work.

#include <stdlib.h>

#include "resnet.h"

// A layer's weights, a scale and a bias for each of its outputs, and the levels of those.
typedef struct {
  int8_t *weights;
  float *scales;
  int32_t *bias;
  rvvk_qs8_output levels;
} Stored;

static rvvk_quantization as_input(rvvk_qs8_output levels) {
  return (rvvk_quantization){.scale = levels.scale, .zero_point = levels.zero_point};
}

static rvvk_qs8_output read_levels(FILE *file) {
  float *scale = read_array(file, 1, sizeof(float));
  int32_t *zero_point = read_array(file, 1, sizeof(int32_t));
  const rvvk_qs8_output levels = {*scale, *zero_point, INT8_MIN, INT8_MAX};
  free(scale);
  free(zero_point);
  return levels;
}

static Stored read_layer(FILE *file, size_t weights, size_t outputs) {
  Stored layer;
  layer.weights = read_array(file, weights, sizeof(int8_t));
  layer.scales = read_array(file, outputs, sizeof(float));
  layer.bias = read_array(file, outputs, sizeof(int32_t));
  layer.levels = read_levels(file);
  return layer;
}

static void free_layer(Stored layer) {
  free(layer.weights);
  free(layer.scales);
  free(layer.bias);
}

static void load_conv(Network *net, Conv *conv, FILE *file, rvvk_qs8_output input) {
  const rvvk_convolution *shape = &conv->shape;
  const Stored layer = read_layer(file, weight_count(shape), shape->out_channels);
  conv->levels = layer.levels;
  conv->packed = allocate(rvvk_qs8_conv_packed_size(shape));
  check(rvvk_qs8_conv_pack(shape, layer.weights, layer.scales, layer.bias, as_input(input),
                           layer.levels, conv->packed));
  need_scratch(net, rvvk_qs8_conv_scratch_size(shape));
  free_layer(layer);
}

void load_int8(Network *net, FILE *weights) {
  net->photo_levels = read_levels(weights);
  load_conv(net, &net->stem, weights, net->photo_levels);
  rvvk_qs8_output levels = net->max.levels = read_levels(weights);
  for (Block *block = net->blocks; block < net->blocks + BLOCKS; block++) {
    load_conv(net, &block->first, weights, levels);
    load_conv(net, &block->second, weights, block->first.levels);
    if (block->shrinks) {
      load_conv(net, &block->shortcut, weights, levels);
    }
    levels = block->levels = read_levels(weights);
  }
  net->average.levels = read_levels(weights);
  const Stored layer = read_layer(weights, (size_t)CLASSES * FEATURES, CLASSES);
  net->logit_levels = layer.levels;
  net->classifier = allocate(rvvk_qs8_gemm_packed_size(CLASSES, FEATURES));
  check(rvvk_qs8_gemm_pack(CLASSES, FEATURES, layer.weights, 1, FEATURES, layer.scales, layer.bias,
                           as_input(net->average.levels), layer.levels, net->classifier));
  need_scratch(net, rvvk_qs8_gemm_scratch_size(1, CLASSES, FEATURES));
  free_layer(layer);
}

static void convolve(const Network *net, const Conv *conv, const int8_t *x, int8_t *y,
                     FILE *trace) {
  check(rvvk_qs8_conv(&conv->shape, x, conv->packed, y, &net->work));
  if (trace && !(fwrite(x, input_count(&conv->shape), 1, trace) &&
                 fwrite(y, output_count(&conv->shape), 1, trace))) {
    fail("the trace", "it cannot be written");
  }
}

// In place.
static void run_block(const Network *net, const Block *block, int8_t *x, rvvk_qs8_output levels,
                      FILE *trace) {
  static int8_t inner[LARGEST_TENSOR], branch[LARGEST_TENSOR];
  convolve(net, &block->first, x, inner, trace);
  convolve(net, &block->second, inner, branch, trace);
  const int8_t *residual = x;
  if (block->shrinks) {
    convolve(net, &block->shortcut, x, inner, trace);
    residual = inner;
    levels = block->shortcut.levels;
  }
  check(rvvk_qs8_add(output_count(&block->second.shape), branch, as_input(block->second.levels),
                     residual, as_input(levels), x, block->levels));
}

void run_int8(const Network *net, const float *photo, float *logits, FILE *trace) {
  static int8_t x[LARGEST_TENSOR], y[LARGEST_TENSOR];
  check(rvvk_qs8_from_f32(PHOTO_VALUES, photo, x, as_input(net->photo_levels)));
  convolve(net, &net->stem, x, y, trace);
  rvvk_qs8_output levels = net->max.levels;
  check(rvvk_qs8_pool(&net->max.shape, y, as_input(net->stem.levels), x, levels, NULL));
  for (const Block *block = net->blocks; block < net->blocks + BLOCKS; block++) {
    run_block(net, block, x, levels, trace);
    levels = block->levels;
  }
  check(rvvk_qs8_pool(&net->average.shape, x, as_input(levels), y, net->average.levels, NULL));
  check(rvvk_qs8_gemm(1, CLASSES, FEATURES, y, FEATURES, net->classifier, x, CLASSES, &net->work));
  check(rvvk_qs8_to_f32(CLASSES, x, logits, as_input(net->logit_levels)));
}
