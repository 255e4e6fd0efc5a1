// Runs a small int8 network on each of the kernels, as a runtime would:
//
//   int8 TARGET SIDE CHANNELS PACKED plain|ime <image and layers >every tensor
//
// It packs into the file PACKED unless that exists. test_int8.py has the same network in numpy.

#include <string.h>

#include "ime.h"
#include "threads.h"

static const rvvk_quantization IMAGE = {0.02F, -7};
static const rvvk_qs8_output RELU = {0.05F, -100, -100, 127};
static const rvvk_qs8_output PLAIN = {0.07F, 11, -128, 127};

static rvvk_quantization levels_of(rvvk_qs8_output output) {
  return (rvvk_quantization){output.scale, output.zero_point};
}

struct layer {
  int8_t *weights;
  float *scale;
  int32_t *bias;
};

static struct layer read_layer(size_t n, size_t k) {
  struct layer layer;
  layer.weights = read_from(stdin, n * k);
  layer.scale = read_from(stdin, n * sizeof(float));
  layer.bias = read_from(stdin, n * sizeof(int32_t));
  return layer;
}

static void release(struct layer layer) {
  free(layer.weights);
  free(layer.scale);
  free(layer.bias);
}

static rvvk_convolution dense, depthwise;
static int8_t *tensors[6];
static char *packed[3];
static bool wants_ime;

static void pack_or_load(const char *path, size_t channels) {
  const size_t sizes[] = {rvvk_qs8_conv_packed_size(&dense),
                          rvvk_qs8_conv_depthwise_packed_size(&depthwise),
                          rvvk_qs8_gemm_packed_size(channels, channels)};
  FILE *stored = fopen(path, "rb");
  for (size_t i = 0; i < 3; i++) {
    packed[i] = stored ? read_from(stored, sizes[i]) : malloc(sizes[i]);
  }
  if (stored) {
    fclose(stored);
    return;
  }
  struct layer l = read_layer(channels, 9 * channels);
  EXPECT(rvvk_qs8_conv_pack(&dense, l.weights, l.scale, l.bias, IMAGE, RELU, packed[0]) == RVVK_OK);
  release(l);
  l = read_layer(channels, 9);
  EXPECT(rvvk_qs8_conv_depthwise_pack(&depthwise, l.weights, l.scale, l.bias, levels_of(RELU),
                                      PLAIN, packed[1]) == RVVK_OK);
  release(l);
  l = read_layer(channels, channels);
  EXPECT(rvvk_qs8_gemm_pack(channels, channels, l.weights, 1, channels, l.scale, l.bias,
                            levels_of(RELU), PLAIN, packed[2]) == RVVK_OK);
  release(l);
  stored = fopen(path, "wb");
  for (size_t i = 0; i < 3; i++) {
    EXPECT(stored && fwrite(packed[i], 1, sizes[i], stored) == sizes[i]);
  }
  fclose(stored);
}

static rvvk_status convolve_part(const rvvk_work *work) {
  EXPECT(rvvk_use_ime(wants_ime && work->part > 0) == RVVK_OK);
  return rvvk_qs8_conv(&dense, tensors[0], packed[0], tensors[1], work);
}

#define MARKED(call) BETWEEN_MARKS(EXPECT((call) == RVVK_OK))

int main(int argc, char **argv) {
  EXPECT(argc == 6 && rvvk_select(argv[1]) == RVVK_OK);
  const size_t side = strtoul(argv[2], NULL, 10);
  const size_t channels = strtoul(argv[3], NULL, 10);
  const size_t count = side * side * channels;
  wants_ime = strcmp(argv[5], "ime") == 0;
  if (wants_ime) {
    ime_emulate();
  }
  EXPECT(rvvk_use_ime(wants_ime) == RVVK_OK);
  const rvvk_axis same = {side, side, 3, 1, 1, 1};
  dense = depthwise = (rvvk_convolution){RVVK_NHWC, 1, 1, channels, channels, same, same};
  depthwise.groups = channels;
  const rvvk_pooling pooling = {RVVK_POOL_AVERAGE, RVVK_NHWC, 1, channels, 2, {same, same}};
  float *floats = read_from(stdin, count * sizeof(float));
  pack_or_load(argv[4], channels);
  int8_t **t = tensors;
  for (size_t i = 0; i < 6; i++) {
    t[i] = malloc(count);
  }

  MARKED(rvvk_qs8_from_f32(count, floats, t[0], IMAGE));
  MARKED(rvvk_qs8_conv(&dense, t[0], packed[0], t[1], NULL));
  MARKED(rvvk_qs8_conv_depthwise(&depthwise, t[1], packed[1], t[2], NULL));
  MARKED(rvvk_qs8_add(count, t[2], levels_of(PLAIN), t[0], IMAGE, t[3], PLAIN));
  MARKED(rvvk_qs8_pool(&pooling, t[3], levels_of(PLAIN), t[4], RELU, NULL));
  MARKED(rvvk_qs8_gemm(side * side, channels, channels, t[4], channels, packed[2], t[5], channels,
                       NULL));
  MARKED(rvvk_qs8_to_f32(count, t[5], floats, levels_of(PLAIN)));
  for (size_t i = 0; i < 6; i++) {
    fwrite(t[i], 1, count, stdout);
  }
  memset(t[1], 0, count);
  on_threads(convolve_part);
  fwrite(t[1], 1, count, stdout);
  fwrite(floats, sizeof(float), count, stdout);
  free(floats);
  return 0;
}
