#include "buffer.h"

#include <string.h>

#include "types.h"

static const rvvk_block_type TYPES[] = {RVVK_GGML_TYPES};

// Its functions, its device and its object.
static rvvk_word buffer_type[10];

const rvvk_block_type *rvvk_type_of(const struct ggml_tensor *tensor) {
  for (const rvvk_block_type *type = TYPES; type < TYPES + sizeof TYPES / sizeof *TYPES; type++) {
    if (type->gguf_type == (uint32_t)tensor->type) {
      const bool fits = tensor->ne[0] > 0 && tensor->ne[0] <= RVVK_BLOCKS_MAX_K &&
                        tensor->ne[1] > 0 && tensor->ne[2] > 0 && tensor->ne[3] > 0;
      return fits ? type : NULL;
    }
  }
  return NULL;
}

bool rvvk_is_packed(const struct ggml_tensor *tensor) {
  const struct ggml_tensor *whole = rvvk_whole_tensor(tensor);
  return rvvk_type_of(whole) != NULL && whole->buffer != NULL &&
         (void *)rvvk_ggml.type_of_buffer(whole->buffer) == buffer_type;
}

static size_t matrix_count(const struct ggml_tensor *tensor) {
  return (size_t)(tensor->ne[2] * tensor->ne[3]);
}

static size_t packed_matrix_size(const struct ggml_tensor *tensor) {
  return rvvk_type_of(tensor)->packed_size((size_t)tensor->ne[1], (size_t)tensor->ne[0]);
}

void *rvvk_packed_matrix(const struct ggml_tensor *tensor, size_t index) {
  return (char *)tensor->data + index * packed_matrix_size(tensor);
}

static void write_tensor(ggml_backend_buffer_t buffer, struct ggml_tensor *tensor, const void *data,
                         size_t offset, size_t size) {
  (void)buffer;
  if (!rvvk_is_packed(tensor)) {
    memcpy((char *)tensor->data + offset, data, size);
    return;
  }
  const size_t each = tensor->nb[2], n = (size_t)tensor->ne[1], k = (size_t)tensor->ne[0];
  if (tensor->view_src != NULL || offset % each != 0 || size % each != 0) {
    rvvk_give_up(tensor, "writing part of a matrix");
  }
  for (size_t done = 0; done < size; done += each) {
    void *packed = rvvk_packed_matrix(tensor, (offset + done) / each);
    if (rvvk_type_of(tensor)->pack(n, k, (const char *)data + done, NULL, packed) != RVVK_OK) {
      rvvk_give_up(tensor, "a matrix of this size");
    }
  }
}

static void read_tensor(ggml_backend_buffer_t buffer, const struct ggml_tensor *tensor, void *data,
                        size_t offset, size_t size) {
  (void)buffer;
  if (rvvk_is_packed(tensor)) {
    rvvk_give_up(tensor, "reading its blocks back");
  }
  memcpy(data, (const char *)tensor->data + offset, size);
}

// One of ggml's own, with other ways in and out.
static ggml_backend_buffer_t new_buffer(ggml_backend_buffer_type_t type, size_t size) {
  enum { SET_TENSOR = 4, GET_TENSOR = 5, COPY_TENSOR_FROM_THE_END = 3 };
  ggml_backend_buffer_t buffer = rvvk_ggml.new_buffer(rvvk_ggml.cpu_buffer_type(), size);
  if (buffer != NULL) {
    rvvk_word *words = (void *)buffer;
    words[SET_TENSOR] = RVVK_FUNCTION(write_tensor);
    words[GET_TENSOR] = RVVK_FUNCTION(read_tensor);
    words[rvvk_ggml.buffer_functions - COPY_TENSOR_FROM_THE_END].function = NULL;
    words[rvvk_ggml.buffer_functions].pointer = type;
  }
  return buffer;
}

static const char *type_name(ggml_backend_buffer_type_t type) {
  (void)type;
  return "CPU_RVVK";
}

static size_t tensor_alignment(ggml_backend_buffer_type_t type) {
  (void)type;
  return 64;  // a cache line, on which the panels then start
}

static size_t tensor_size(ggml_backend_buffer_type_t type, const struct ggml_tensor *tensor) {
  (void)type;
  return rvvk_type_of(tensor) != NULL ? matrix_count(tensor) * packed_matrix_size(tensor)
                                      : rvvk_ggml.tensor_bytes(tensor);
}

// It does not claim to be host memory, or llama.cpp would read a file straight into it.
ggml_backend_buffer_type_t rvvk_make_buffer_type(void *object) {
  const size_t functions = rvvk_ggml.buffer_type_functions;
  // The longer table has an optional function after the allocator, and one after the size.
  const size_t shift = functions == 8;
  buffer_type[0] = RVVK_FUNCTION(type_name);
  buffer_type[1] = RVVK_FUNCTION(new_buffer);
  buffer_type[2 + shift] = RVVK_FUNCTION(tensor_alignment);
  buffer_type[4 + shift] = RVVK_FUNCTION(tensor_size);
  buffer_type[functions].pointer = rvvk_ggml.device_of_backend(rvvk_ggml.cpu_backend(), 0);
  buffer_type[functions + 1].pointer = object;
  return (void *)buffer_type;
}
