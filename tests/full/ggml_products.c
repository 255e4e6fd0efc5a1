// Runs ggml's products with their weights in the plug-in's buffer, and holds them to the kernels'
// bound. Arguments: the folder of ggml's back ends, the number of threads, and the types' numbers.

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <string.h>

#include "expect.h"

enum { K = 512, N = 70 };

static ggml_backend_t cpu;
static ggml_backend_buffer_type_t packed;
static struct ggml_context *of_weights, *of_graph;

static float noise(void) {
  static uint32_t state = 1;
  state = state * 1664525 + 1013904223;
  return (float)(state >> 8) / (1 << 23) - 1;
}

static ggml_backend_buffer_type_t find_plugin(ggml_backend_dev_t device) {
  const ggml_backend_dev_get_extra_bufts_t extra =
      (ggml_backend_dev_get_extra_bufts_t)ggml_backend_reg_get_proc_address(
          ggml_backend_dev_backend_reg(device), "ggml_backend_dev_get_extra_bufts");
  ggml_backend_buffer_type_t first = extra(device)[0];
  return first && strstr(ggml_backend_buft_name(first), "RVVK") ? first : NULL;
}

static void set_threads(ggml_backend_reg_t backend, int threads) {
  ((ggml_backend_set_n_threads_t)ggml_backend_reg_get_proc_address(
      backend, "ggml_backend_set_n_threads"))(cpu, threads);
}

// Returns the weights as ggml dequantises them.
static float *fill_weights(struct ggml_tensor *w) {
  const size_t count = (size_t)ggml_nelements(w);
  float *values = malloc(count * sizeof *values);
  void *blocks = malloc(ggml_nbytes(w));
  for (size_t i = 0; i < count; i++) {
    values[i] = noise();
  }
  ggml_quantize_chunk(w->type, values, blocks, 0, ggml_nrows(w), K, NULL);
  ggml_get_type_traits(w->type)->to_float(blocks, values, (int64_t)count);
  ggml_backend_tensor_set(w, blocks, 0, ggml_nbytes(w));
  free(blocks);
  return values;
}

static void *at(const struct ggml_tensor *x, int64_t i0, int64_t i1, int64_t i2) {
  return (char *)x->data + i0 * x->nb[0] + i1 * x->nb[1] + i2 * x->nb[2];
}

static void expect_dot(float got, const float *x, const float *w, int64_t block) {
  double exact = 0, bound = 0;
  for (int64_t first = 0; first < K; first += block) {
    double largest = 0, magnitudes = 0;
    for (int64_t i = first; i < first + block; i++) {
      exact += (double)x[i] * w[i];
      largest = fmax(largest, fabsf(x[i]));
      magnitudes += fabsf(w[i]);
    }
    bound += largest * magnitudes / 128;
  }
  EXPECT(fabs(got - exact) <= bound);
}

static void check(struct ggml_tensor *op, const float *weights) {
  const struct ggml_tensor *w = op->src[0], *a = op->src[1], *ids = op->src[2];
  const struct ggml_tensor *whole = a->view_src ? a->view_src : a;
  ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors(of_graph, cpu);
  for (int64_t i = 0; i < ggml_nelements(whole); i++) {
    ((float *)whole->data)[i] = noise();
  }
  // Expert 0 is busy, expert 1 has a single row, and expert 2 has none.
  for (int64_t i = 0; ids && i < ggml_nelements(ids); i++) {
    ((int32_t *)ids->data)[i] = i == 1 ? 1 : i % 2 == 0 ? 0 : 3 + (noise() > 0);
  }
  memset(op->data, 0xff, ggml_nbytes(op));
  struct ggml_cgraph *graph = ggml_new_graph_custom(of_graph, 16, false);
  ggml_build_forward_expand(graph, op);
  EXPECT(ggml_backend_supports_op(cpu, op));
  EXPECT(ggml_backend_graph_compute(cpu, graph) == GGML_STATUS_SUCCESS);

  for (int64_t i2 = 0; i2 < op->ne[2]; i2++) {
    for (int64_t i1 = 0; i1 < op->ne[1]; i1++) {
      const int64_t matrix = ids ? *(int32_t *)at(ids, i1, i2, 0) : i2 * w->ne[2] / op->ne[2];
      for (int64_t j = 0; j < op->ne[0]; j++) {
        const size_t row = (w->view_offs + matrix * w->nb[2]) / w->nb[1] + j;
        expect_dot(*(float *)at(op, j, i1, i2), at(a, 0, i1 % a->ne[1], i2), weights + row * K,
                   ggml_blck_size(w->type));
      }
    }
  }
  ggml_backend_buffer_free(buffer);
  ggml_reset(of_graph);
}

