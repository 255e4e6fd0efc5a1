// A file of weights is little-endian arrays, one after another, in the order that they are read.

#include <errno.h>
#include <string.h>

#include "minilm.h"

static void read_bytes(FILE *file, void *to, size_t bytes) {
  if (fread(to, 1, bytes, file) != bytes) {
    fail("the weights", "too short for this precision");
  }
}

// The weights are stored n x k, as PyTorch has them.
static Dense read_dense(FILE *file, Precision precision, size_t n, size_t k) {
  Dense dense = {precision, n, k, NULL};
  float bias[HIDDEN_WIDTH], scale[HIDDEN_WIDTH];
  const size_t bytes = n * k * (precision == F32 ? sizeof(float) : sizeof(int8_t));
  void *weights = allocate(bytes);
  read_bytes(file, bias, n * sizeof(float));
  read_bytes(file, weights, bytes);
  if (precision == F32) {
    dense.packed = allocate(rvvk_f32_gemm_packed_size(n, k));
    check(rvvk_f32_gemm_pack(n, k, weights, 1, k, bias, dense.packed));
  } else {
    read_bytes(file, scale, n * sizeof(float));
    dense.packed = allocate(rvvk_f32_qc8w_gemm_packed_size(n, k));
    check(rvvk_f32_qc8w_gemm_pack(n, k, weights, 1, k, scale, bias, dense.packed));
  }
  free(weights);
  return dense;
}

void load_model(Model *model, const char *path, Precision precision) {
  FILE *file = fopen(path, "rb");
  if (!file) {
    fail(path, strerror(errno));
  }
  read_bytes(file, model->words, sizeof model->words);
  read_bytes(file, model->positions, sizeof model->positions);
  read_bytes(file, &model->input_norm, sizeof(Norm));
  for (Layer *layer = model->layers; layer < model->layers + LAYERS; layer++) {
    layer->query_key_value = read_dense(file, precision, 3 * WIDTH, WIDTH);
    layer->merge_heads = read_dense(file, precision, WIDTH, WIDTH);
    read_bytes(file, &layer->attention_norm, sizeof(Norm));
    layer->expand = read_dense(file, precision, HIDDEN_WIDTH, WIDTH);
    layer->contract = read_dense(file, precision, WIDTH, HIDDEN_WIDTH);
    read_bytes(file, &layer->output_norm, sizeof(Norm));
  }
  if (fgetc(file) != EOF) {
    fail("the weights", "too long for this precision");
  }
  (void)fclose(file);
}
