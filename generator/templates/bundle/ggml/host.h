// The ggml that the program has loaded. The plug-in links to none, so one build serves any version,
// and preloading it brings no second copy into a process.

#ifndef RVVK_GGML_HOST_H
#define RVVK_GGML_HOST_H

#include <ggml-backend.h>

// ggml installs no header for what follows. Its tables of functions are taken as arrays of words,
// since their lengths vary by version.
typedef union {
  void (*function)(void);
  void *pointer;
} rvvk_word;
#define RVVK_FUNCTION(name) ((rvvk_word){.function = (void (*)(void))(name)})

// One of the threads that compute an operator. They all have the same `memory`.
typedef struct {
  int index, count;
  size_t memory_size;
  void *memory;
  void *pool;
} rvvk_ggml_thread;

// A std::vector of buffer types.
typedef struct {
  ggml_backend_buffer_type_t *begin, *end, *capacity;
} rvvk_buffer_types;

typedef struct {
  const char *(*op_name)(enum ggml_op op);
  ggml_backend_reg_t (*cpu_backend)(void);
  ggml_backend_dev_t (*device_of_backend)(ggml_backend_reg_t backend, size_t index);
  ggml_backend_buffer_type_t (*cpu_buffer_type)(void);
  const char *(*buffer_type_name)(ggml_backend_buffer_type_t type);
  ggml_backend_dev_t (*device_of_buffer_type)(ggml_backend_buffer_type_t type);
  ggml_backend_buffer_t (*new_buffer)(ggml_backend_buffer_type_t type, size_t size);
  ggml_backend_buffer_type_t (*type_of_buffer)(ggml_backend_buffer_t buffer);
  bool (*is_host)(ggml_backend_buffer_t buffer);
  size_t (*tensor_bytes)(const struct ggml_tensor *tensor);
  void (*barrier)(void *pool);
  rvvk_buffer_types *(*extra_buffer_types)(void);
  void *(*operator_new)(size_t size);
  void (*operator_delete)(void *memory);

  enum ggml_op mul_mat, mul_mat_id;  // their numbers shift between versions
  size_t buffer_type_functions, buffer_functions;
} rvvk_ggml_host;

extern rvvk_ggml_host rvvk_ggml;

// A handle of the loaded library whose file name starts so, or NULL.
void *rvvk_loaded_library(const char *name);

// A handle of the library that holds the registered CPU back end, or NULL.
void *rvvk_registered_cpu_library(void);

// What ggml_version() says in that library.
const char *rvvk_ggml_version(void *cpu_library);

// Fills in rvvk_ggml. Returns what is missing or unknown, or NULL.
const char *rvvk_open_ggml(void *cpu_library);

// For a use of packed weights that cannot be served, since ggml takes no error there.
_Noreturn void rvvk_give_up(const struct ggml_tensor *weights, const char *use);

#endif  // RVVK_GGML_HOST_H