static struct ggml_tensor *rows(int64_t count, int64_t matrices) {
  return ggml_new_tensor_3d(of_graph, GGML_TYPE_F32, K, count, matrices);
}

static struct ggml_tensor *with_experts(struct ggml_tensor *w, int64_t slots, int64_t tokens) {
  struct ggml_tensor *ids = ggml_new_tensor_2d(of_graph, GGML_TYPE_I32, 2, tokens);
  return ggml_mul_mat_id(of_graph, w, rows(slots, tokens), ids);
}

static void check_type(enum ggml_type type, bool is_first) {
  struct ggml_tensor *one = ggml_new_tensor_2d(of_weights, type, K, N);
  struct ggml_tensor *five = ggml_new_tensor_3d(of_weights, type, K, N, 5);
  ggml_backend_buffer_t buffer = ggml_backend_alloc_ctx_tensors_from_buft(of_weights, packed);
  float *of_one = fill_weights(one), *of_five = fill_weights(five);
  struct ggml_context *g = of_graph;
  check(ggml_mul_mat(g, one, rows(1, 1)), of_one);
  check(ggml_mul_mat(g, one, rows(37, 1)), of_one);
  check(with_experts(five, 1, 9), of_five);
  if (is_first) {
    check(ggml_mul_mat(g, one, rows(3, 50)), of_one);
    check(ggml_mul_mat(g, one, ggml_permute(g, rows(2, 5), 0, 2, 1, 3)), of_one);
    check(ggml_mul_mat(g, five, rows(4, 10)), of_five);
    check(with_experts(five, 2, 1), of_five);
    check(with_experts(five, 2, 260), of_five);
    const size_t row = five->nb[1];
    check(ggml_mul_mat(g, ggml_view_2d(g, five, K, N, row, row * 2 * N), rows(5, 1)), of_five);
    check(ggml_mul_mat(g, ggml_view_2d(g, five, K, 9, row, row * (N - 4)), rows(2, 1)), of_five);
    check(ggml_mul_mat(g, ggml_reshape_3d(g, one, K, N / 2, 2), rows(2, 2)), of_one);
    struct ggml_tensor *indices = ggml_new_tensor_1d(g, GGML_TYPE_I32, 1);
    EXPECT(!ggml_backend_supports_op(cpu, ggml_get_rows(g, one, indices)));
    ggml_reset(g);
  }
  free(of_one);
  free(of_five);
  ggml_backend_buffer_free(buffer);
  ggml_reset(of_weights);
}

int main(int argc, char **argv) {
  ggml_backend_load_all_from_path(argv[1]);
  ggml_backend_dev_t device = ggml_backend_dev_by_type(GGML_BACKEND_DEVICE_TYPE_CPU);
  packed = find_plugin(device);
  if (packed == NULL) {
    puts("without the plug-in");
    return 0;
  }
  cpu = ggml_backend_dev_init(device, NULL);
  set_threads(ggml_backend_dev_backend_reg(device), (int)strtol(argv[2], NULL, 10));
  const struct ggml_init_params only_shapes = {1 << 16, NULL, true};
  of_weights = ggml_init(only_shapes);
  of_graph = ggml_init(only_shapes);
  for (int i = 3; i < argc; i++) {
    check_type((enum ggml_type)strtol(argv[i], NULL, 10), i == 3);
  }
  puts("within the bound");
  return 0;
}
