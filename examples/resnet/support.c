// Errors, memory and files. A file is little-endian arrays, in the order that they are read.

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "resnet.h"

void fail(const char *subject, const char *cause) {
  (void)fprintf(stderr, "resnet: %s: %s\n", subject, cause);
  exit(EXIT_FAILURE);
}

void check(rvvk_status status) {
  if (status != RVVK_OK) {
    fail("a kernel", "it refused its arguments; are the weights for this precision?");
  }
}

void *allocate(size_t bytes) {
  void *memory = malloc(bytes);
  if (!memory) {
    fail("malloc", "out of memory");
  }
  return memory;
}

void need_scratch(Network *net, size_t bytes) {
  if (bytes > net->work.scratch_size) {
    free(net->work.scratch);
    net->work = (rvvk_work){.scratch = allocate(bytes), .scratch_size = bytes};
  }
}

FILE *open_file(const char *path, const char *mode) {
  FILE *file = fopen(path, mode);
  if (!file) {
    fail(path, strerror(errno));
  }
  return file;
}

void *read_array(FILE *file, size_t count, size_t size) {
  void *array = allocate(count * size);
  if (fread(array, size, count, file) != count) {
    fail("the weights or the photo", "too short; use prepare.py's files for this precision");
  }
  return array;
}

void close_at_end(FILE *file) {
  if (fgetc(file) != EOF) {
    fail("the weights or the photo", "too long; use prepare.py's files for this precision");
  }
  (void)fclose(file);
}
