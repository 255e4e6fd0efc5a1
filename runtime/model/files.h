// Tensors in files: raw values, or .npy.

#ifndef RVVK_FILES_H
#define RVVK_FILES_H

#include <errno.h>
#include <string.h>
#include <strings.h>

#include "failing.h"
#include "rvvk_graph.h"

enum { SHAPE_TEXT = 1024 };

// Reads a little more than is expected, if there is.
static char *read_file(const char *path, size_t expected, size_t *size) {
  FILE *file = fopen(path, "rb");
  if (!file) {
    fail("%s: %s", path, strerror(errno));
  }
  // There is room for any header of a .npy file, and to see that a file is too long.
  const size_t room = expected + (1 << 17);
  char *bytes = allocate(room);
  *size = fread(bytes, 1, room, file);
  if (ferror(file)) {
    fail("%s: %s", path, strerror(errno));
  }
  fclose(file);
  return bytes;
}

static int is_npy(const char *path) {
  const char *suffix = strrchr(path, '.');
  return suffix && strcasecmp(suffix, ".npy") == 0;
}

// As Python writes a tuple.
static void write_shape(const rvvk_tensor *tensor, char text[SHAPE_TEXT]) {
  int length = sprintf(text, "(");
  for (size_t axis = 0; axis < tensor->rank; axis++) {
    length += sprintf(text + length, "%s%zu", axis ? ", " : "", tensor->shape[axis]);
  }
  sprintf(text + length, "%s)", tensor->rank == 1 ? "," : "");
}

// What follows a key of a .npy file's header.
static const char *value_of(const char *header, const char *key) {
  const char *found = strstr(header, key);
  return found ? found + strlen(key) + strspn(found + strlen(key), "'\": (") : "";
}

// Axes of one element change nothing, so they may be left out or added.
static int has_shape(const rvvk_tensor *tensor, const char *text) {
  for (size_t axis = 0;; axis++) {
    size_t size = 1;
    while (size == 1 && *text >= '0' && *text <= '9') {
      char *end = NULL;
      size = (size_t)strtoull(text, &end, 10);
      text = end + strspn(end, ", ");
    }
    while (axis < tensor->rank && tensor->shape[axis] == 1) {
      axis++;
    }
    if (axis >= tensor->rank) {
      return size == 1 && *text == ')';
    }
    if (size != tensor->shape[axis]) {
      return 0;
    }
  }
}

// Returns where the values start.
static size_t check_npy(const rvvk_tensor *tensor, const char *path, char *bytes, size_t size) {
  const unsigned char *start = (const unsigned char *)bytes;
  if (size < 12 || memcmp(bytes, "\x93NUMPY", 6) != 0) {
    fail("%s: this is not a .npy file", path);
  }
  const size_t first = start[6] == 1 ? 10 : 12, end = first + start[8] + 256 * (size_t)start[9];
  if (end > size || end == first) {
    fail("%s: the file is truncated", path);
  }
  bytes[end - 1] = '\0';
  const char *header = bytes + first, *type = value_of(header, "descr");
  const char *sizes = value_of(header, "shape");
  char shape[SHAPE_TEXT];
  write_shape(tensor, shape);
  if (strncmp(type, tensor->type, strlen(tensor->type)) != 0 || !has_shape(tensor, sizes)) {
    fail("%s: it holds %.*s (%.*s), but %s is %s %s", path, (int)strcspn(type, "'\""), type,
         (int)strcspn(sizes, ")"), sizes, tensor->name, tensor->type, shape);
  }
  if (*value_of(header, "fortran_order") == 'T') {
    fail("%s: it is in Fortran order; save numpy.ascontiguousarray() of it", path);
  }
  return end;
}

static void *read_input(const rvvk_tensor *tensor, const char *path) {
  size_t size = 0;
  char *bytes = read_file(path, tensor->bytes, &size);
  const size_t start = is_npy(path) ? check_npy(tensor, path, bytes, size) : 0;
  if (size - start != tensor->bytes) {
    fail("%s: it has too %s bytes of values, for %s takes %zu", path,
         size - start < tensor->bytes ? "few" : "many", tensor->name, tensor->bytes);
  }
  memmove(bytes, bytes + start, tensor->bytes);
  if (tensor->fixed && memcmp(bytes, tensor->fixed, tensor->bytes) != 0) {
    fail("%s: the model was compiled for another value of %s, with --dim", path, tensor->name);
  }
  return bytes;
}

static void write_output(const rvvk_tensor *tensor, const char *path, const void *values) {
  FILE *file = fopen(path, "wb");
  if (!file) {
    fail("%s: %s", path, strerror(errno));
  }
  if (is_npy(path)) {
    char shape[SHAPE_TEXT], header[2 * SHAPE_TEXT];
    write_shape(tensor, shape);
    const int length = sprintf(header, "{'descr': '%s', 'fortran_order': False, 'shape': %s, }",
                               tensor->type, shape);
    const int padded = (length + 10) / 64 * 64 + 54;
    fprintf(file, "\x93NUMPY%c%c%c%c%-*s\n", 1, 0, padded % 256, padded / 256, padded - 1, header);
  }
  const size_t written = fwrite(values, 1, tensor->bytes, file);
  if (fclose(file) != 0 || written != tensor->bytes) {
    fail("%s: %s", path, strerror(errno));
  }
}

#endif  // RVVK_FILES_H
