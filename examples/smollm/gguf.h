// Reads a GGUF file: metadata by key, and tensors by name. It assumes a little-endian machine.

#ifndef GGUF_H
#define GGUF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const char *text;  // with no terminator
  int length;
} GgufString;

typedef struct {
  GgufString key;
  uint32_t type;
  size_t place;  // of the value, in the file
  bool is_taken;
} GgufEntry;

typedef struct {
  GgufString name;
  uint32_t type;
  uint64_t shape[4];  // from the contiguous dimension on, padded with 1
  uint64_t offset;
  bool is_taken;
} GgufTensor;

typedef struct {
  const char *path;
  char *bytes;
  size_t size, data_start, entry_count, tensor_count;
  GgufEntry *entries;
  GgufTensor *tensors;
} Gguf;

Gguf gguf_open(const char *path);
void gguf_close(Gguf *file);

bool gguf_equals(GgufString string, const char *text);
bool gguf_starts_with(GgufString string, const char *text);

// Those that read a value take its key. They fail if it is missing, or has another type.
bool gguf_has(const Gguf *file, const char *key);
uint64_t gguf_integer(const Gguf *file, const char *key);
bool gguf_bool(const Gguf *file, const char *key);
float gguf_float(const Gguf *file, const char *key);
GgufString gguf_string(const Gguf *file, const char *key);

// Takes the key, if it is there, whatever its value.
void gguf_ignore(const Gguf *file, const char *key);

// NULL if there is none.
GgufTensor *gguf_tensor(const Gguf *file, const char *name);

// The tensor's data, of which the caller's knowledge of its type gives the size.
const void *gguf_take(const Gguf *file, GgufTensor *tensor, size_t bytes);

#endif  // GGUF_H
