// The cycle model.
//
//   model price|profile CORE TRACE...   prints a line of JSON for each trace, or for each `threads`
//   model list TRACE                    prints each instruction that ran

#define _POSIX_C_SOURCE 200809L

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "replay.h"

static trace map_trace(const char *path) {
  struct stat status;
  const int file = open(path, O_RDONLY);
  if (file < 0 || fstat(file, &status) != 0 || (size_t)status.st_size < sizeof(trace_header)) {
    stop("cannot read %s\n", path);
  }
  void *start = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
  if (start == MAP_FAILED) {
    stop("cannot map %s\n", path);
  }
  close(file);
  return (trace){start, (const uint64_t *)start + ((size_t)status.st_size / sizeof(uint64_t))};
}

static void print_profile(const block *blocks) {
  const char *comma = "";
  printf(", \"profile\": [");
  for (const block *each = blocks; each; each = each->next) {
    for (uint32_t i = 0; each->runs && i < each->count; i++, comma = ", ") {
      const instruction *x = &each->instructions[i];
      printf("%s[%" PRIu64 ", %" PRIu32 ", \"%s\", %" PRIu64 ", %.2f, %.2f, %s]", comma, x->address,
             x->word, CLASS_NAMES[x->op.kind], each->runs, x->cycles, x->cost.cycles,
             x->spills ? "true" : "false");
    }
  }
  printf("]");
}

static void print_outcome(const outcome *found, bool with_profile) {
  const trace_header *header = found->header;
  if (found->unpriced) {
    printf("{\"unpriced\": \"%s\", \"word\": %" PRIu32 "}\n", CLASS_NAMES[found->unpriced->op.kind],
           found->unpriced->word);
    return;
  }
  printf("{\"cycles\": %.2f, \"instructions\": %" PRIu64 ", ", found->cycles, header->instructions);
  printf("\"weight_bytes\": %" PRIu64 ", ",
         header->buffers.weights_end - header->buffers.weights_start);
  printf("\"l2_bytes\": %" PRIu64 ", \"dram_bytes\": %" PRIu64 ", \"busy\": {",
         found->moved.lines[L2] * LINE_BYTES, found->moved.lines[DRAM] * LINE_BYTES);
  for (enum unit unit = FRONT_END; unit < UNITS; unit++) {
    printf("\"%s\": %.1f, ", UNIT_NAMES[unit], found->busy[unit]);
  }
  printf("\"L2\": %.1f, \"DRAM\": %.1f}", found->moved.busy[L2], found->moved.busy[DRAM]);
  if (with_profile) {
    print_profile(found->blocks);
  }
  printf("}\n");
}

int main(int argc, char **argv) {
  if (argc == 3 && strcmp(argv[1], "list") == 0) {
    list_instructions(map_trace(argv[2]));
    return 0;
  }
  if (argc < 3) {
    stop("usage: model price|profile CORE TRACE... | model list TRACE\n");
  }
  static core figures;
  read_core(argv[2], &figures);
  const int threads = figures.threads > 1 ? (int)figures.threads : 1;
  trace *traces = allocate((size_t)threads, sizeof *traces);
  for (int first = 3; first + threads <= argc; first += threads) {
    for (int i = 0; i < threads; i++) {
      traces[i] = map_trace(argv[first + i]);
    }
    outcome found = replay(&figures, traces, (size_t)threads);
    print_outcome(&found, strcmp(argv[1], "profile") == 0);
    free_blocks(found.blocks);
    for (int i = 0; i < threads; i++) {
      munmap(traces[i].header, (size_t)((const char *)traces[i].end - (char *)traces[i].header));
    }
  }
  free(traces);
  return 0;
}
