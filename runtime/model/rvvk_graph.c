#include "rvvk_graph.h"

#include <stdatomic.h>
#include <string.h>

enum { RVVK_GRAPH_LINE = 64, RVVK_GRAPH_FORMAT = 1 };

// The first cache line of a weights' file starts with this.
typedef struct {
  char magic[16];
  uint64_t format, identity;
} rvvk_weights_header;

// The start of a prepared model. The weights that are kept follow, and then the packed ones.
typedef struct {
  uint64_t identity;
  size_t staging, scratch;
  char *weights;
  char *packed[];
} rvvk_prepared;

struct rvvk_needs {
  rvvk_prepared *prepared;  // null while the sizes are only added up
  size_t end;               // of the weights so far
  size_t staging, scratch;
};

// Sizes saturate, so that one which overflows cannot be allocated.
static size_t rvvk_graph_sum(size_t a, size_t count, size_t each) {
  const size_t most = SIZE_MAX - RVVK_GRAPH_LINE;
  if (a > most || (each && count > (most - a) / each)) {
    return SIZE_MAX;
  }
  return (a + count * each + RVVK_GRAPH_LINE - 1) / RVVK_GRAPH_LINE * RVVK_GRAPH_LINE;
}

static char *rvvk_graph_next_line(void *address) {
  return (char *)address + (0 - (uintptr_t)address) % RVVK_GRAPH_LINE;
}

static rvvk_status rvvk_graph_fail(rvvk_status status, const char *cause, const char **why) {
  if (why) {
    *why = cause;
  }
  return status;
}

void rvvk_need_packed(rvvk_needs *needs, size_t index, size_t count, size_t bytes) {
  if (needs->prepared) {
    needs->prepared->packed[index] = needs->prepared->weights + needs->end;
  }
  needs->end = rvvk_graph_sum(needs->end, count, bytes);
}

void rvvk_need_staging(rvvk_needs *needs, size_t count, size_t bytes) {
  const size_t size = rvvk_graph_sum(0, count, bytes);
  if (size > needs->staging) {
    needs->staging = size;
  }
}

void rvvk_need_scratch(rvvk_needs *needs, size_t bytes) {
  const size_t size = rvvk_graph_sum(0, 1, bytes);
  if (size > needs->scratch) {
    needs->scratch = size;
  }
}

static rvvk_needs rvvk_graph_measure(const rvvk_graph *graph, rvvk_prepared *prepared) {
  rvvk_needs needs = {prepared, rvvk_graph_sum(0, 1, graph->kept_size), 0, 0};
  graph->measure(&needs);
  return needs;
}

size_t rvvk_graph_prepared_size(const rvvk_graph *graph) {
  const size_t head = sizeof(rvvk_prepared) + graph->packing_count * sizeof(char *);
  return rvvk_graph_sum(head + RVVK_GRAPH_LINE, 1, rvvk_graph_measure(graph, NULL).end);
}

size_t rvvk_graph_memory_size(const rvvk_graph *graph, size_t threads) {
  const rvvk_needs needs = rvvk_graph_measure(graph, NULL);
  const size_t shared = rvvk_graph_sum(graph->arena_size + RVVK_GRAPH_LINE, 1, needs.staging);
  return rvvk_graph_sum(shared, threads ? threads : 1, needs.scratch);
}

// The sum of the 32-bit words, with each times an odd number that tells its place.
static uint64_t rvvk_graph_checksum(const void *file, size_t size) {
  const uint32_t *words = file;
  uint64_t sum = 0;
  for (size_t i = RVVK_GRAPH_LINE / 4; i < size / 4; i++) {
    sum += words[i] * (2 * (uint64_t)i + 1);
  }
  return sum;
}

static const char *rvvk_graph_fault(const rvvk_graph *graph, const char *file, size_t size) {
  rvvk_weights_header header = {{0}, 0, 0};
  if (size >= sizeof header) {
    memcpy(&header, file, sizeof header);
  }
  if (memcmp(header.magic, "rvvtune weights", sizeof header.magic) != 0) {
    return "this is not a file of weights from `rvvtune compile`";
  }
  if (header.format != RVVK_GRAPH_FORMAT) {
    return "these weights are from another version of rvvtune";
  }
  if (header.identity != graph->identity) {
    return "these weights are for another model";
  }
  if (size != graph->file_size) {
    return "these weights are truncated, or have been added to";
  }
  return rvvk_graph_checksum(file, size) == graph->checksum ? NULL : "these weights are damaged";
}

