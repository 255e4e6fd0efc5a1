// Loads and runs a compiled model. Each model's own header has the same functions under its name.

#ifndef RVVK_GRAPH_H
#define RVVK_GRAPH_H

#include "rvvk.h"

#ifdef __cplusplus
extern "C" {
#endif

// The caller's threads. `run` calls task(argument, part) once for each part below `count`, on any
// threads and in any order, and returns when all have. A result does not depend on `count`.
typedef struct {
  size_t count;
  void (*run)(void *pool, void (*task)(void *argument, size_t part), void *argument);
  void *pool;
} rvvk_threads;

// An input or an output. Its elements lie in row-major order.
typedef struct {
  const char *name;
  const char *type;  // as a .npy file names it, such as "<f4"
  size_t rank;
  const size_t *shape;
  size_t bytes;
  const void *fixed;  // the value for which the model was compiled, or null
} rvvk_tensor;

// What a model's own code sees.
typedef struct {
  const void *const *inputs;
  void *const *outputs;
  const char *weights;
  char *const *packed;
  char *arena;
  char *staging;  // for an operand that is packed in each run
  rvvk_work work;
} rvvk_context;

typedef struct {
  const char *name;  // of its node
  rvvk_status (*run)(const rvvk_context *at);
  int is_shared;  // among the threads
} rvvk_step;

// The sizes that only the kernels know.
typedef struct rvvk_needs rvvk_needs;
void rvvk_need_packed(rvvk_needs *needs, size_t index, size_t count, size_t bytes);
void rvvk_need_staging(rvvk_needs *needs, size_t count, size_t bytes);
void rvvk_need_scratch(rvvk_needs *needs, size_t bytes);

typedef struct {
  size_t input_count, output_count;
  const rvvk_tensor *inputs, *outputs;
  size_t step_count, packing_count;
  const rvvk_step *steps, *packing;
  void (*measure)(rvvk_needs *needs);
  size_t arena_size;
  // The weights' file. The steps read its first `kept_size` bytes, and only packing the rest.
  uint64_t identity, checksum;
  size_t file_size, kept_size;
} rvvk_graph;

// Unless `why` is null, a failure points it at the cause in words, or at the name of the node or
// input that has failed.
size_t rvvk_graph_prepared_size(const rvvk_graph *graph);
rvvk_status rvvk_graph_prepare(const rvvk_graph *graph, const void *file, size_t file_size,
                               void *prepared, size_t prepared_size, const char **why);
size_t rvvk_graph_memory_size(const rvvk_graph *graph, size_t threads);
rvvk_status rvvk_graph_run(const rvvk_graph *graph, const void *prepared, void *memory,
                           const rvvk_threads *threads, const void *const *inputs,
                           void *const *outputs, const char **why);

#ifdef __cplusplus
}
#endif

#endif  // RVVK_GRAPH_H
