// The program of `rvvtune verify --model`. All that it needs is appended to its own file, since
// that is all that a board is sent. checking/models/payload.py writes that.
// lint: -DRVVK_MODEL=model_graph -DRVVK_MODEL_CAN_USE_IME

#define _GNU_SOURCE  // for the CPUs that a thread may run on

#include <math.h>

#include "team.h"

extern const rvvk_graph RVVK_MODEL;
static const rvvk_graph *const graph = &RVVK_MODEL;

enum { LINE = 64 };

// A tensor, and what it should hold once so many steps have run. Those values follow.
typedef struct {
  uint64_t steps;
  uint64_t output;  // 0 is the arena, and the others count from 1
  uint64_t offset, count;
  uint64_t kind, size;  // of an element, as numpy has them
  double unit;          // of its error
  uint64_t unused;
} comparison;

static FILE *payload;

// Each piece fills whole lines.
static void *next_piece(size_t size) {
  const size_t room = (size + LINE - 1) / LINE * LINE;
  void *piece = aligned_alloc(LINE, room + LINE);
  if (!piece || fread(piece, 1, room, payload) != room) {
    fail("cannot read %zu bytes", size);
  }
  return piece;
}

static double half(unsigned bits) {
  const int exponent = (int)(bits >> 10 & 31);
  const double fraction = bits & 1023, sign = bits >> 15 ? -1 : 1;
  if (exponent == 31) {
    return fraction > 0 ? (double)NAN : sign * (double)INFINITY;
  }
  return sign * (exponent ? ldexp(fraction + 1024, exponent - 25) : ldexp(fraction, -24));
}

static double element(const comparison *of, const char *values, size_t place) {
  union {
    uint64_t bits;
    float single;
    double wide;
  } x = {0};
  memcpy(&x, values + place * of->size, of->size);
  if (of->kind == 'f') {
    return of->size == 2 ? half((unsigned)x.bits) : of->size == 4 ? (double)x.single : x.wide;
  }
  const uint64_t sign = (uint64_t)(of->kind == 'i') << (8 * of->size - 1);
  return x.bits & sign ? -(double)((~x.bits & (sign - 1)) + 1) : (double)x.bits;
}

// Then gives the tensor the right values, so that a later layer answers only for its own error.
static double compare_and_mend(const comparison *of, char *found) {
  char *wanted = next_piece(of->count * of->size);
  double worst = 0;
  for (size_t place = 0; place < of->count; place++) {
    const double a = element(of, found, place), b = element(of, wanted, place);
    const double error = a == b || (isnan(a) && isnan(b)) ? 0 : fabs(a - b) / of->unit;
    worst = isnan(error) ? (double)INFINITY : fmax(worst, error);
  }
  memcpy(found, wanted, of->count * of->size);
  free(wanted);
  return worst;
}

// Its arguments are where the payload starts, and the numbers of threads, runs and comparisons.
int main(int argc, char **argv) {
  if (argc != 5) {
    fail("rvvtune runs this");
  }
  payload = fopen(argv[0], "rb");
  if (!payload || fseek(payload, strtol(argv[1], NULL, 10), SEEK_SET)) {
    fail("cannot read %s", argv[0]);
  }
  const size_t threads = strtoul(argv[2], NULL, 10), runs = strtoul(argv[3], NULL, 10);
  const size_t comparisons = strtoul(argv[4], NULL, 10);
  team.has_ime = move_to_ime();

  const size_t room = rvvk_graph_prepared_size(graph);
  void *file = next_piece(graph->file_size), *prepared = allocate(room);
  const char *why = "";
  rvvk_status status = rvvk_graph_prepare(graph, file, graph->file_size, prepared, room, &why);
  free(file);
  void **tensors = (void **)allocate((graph->input_count + graph->output_count) * sizeof(void *));
  void **outputs = tensors + graph->input_count;
  for (size_t i = 0; i < graph->input_count; i++) {
    tensors[i] = next_piece(graph->inputs[i].bytes);
  }
  for (size_t i = 0; i < graph->output_count; i++) {
    outputs[i] = allocate(graph->outputs[i].bytes);
  }
  // The arena is at its start.
  char *memory = aligned_alloc(LINE, rvvk_graph_memory_size(graph, threads));
  if (!memory) {
    fail("out of memory");
  }

  start_team(threads);
  double total = 0;
  rvvk_graph some = *graph;
  some.step_count = 0;
  for (size_t number = 0, done = 0; number < comparisons && status == RVVK_OK; number++) {
    comparison *next = next_piece(sizeof *next);
    some.steps = graph->steps ? graph->steps + done : NULL;
    some.step_count = next->steps - done;
    done = next->steps;
    double time = 0;
    status = run_timed(&some, prepared, memory, tensors, runs, &time, &why);
    total += time;
    char *found = (next->output ? (char *)outputs[next->output - 1] : memory) + next->offset;
    printf("\nrvvtune error %zu %.3e;\n", number, compare_and_mend(next, found));
    free(next);
  }
  end_team();
  if (status != RVVK_OK) {
    fail("%s fails (%s)", why, rvvk_status_name(status));
  }
  printf("\nrvvtune time %.3f %s%s;\n", total, rvvk_target(), team.has_ime ? " and IME" : "");
  exit(0);
}
