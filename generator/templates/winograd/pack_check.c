// Each position's matrix must hold the weights' polynomial at its points, in the documented layout.

#include "conv/checks/cases.h"
#include "matrix/checks/float.h"

enum { HEADER_BYTES = 64 };

// What a tap adds at one of the tile + 2 points. The last is infinity.
static double share_of(size_t tile, size_t point, size_t tap) {
  static const double POINTS[] = {0, 1, -1, 2, -2};
  if (point == tile + 1) {
    return tap == 2;
  }
  double share = pow(POINTS[point], (double)tap);
  for (size_t other = 0; other <= tile; other++) {
    share /= other == point ? 1 : POINTS[point] - POINTS[other];
  }
  return share;
}

static void transform(const rvvk_convolution *conv, size_t tile, size_t position,
                      const float *weights, float *matrix) {
  const size_t k = conv->in_channels;
  double shares[9];
  for (size_t tap = 0; tap < 9; tap++) {
    shares[tap] = share_of(tile, position / (tile + 2), tap / 3) *
                  share_of(tile, position % (tile + 2), tap % 3);
  }
  for (size_t i = 0; i < conv->out_channels * k; i++) {
    double sum = 0;
    for (size_t tap = 0; tap < 9; tap++) {
      const size_t at =
          conv->layout == RVVK_NHWC ? (i / k * 9 * k) + (tap * k) + (i % k) : (9 * i) + tap;
      sum += shares[tap] * weights[at];
    }
    matrix[i] = (float)sum;
  }
}

static void check_packing(kernel_function *pack, rvvk_convolution conv, size_t tile) {
  const float *weights = random_elements(weight_count(&conv), -1, 1);
  float *bias = random_bias(conv.out_channels);
  float *transformed = guarded_elements(weight_count(&conv) / 9);
  struct operand matrix = WEIGHTS;
  matrix.n = conv.out_channels;
  matrix.k = matrix.n_stride = conv.in_channels;
  matrix.k_stride = 1;
  matrix.data = transformed;
  const size_t size = size_when_packed(&matrix);
  const size_t whole = HEADER_BYTES + ((tile + 2) * (tile + 2) * size);
  char *packed = dirty_buffer(whole);
  float *expected = guarded_aligned(size);
  const uint32_t header[HEADER_BYTES / 4] = {3, matrix.kind, (uint32_t)tile};
  if (rvvk_f32_conv_winograd_packed_size(&conv, tile) != whole ||
      pack(&conv, tile, weights, bias, packed) != RVVK_OK ||
      memcmp(packed, header, sizeof header) != 0) {
    fail("n=%zu k=%zu: refused, or the wrong size or header", matrix.n, matrix.k);
  }
  for (size_t position = 0; position < (tile + 2) * (tile + 2); position++) {
    const void *own = packed + HEADER_BYTES + (position * size);
    transform(&conv, tile, position, weights, transformed);
    matrix.bias = position == tile + 3 ? bias : NULL;
    pack_by_hand(&matrix, ((const uint64_t *)own)[3], expected);
    bool agrees = memcmp(own, (const void *)expected, 32) == 0;
    for (size_t i = 8; i < size / sizeof(float); i++) {
      agrees &= fabsf(((const float *)own)[i] - expected[i]) <=
                (0x1p-23F * fabsf(expected[i])) + 0x1p-50F;
    }
    if (!agrees) {
      fail("n=%zu k=%zu: wrong values at position %zu", matrix.n, matrix.k, position);
    }
  }
  release_buffers();
  count_cases(1);
}

static const rvvk_conv_axis AXIS = {3, 1, 3, 1, 1, 0};

static void check_refusals(kernel_function *pack) {
  void *nowhere = unmapped();
  const rvvk_convolution good = {RVVK_NHWC, 1, 1, 2, 2, AXIS, AXIS};
  rvvk_convolution strided = good;
  strided.width.stride = 2;
  rvvk_convolution huge = good;
  huge.in_channels = huge.out_channels = 200000000;
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(NULL, 2, nowhere, NULL, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(&good, 2, NULL, NULL, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(&good, 2, nowhere, NULL, NULL));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(&good, 3, nowhere, NULL, nowhere));
  EXPECT_STATUS(RVVK_INVALID_ARGUMENT, pack(&strided, 4, nowhere, NULL, nowhere));
  EXPECT_STATUS(RVVK_TOO_LARGE, pack(&huge, 4, nowhere, NULL, nowhere));
  if (rvvk_f32_conv_winograd_packed_size(&good, 0) != 0 ||
      rvvk_f32_conv_winograd_packed_size(&strided, 2) != 0 ||
      rvvk_f32_conv_winograd_scratch_size(&strided) != 0 ||
      rvvk_f32_conv_winograd_scratch_size(NULL) != 0) {
    fail("a refused convolution has a size");
  }
  release_buffers();
}

void check(any_function *kernel) {
  kernel_function *pack = (kernel_function *)kernel;
  const size_t sizes[][2] = {{0, 2}, {2, 0}, {11, 5}, {2, vector_bytes() + 1}};
  for (size_t i = 0; i < (job_effort() == GIVEN ? 4 : 16); i++) {
    const rvvk_layout layout = i % 2 ? RVVK_NHWC : RVVK_NCHW;
    const rvvk_convolution own = {layout, 1, 1, sizes[i / 4][0], sizes[i / 4][1], AXIS, AXIS};
    check_packing(pack, job_effort() == GIVEN ? given_convolution(layout) : own, i % 4 < 2 ? 2 : 4);
  }
  if (conventions_apply()) {
    check_refusals(pack);
  }
}

static rvvk_convolution timed;
static size_t timed_tile;
static const float *timed_weights;
static void *timed_packed;

void prepare(void) {
  timed = given_convolution(timed_layout());
  timed_tile = (size_t)job_value("tile", 4);
  timed_weights = workload_elements(weight_count(&timed), -1, 1);
  timed_packed = guarded_aligned(rvvk_f32_conv_winograd_packed_size(&timed, timed_tile));
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(&timed, timed_tile, timed_weights, NULL, timed_packed);
}
