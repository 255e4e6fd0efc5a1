#define _GNU_SOURCE
#include "host.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

rvvk_ggml_host rvvk_ggml;

typedef struct {
  const char *name, *path;
} library_search;

static int match_library(struct dl_phdr_info *library, size_t size, void *context) {
  (void)size;
  library_search *search = context;
  const char *slash = strrchr(library->dlpi_name, '/');
  if (strncmp(slash ? slash + 1 : library->dlpi_name, search->name, strlen(search->name)) == 0) {
    search->path = library->dlpi_name;
  }
  return search->path != NULL;
}

void *rvvk_loaded_library(const char *name) {
  library_search search = {name, NULL};
  return dl_iterate_phdr(match_library, &search) ? dlopen(search.path, RTLD_LAZY | RTLD_NOLOAD)
                                                 : NULL;
}

// Finds it as that library would: in the program first, which may have its own allocator, say.
// `function` is the address of a pointer to one.
static bool find_function(void *library, const char *symbol, void *function) {
  void *address = dlsym(RTLD_DEFAULT, symbol);
  address = address || !library ? address : dlsym(library, symbol);
  memcpy(function, (const void *)&address, sizeof address);
  return address != NULL;
}

// ggml may have loaded several builds of it, to choose among them.
void *rvvk_registered_cpu_library(void) {
  ggml_backend_reg_t (*by_name)(const char *) = NULL;
  Dl_info found;
  return find_function(rvvk_loaded_library("libggml.so"), "ggml_backend_reg_by_name", &by_name) &&
                 dladdr(by_name("CPU"), &found)
             ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
             : NULL;
}

const char *rvvk_ggml_version(void *cpu_library) {
  const char *(*version)(void) = NULL;
  return find_function(cpu_library, "ggml_version", &version) ? version() : "without a version";
}

static bool find_operator(const char *name, enum ggml_op *op) {
  enum { FEWEST_OPERATORS = 64 };  // of any version, and ggml_op_name does not check its index
  for (int i = 0; i < FEWEST_OPERATORS; i++) {
    *op = (enum ggml_op)i;
    if (strcmp(rvvk_ggml.op_name(*op), name) == 0) {
      return true;
    }
  }
  return false;
}

// Each public getter returns the field that follows a table of functions. Given words that point to
// themselves, it shows how long that table is.
static bool measure_tables(rvvk_ggml_host *ggml) {
  rvvk_word words[64];
  for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
    words[i].pointer = &words[i];
  }
  const uintptr_t device = (uintptr_t)ggml->device_of_buffer_type((void *)words);
  const uintptr_t type = (uintptr_t)ggml->type_of_buffer((void *)words);
  ggml->buffer_type_functions = (device - (uintptr_t)words) / sizeof *words;
  ggml->buffer_functions = (type - (uintptr_t)words) / sizeof *words;
  return (ggml->buffer_type_functions == 6 || ggml->buffer_type_functions == 8) &&
         (ggml->buffer_functions == 9 || ggml->buffer_functions == 11);
}

const char *rvvk_open_ggml(void *cpu_library) {
  rvvk_ggml_host *ggml = &rvvk_ggml;
  const struct {
    const char *symbol;
    void *function;
  } wanted[] = {
      {"ggml_op_name", &ggml->op_name},
      {"ggml_backend_cpu_reg", &ggml->cpu_backend},
      {"ggml_backend_reg_dev_get", &ggml->device_of_backend},
      {"ggml_backend_cpu_buffer_type", &ggml->cpu_buffer_type},
      {"ggml_backend_buft_name", &ggml->buffer_type_name},
      {"ggml_backend_buft_get_device", &ggml->device_of_buffer_type},
      {"ggml_backend_buft_alloc_buffer", &ggml->new_buffer},
      {"ggml_backend_buffer_get_type", &ggml->type_of_buffer},
      {"ggml_backend_buffer_is_host", &ggml->is_host},
      {"ggml_nbytes", &ggml->tensor_bytes},
      {"ggml_barrier", &ggml->barrier},
      {"_Z39ggml_backend_cpu_get_extra_buffer_typesv", &ggml->extra_buffer_types},
      {"_Znwm", &ggml->operator_new},
      {"_ZdlPv", &ggml->operator_delete},
  };
  for (size_t i = 0; i < sizeof wanted / sizeof *wanted; i++) {
    if (!find_function(cpu_library, wanted[i].symbol, wanted[i].function)) {
      return wanted[i].symbol;
    }
  }
  if (!find_operator("MUL_MAT", &ggml->mul_mat) ||
      !find_operator("MUL_MAT_ID", &ggml->mul_mat_id)) {
    return "MUL_MAT and MUL_MAT_ID";
  }
  return measure_tables(ggml) ? NULL : "buffers of a known layout";
}

void rvvk_give_up(const struct ggml_tensor *weights, const char *use) {
  fprintf(stderr, "rvvk: %s is packed, and cannot be used for %s; run without the plug-in\n",
          weights->name, use);
  abort();
}