rvvk_status rvvk_graph_prepare(const rvvk_graph *graph, const void *file, size_t file_size,
                               void *prepared, size_t prepared_size, const char **why) {
  if (!graph || !file || !prepared || ((uintptr_t)file | (uintptr_t)prepared) % sizeof(uint64_t)) {
    return rvvk_graph_fail(RVVK_INVALID_ARGUMENT, "a pointer is null or misaligned", why);
  }
  if (prepared_size < rvvk_graph_prepared_size(graph)) {
    return rvvk_graph_fail(RVVK_INVALID_ARGUMENT, "there is too little room to prepare it", why);
  }
  const char *fault = rvvk_graph_fault(graph, file, file_size);
  if (fault) {
    return rvvk_graph_fail(RVVK_BAD_WEIGHTS, fault, why);
  }

  rvvk_prepared *model = prepared;
  model->identity = ~graph->identity;
  model->weights = rvvk_graph_next_line(model->packed + graph->packing_count);
  memcpy(model->weights, file, graph->kept_size);
  const rvvk_needs needs = rvvk_graph_measure(graph, model);
  model->staging = needs.staging;
  model->scratch = needs.scratch;
  const rvvk_context at = {.weights = file, .packed = model->packed};
  for (size_t i = 0; i < graph->packing_count; i++) {
    const rvvk_status status = graph->packing[i].run(&at);
    if (status != RVVK_OK) {
      return rvvk_graph_fail(status, graph->packing[i].name, why);
    }
  }
  model->identity = graph->identity;
  return RVVK_OK;
}

typedef struct {
  const rvvk_step *step;
  rvvk_context at;  // that of part 0
  atomic_int status;
} rvvk_graph_task;

static void rvvk_graph_run_part(void *argument, size_t part) {
  rvvk_graph_task *task = argument;
  rvvk_context at = task->at;
  at.work.part = part;
  at.work.scratch = (char *)at.work.scratch + part * at.work.scratch_size;
  const rvvk_status status = task->step->run(&at);
  if (status != RVVK_OK) {
    atomic_store(&task->status, (int)status);
  }
}

// The name of the first that is missing, or that differs from its fixed value.
static const char *rvvk_graph_bad_tensor(size_t count, const rvvk_tensor *tensors,
                                         const void *const *data) {
  for (size_t i = 0; i < count; i++) {
    const rvvk_tensor *tensor = &tensors[i];
    if (!data || (tensor->bytes && !data[i])) {
      return tensor->name;
    }
    if (tensor->fixed && data[i] && memcmp(tensor->fixed, data[i], tensor->bytes) != 0) {
      return tensor->name;
    }
  }
  return NULL;
}

rvvk_status rvvk_graph_run(const rvvk_graph *graph, const void *prepared, void *memory,
                           const rvvk_threads *threads, const void *const *inputs,
                           void *const *outputs, const char **why) {
  const size_t parts = threads && threads->count > 1 ? threads->count : 1;
  if (!graph || !prepared || !memory || (parts > 1 && !threads->run)) {
    return rvvk_graph_fail(RVVK_INVALID_ARGUMENT, "a pointer is null", why);
  }
  const rvvk_prepared *model = prepared;
  if (model->identity != graph->identity) {
    return rvvk_graph_fail(RVVK_BAD_WEIGHTS, "this model has not been prepared there", why);
  }
  const char *bad = rvvk_graph_bad_tensor(graph->input_count, graph->inputs, inputs);
  if (!bad) {
    bad = rvvk_graph_bad_tensor(graph->output_count, graph->outputs, (const void *const *)outputs);
  }
  if (bad) {
    return rvvk_graph_fail(RVVK_INVALID_ARGUMENT, bad, why);
  }

  char *arena = rvvk_graph_next_line(memory);
  char *staging = arena + rvvk_graph_sum(0, 1, graph->arena_size);
  const rvvk_work work = {staging + model->staging, model->scratch, 0, 1};
  rvvk_graph_task task = {
      .at = {inputs, outputs, model->weights, model->packed, arena, staging, work}};
  for (size_t i = 0; i < graph->step_count; i++) {
    task.step = &graph->steps[i];
    task.at.work.parts = task.step->is_shared ? parts : 1;
    if (task.step->is_shared && parts > 1) {
      threads->run(threads->pool, rvvk_graph_run_part, &task);
    } else {
      rvvk_graph_run_part(&task, 0);
    }
    const int status = atomic_load(&task.status);
    if (status) {
      return rvvk_graph_fail((rvvk_status)status, task.step->name, why);
    }
  }
  return RVVK_OK;
}
