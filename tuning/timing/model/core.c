#include "core.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SCALAR_NAME(name, unit) "scalar." #name,
#define VECTOR_NAME(name, unit) "vector." #name,
const char *const CLASS_NAMES[CLASSES] = {"",
                                          SCALAR_CLASSES(SCALAR_NAME) VECTOR_CLASSES(VECTOR_NAME)};

const char *const UNIT_NAMES[UNITS] = {
    [FRONT_END] = "issue",
    [INTEGER_UNIT] = "scalar arithmetic",
    [MULTIPLIER] = "scalar multiplies",
    [SCALAR_MEMORY_UNIT] = "scalar loads and stores",
    [FLOAT_UNIT] = "scalar floating point",
    [BRANCH_UNIT] = "branches",
    [VSET_UNIT] = "vsetvli",
    [VECTOR_UNIT] = "the vector unit",
    [VECTOR_ALU] = "the vector ALU",
    [VECTOR_DIVIDER] = "the vector divider",
    [VECTOR_LOADER] = "vector memory access",
    [VECTOR_STORER] = "vector stores",
};

void stop(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  exit(1);
}

void *allocate(unsigned long count, unsigned long size) {
  void *memory = calloc(count, size);
  if (!memory) {
    stop("out of memory\n");
  }
  return memory;
}

static double read_number(FILE *file) {
  char word[32];
  if (fscanf(file, "%31s", word) != 1) {
    stop("the figures of the core are cut short\n");
  }
  return strtod(word, NULL);
}

static double *find_figure(core *figures, const char *name) {
#define FIGURE_PLACE(name) {#name, &figures->name},
  const struct {
    const char *name;
    double *value;
  } places[] = {FIGURES(FIGURE_PLACE)};
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    if (strcmp(places[i].name, name) == 0) {
      return places[i].value;
    }
  }
  return NULL;
}

static enum class find_class(const char *name) {
  for (enum class kind = UNKNOWN; kind < CLASSES; kind++) {
    if (strcmp(CLASS_NAMES[kind], name) == 0) {
      return kind;
    }
  }
  stop("the model has no figure %s\n", name);
}

static void fill_prices(price table[WIDTHS][LMULS], FILE *file) {
  for (int cell = 0; cell < WIDTHS * LMULS; cell++) {
    price *entry = &table[cell / LMULS][cell % LMULS];
    entry->cycles = file ? read_number(file) : -1;
    entry->latency = file ? read_number(file) : -1;
  }
}

void read_core(const char *path, core *figures) {
  FILE *file = fopen(path, "r");
  if (!file) {
    stop("cannot read %s\n", path);
  }
  for (enum class kind = UNKNOWN; kind < CLASSES; kind++) {
    fill_prices(figures->prices[kind], NULL);
  }
  for (char name[64]; fscanf(file, "%63s", name) == 1;) {
    double *figure = find_figure(figures, name);
    if (figure) {
      *figure = read_number(file);
    } else {
      fill_prices(figures->prices[find_class(name)], file);
    }
  }
  fclose(file);
}

enum unit unit_of(const core *figures, enum class kind) {
#define CLASS_UNIT(name, unit) unit,
  static const enum unit OWN[CLASSES] = {FRONT_END,
                                         SCALAR_CLASSES(CLASS_UNIT) VECTOR_CLASSES(CLASS_UNIT)};
  const enum unit unit = OWN[kind];
  if (unit == VECTOR_ALU) {
    return figures->integers_overlap != 0 ? unit : VECTOR_UNIT;
  }
  if (unit == VECTOR_DIVIDER) {
    return figures->divides_overlap != 0 ? unit : VECTOR_UNIT;
  }
  if (unit > VECTOR_DIVIDER && figures->loads_overlap == 0) {
    return VECTOR_UNIT;
  }
  return unit == VECTOR_STORER && figures->stores_overlap_loads == 0 ? VECTOR_LOADER : unit;
}
