// The network in f32. The ReLUs and the residual sums are post-ops of the convolutions.

#include <stdlib.h>

#include "resnet.h"

static void load_conv(Network *net, Conv *conv, FILE *file, bool winograd) {
  const rvvk_convolution *shape = &conv->shape;
  float *weights = read_array(file, weight_count(shape), sizeof(float));
  float *bias = read_array(file, shape->out_channels, sizeof(float));
  conv->is_winograd = winograd && shape->width.kernel == 3 && shape->width.stride == 1;
  if (conv->is_winograd) {
    const size_t tile = rvvk_f32_conv_winograd_tile(shape);
    conv->packed = allocate(rvvk_f32_conv_winograd_packed_size(shape, tile));
    check(rvvk_f32_conv_winograd_pack(shape, tile, weights, bias, conv->packed));
    need_scratch(net, rvvk_f32_conv_winograd_scratch_size(shape));
  } else {
    conv->packed = allocate(rvvk_f32_conv_packed_size(shape));
    check(rvvk_f32_conv_pack(shape, weights, bias, conv->packed));
    need_scratch(net, rvvk_f32_conv_scratch_size(shape));
  }
  free(weights);
  free(bias);
}

void load_f32(Network *net, FILE *weights, bool winograd) {
  load_conv(net, &net->stem, weights, winograd);
  for (Block *block = net->blocks; block < net->blocks + BLOCKS; block++) {
    load_conv(net, &block->first, weights, winograd);
    load_conv(net, &block->second, weights, winograd);
    if (block->shrinks) {
      load_conv(net, &block->shortcut, weights, winograd);
    }
  }
  float *matrix = read_array(weights, (size_t)CLASSES * FEATURES, sizeof(float));
  float *bias = read_array(weights, CLASSES, sizeof(float));
  net->classifier = allocate(rvvk_f32_gemm_packed_size(CLASSES, FEATURES));
  check(rvvk_f32_gemm_pack(CLASSES, FEATURES, matrix, 1, FEATURES, bias, net->classifier));
  need_scratch(net, rvvk_f32_gemm_scratch_size(1, CLASSES, FEATURES));
  free(matrix);
  free(bias);
}

static void convolve(const Network *net, const Conv *conv, const float *x, float *y,
                     const rvvk_postops *post) {
  check((conv->is_winograd ? rvvk_f32_conv_winograd : rvvk_f32_conv)(&conv->shape, x, conv->packed,
                                                                     y, post, &net->work));
}

static const rvvk_postops relu = {1, &(const rvvk_postop){.op = RVVK_OP_RELU}};

static void run_block(const Network *net, const Block *block, const float *x, float *y) {
  static float inner[LARGEST_TENSOR], branch[LARGEST_TENSOR];
  const rvvk_postop steps[] = {
      {.op = RVVK_OP_ADD, .operand = block->shrinks ? branch : x, .broadcast = RVVK_PER_ELEMENT},
      {.op = RVVK_OP_RELU},
  };
  const rvvk_postops add_and_relu = {2, steps};
  convolve(net, &block->first, x, inner, &relu);
  if (block->shrinks) {
    convolve(net, &block->second, inner, branch, NULL);
    convolve(net, &block->shortcut, x, y, &add_and_relu);
  } else {
    convolve(net, &block->second, inner, y, &add_and_relu);
  }
}

void run_f32(const Network *net, const float *photo, float *logits) {
  static float even[LARGEST_TENSOR], odd[LARGEST_TENSOR];
  convolve(net, &net->stem, photo, odd, &relu);
  check(rvvk_f32_pool(&net->max.shape, odd, even, NULL, NULL));
  for (size_t i = 0; i < BLOCKS; i += 2) {
    run_block(net, &net->blocks[i], even, odd);
    run_block(net, &net->blocks[i + 1], odd, even);
  }
  check(rvvk_f32_pool(&net->average.shape, even, odd, NULL, NULL));
  check(rvvk_f32_gemm(1, CLASSES, FEATURES, odd, FEATURES, net->classifier, logits, CLASSES, NULL,
                      &net->work));
}
