// Runs a compiled model on files, and prints how long that takes.
// lint: -DRVVK_MODEL=model_graph -DRVVK_MODEL_CAN_USE_IME

#define _GNU_SOURCE  // for the CPUs that a thread may run on

#include "files.h"
#include "team.h"

extern const rvvk_graph RVVK_MODEL;
static const rvvk_graph *const graph = &RVVK_MODEL;

enum { MAX_THREADS = 1024, MAX_RUNS = 1000000 };

static _Noreturn void usage(const char *program) {
  fprintf(stderr, "usage: %s [--threads N] [--target T] [--runs N] WEIGHTS INPUT... OUTPUT...\n",
          program);
  for (size_t i = 0; i < graph->input_count + graph->output_count; i++) {
    const int is_input = i < graph->input_count;
    const rvvk_tensor *tensor =
        is_input ? &graph->inputs[i] : &graph->outputs[i - graph->input_count];
    char shape[SHAPE_TEXT];
    write_shape(tensor, shape);
    fprintf(stderr, "  %s %s: %s %s\n", is_input ? "input " : "output", tensor->name, tensor->type,
            shape);
  }
  fail("A file holds raw little-endian values, unless its name ends in .npy.");
}

static size_t count_of(const char *option, const char *text, long most) {
  char *end = NULL;
  const long count = strtol(text, &end, 10);
  if (*end || count < 1 || count > most) {
    fail("%s is %s; it must be from 1 to %ld", option, text, most);
  }
  return (size_t)count;
}

static void *load_weights(const char *path) {
  size_t size = 0;
  char *file = read_file(path, graph->file_size, &size);
  const size_t room = rvvk_graph_prepared_size(graph);
  void *prepared = allocate(room);
  const char *why = "";
  const rvvk_status status = rvvk_graph_prepare(graph, file, size, prepared, room, &why);
  if (status != RVVK_OK) {
    fail("%s: %s (%s)", path, why, rvvk_status_name(status));
  }
  free(file);
  return prepared;
}

int main(int argc, char **argv) {
  size_t threads = 1, runs = 1;
  const char *target = NULL;
  int next = 1;
  for (; next + 1 < argc && strncmp(argv[next], "--", 2) == 0; next += 2) {
    if (strcmp(argv[next], "--threads") == 0) {
      threads = count_of(argv[next], argv[next + 1], MAX_THREADS);
    } else if (strcmp(argv[next], "--runs") == 0) {
      runs = count_of(argv[next], argv[next + 1], MAX_RUNS);
    } else if (strcmp(argv[next], "--target") == 0) {
      target = argv[next + 1];
    } else {
      usage(argv[0]);
    }
  }
  const size_t count = graph->input_count + graph->output_count;
  if ((size_t)(argc - next) != 1 + count) {
    usage(argv[0]);
  }
  char **paths = argv + next + 1;
  const rvvk_status selected = target ? rvvk_select(target) : RVVK_OK;
  if (selected != RVVK_OK) {
    fail("--target %s: %s", target,
         selected == RVVK_UNSUPPORTED ? "this CPU cannot run it" : "the bundle has no such target");
  }
  team.has_ime = move_to_ime();

  void *prepared = load_weights(argv[next]), **tensors = (void **)allocate(count * sizeof(void *));
  void **outputs = tensors + graph->input_count;
  for (size_t i = 0; i < graph->input_count; i++) {
    tensors[i] = read_input(&graph->inputs[i], paths[i]);
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    outputs[i] = allocate(graph->outputs[i].bytes);
  }
  void *memory = allocate(rvvk_graph_memory_size(graph, threads));

  const char *why = "";
  double time = 0;
  start_team(threads);
  const rvvk_status status = run_timed(graph, prepared, memory, tensors, runs, &time, &why);
  end_team();
  if (status != RVVK_OK) {
    fail("%s fails on these inputs (%s)", why, rvvk_status_name(status));
  }

  for (size_t i = 0; i < graph->output_count; i++) {
    write_output(&graph->outputs[i], paths[graph->input_count + i], outputs[i]);
  }
  printf("%.3f ms on %s%s, with %zu thread%s\n", time, rvvk_target(),
         team.has_ime ? " and IME" : "", threads, threads == 1 ? "" : "s");
  for (size_t i = 0; i < count; i++) {
    free(tensors[i]);
  }
  free((void *)tensors);
  free(memory);
  free(prepared);
  return 0;
}
