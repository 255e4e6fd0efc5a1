// The sizes of the layers.

#include "resnet.h"

static rvvk_axis window(size_t input, size_t kernel, size_t stride) {
  return (rvvk_axis){.input = input,
                     .output = input / stride,
                     .kernel = kernel,
                     .stride = stride,
                     .dilation = 1,
                     .padding = (ptrdiff_t)(kernel / 2)};
}

static rvvk_convolution convolution(size_t in_channels, size_t out_channels, rvvk_axis axis) {
  return (rvvk_convolution){.layout = RVVK_NHWC,
                            .batch = 1,
                            .groups = 1,
                            .in_channels = in_channels,
                            .out_channels = out_channels,
                            .height = axis,
                            .width = axis};
}

static rvvk_pooling pooling(rvvk_pool_mode mode, size_t channels, rvvk_axis axis) {
  return (rvvk_pooling){.mode = mode,
                        .layout = RVVK_NHWC,
                        .batch = 1,
                        .channels = channels,
                        .dimensions = 2,
                        .axes = {axis, axis}};
}

void set_shapes(Network *net) {
  size_t channels = 64, size = 56;
  net->stem.shape = convolution(3, channels, window(224, 7, 2));
  net->max.shape = pooling(RVVK_POOL_MAX, channels, window(112, 3, 2));
  for (size_t i = 0; i < BLOCKS; i++) {
    Block *block = &net->blocks[i];
    block->shrinks = i > 0 && i % 2 == 0;
    const size_t stride = block->shrinks ? 2 : 1, wider = channels * stride;
    block->first.shape = convolution(channels, wider, window(size, 3, stride));
    block->second.shape = convolution(wider, wider, window(size / stride, 3, 1));
    block->shortcut.shape = convolution(channels, wider, window(size, 1, stride));
    channels = wider;
    size /= stride;
  }
  const rvvk_axis whole = {.input = size, .output = 1, .kernel = size, .stride = 1, .dilation = 1};
  net->average.shape = pooling(RVVK_POOL_AVERAGE, channels, whole);
}

size_t weight_count(const rvvk_convolution *shape) {
  return shape->out_channels * shape->height.kernel * shape->width.kernel * shape->in_channels;
}

size_t input_count(const rvvk_convolution *shape) {
  return shape->height.input * shape->width.input * shape->in_channels;
}

size_t output_count(const rvvk_convolution *shape) {
  return shape->height.output * shape->width.output * shape->out_channels;
}
