// The plug-in's ways in. It registers no device. It adds a buffer type to ggml's CPU back end, so
// the products run in ggml's threads, and the graph is not split.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "products.h"

#define EXPORTED __attribute__((visibility("default")))
#define STEPPING_ASIDE "rvvk: ggml keeps its own kernels, because "

static const char *const TESTED_VERSIONS[] = {"0.12.0", "0.17.0", "0.27.0"};

static enum { UNDECIDED, JOINED, STEPPED_ASIDE } state;

static bool is_set(const char *variable) {
  const char *value = getenv(variable);
  return value != NULL && *value != '\0' && strcmp(value, "0") != 0;
}

static bool is_tested(const char *version) {
  for (size_t i = 0; i < sizeof TESTED_VERSIONS / sizeof *TESTED_VERSIONS; i++) {
    if (strcmp(version, TESTED_VERSIONS[i]) == 0) {
      return true;
    }
  }
  return false;
}

static bool can_join(void *cpu_library) {
  if (cpu_library == NULL) {
    fputs(STEPPING_ASIDE "its CPU back end is not loaded as a shared library\n", stderr);
    return false;
  }
#ifdef __riscv
  if (strcmp(rvvk_target(), "portable") == 0) {
    fputs(STEPPING_ASIDE "the plug-in has no vector code that this CPU can run\n", stderr);
    return false;
  }
#endif
  const char *version = rvvk_ggml_version(cpu_library);
  if (!is_tested(version) && !is_set("RVVK_GGML_ANY_VERSION")) {
    fprintf(stderr,
            STEPPING_ASIDE
            "the plug-in was not tested with ggml %s; set RVVK_GGML_ANY_VERSION=1 to try it\n",
            version);
    return false;
  }
  const char *missing = rvvk_open_ggml(cpu_library);
  if (missing != NULL) {
    fprintf(stderr, STEPPING_ASIDE "ggml %s lacks %s\n", version, missing);
  }
  return missing == NULL;
}

// ggml calls two C++ objects: one for the buffer type, and one for a tensor in it. Each is only a
// pointer to its virtual functions. In the Itanium ABI two destructors come first, which nothing
// calls.

static bool work_size(void *self, int threads, const struct ggml_tensor *op, size_t *size) {
  (void)self;
  *size = rvvk_ggml_memory_size(op, (size_t)threads);
  return true;
}

static bool compute(void *self, const rvvk_ggml_thread *thread, struct ggml_tensor *op) {
  (void)self;
  rvvk_ggml_multiply(op, thread);
  return true;
}

static bool supports(void *self, ggml_backend_dev_t device, const struct ggml_tensor *op) {
  (void)self, (void)device;
  return rvvk_ggml_can_multiply(op);
}

// ggml asks this of every operator. One that reads packed weights through a view has not been
// through `supports`, and would compute nonsense.
static const void *traits_of(void *self, const struct ggml_tensor *op) {
  (void)self;
  static const struct {
    void *destructors[2];
    bool (*work_size)(void *, int, const struct ggml_tensor *, size_t *);
    bool (*compute)(void *, const rvvk_ggml_thread *, struct ggml_tensor *);
  } functions = {{NULL}, work_size, compute}, *const traits = &functions;
  if (rvvk_ggml_can_multiply(op)) {
    return (const void *)&traits;
  }
  for (size_t i = 0; i < GGML_MAX_SRC && op->src[i] != NULL; i++) {
    if (rvvk_is_packed(op->src[i]) && !rvvk_is_packed(op)) {
      rvvk_give_up(op->src[i], rvvk_ggml.op_name(op->op));
    }
  }
  return NULL;
}

// llama.cpp gives a weight the first buffer type that takes it. SpacemiT's keeps its place, since
// it drives matrix units that these kernels do not.
static void add_buffer_type(ggml_backend_buffer_type_t ours) {
  rvvk_buffer_types *types = rvvk_ggml.extra_buffer_types();
  const size_t count = (size_t)(types->end - types->begin);
  ggml_backend_buffer_type_t *grown = rvvk_ggml.operator_new((count + 1) * sizeof(void *));
  size_t place = 0;
  while (place < count && strstr(rvvk_ggml.buffer_type_name(types->begin[place]), "SPACEMIT")) {
    place++;
  }
  for (size_t i = 0; i < count; i++) {
    grown[i + (i >= place)] = types->begin[i];
  }
  grown[place] = ours;
  rvvk_ggml.operator_delete((void *)types->begin);
  *types = (rvvk_buffer_types){grown, grown + count + 1, grown + count + 1};
}

static void join(void *cpu_library) {
  static const struct {
    void *destructors[2];
    bool (*supports)(void *, ggml_backend_dev_t, const struct ggml_tensor *);
    const void *(*traits_of)(void *, const struct ggml_tensor *);
  } functions = {{NULL}, supports, traits_of}, *object = &functions;
  state = can_join(cpu_library) ? JOINED : STEPPED_ASIDE;
  if (state == JOINED) {
    add_buffer_type(rvvk_make_buffer_type((void *)&object));
  }
}

// The way in by LD_PRELOAD. Programs without ggml, such as taskset, are left alone.
__attribute__((constructor)) static void on_load(void) {
  void *cpu_library = rvvk_loaded_library("libggml-cpu.so");
  Dl_info self;
  if (cpu_library != NULL) {
    join(cpu_library);
  } else if (getenv("LD_PRELOAD") && rvvk_loaded_library("libggml.so") && dladdr(&state, &self)) {
    setenv("GGML_BACKEND_PATH", self.dli_fname, 0);  // This ggml loads its back ends later.
  }
}

__attribute__((destructor)) static void on_unload(void) {
  if (state == JOINED && is_set("RVVK_GGML_REPORT")) {
    rvvk_ggml_report();
  }
}

// NOLINTBEGIN(misc-use-internal-linkage): ggml looks these up.

// The way in by GGML_BACKEND_PATH. ggml goes no further with a score of 0.
EXPORTED int ggml_backend_score(void) {
  if (state == UNDECIDED) {
    join(rvvk_registered_cpu_library());
  }
  return state == JOINED;
}

static const char *backend_name(void) { return "RVVK"; }
static size_t device_count(void) { return 0; }

// A back end without devices, which ggml lists by its name.
EXPORTED ggml_backend_reg_t ggml_backend_init(void) {
  static struct {
    int api_version;
    const char *(*name)(void);
    size_t (*device_count)(void);
    void *unused[3];
  } backend = {0, backend_name, device_count, {NULL}};
  if (!ggml_backend_score()) {
    return NULL;
  }
  memcpy(&backend.api_version, rvvk_ggml.cpu_backend(), sizeof backend.api_version);
  return (void *)&backend;
}

// NOLINTEND(misc-use-internal-linkage)
