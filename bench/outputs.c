// Records a workload's outputs, and compares them with a record.

#include "outputs.h"

#include <math.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "job.h"

enum { WORD = sizeof(uint64_t), MAX_BOUNDS = 8 };

static struct bounded {
  const void *output;
  size_t element_bytes;
  error_bound *bound;
} bounds[MAX_BOUNDS];
static size_t bound_count;

static any_function *result_keeper;
static alignas(max_align_t) unsigned char result[sizeof(max_align_t)];
void *const kept_result = result;
any_function *kernel_with_result;

static char difference[256];

void allow_error(const void *output, size_t element_bytes, error_bound *bound) {
  if (bound_count == MAX_BOUNDS) {
    fail("the check calls allow_error more than %d times", MAX_BOUNDS);
  }
  bounds[bound_count++] = (struct bounded){output ? output : result, element_bytes, bound};
}

void keep_result_with(any_function *stand_in) { result_keeper = stand_in; }

any_function *keeping_result(any_function *kernel) {
  kernel_with_result = kernel;
  return result_keeper ? result_keeper : kernel;
}

// Null beyond the last.
static const unsigned char *output_at(size_t number, size_t *bytes) {
  *bytes = sizeof result;
  return number ? buffer_at(number - 1, bytes) : result;
}

bool record_outputs(any_function *kernel, const char *path) {
  static void *before[MAX_BUFFERS + 1];
  const unsigned char *output = NULL;
  size_t bytes = 0;
  for (size_t i = 0; (output = output_at(i, &bytes)); i++) {
    before[i] = malloc(bytes + 1);
    if (!before[i]) {
      return false;
    }
    memcpy(before[i], output, bytes);
  }
  call(kernel);
  call(kernel);
  FILE *file = fopen(path, "wb");
  if (!file) {
    return false;
  }
  bool is_written = true;
  for (size_t i = 0; is_written && (output = output_at(i, &bytes)); i++) {
    const bool is_returned = i == 0 && result_keeper;
    if (is_returned || (before[i] && memcmp(before[i], output, bytes) != 0)) {
      const uint64_t header[] = {i, bytes}, padding = 0;
      is_written = fwrite(header, 1, sizeof header, file) == sizeof header &&
                   fwrite(output, 1, bytes, file) == bytes &&
                   fwrite(&padding, 1, -bytes % WORD, file) == -bytes % WORD;
    }
  }
  return fclose(file) == 0 && is_written;
}

static size_t first_difference(const unsigned char *got, const unsigned char *wanted, size_t at,
                               size_t bytes) {
  while (at < bytes && got[at] == wanted[at]) {
    at++;
  }
  return at;
}

static double float_at(const unsigned char *start, size_t index, size_t element_bytes) {
  if (element_bytes == sizeof(uint16_t)) {
    return half_value(((const uint16_t *)start)[index]);
  }
  return element_bytes == sizeof(float) ? ((const float *)start)[index]
                                        : ((const double *)start)[index];
}

static bool is_within(const struct bounded *limit, const unsigned char *wanted, size_t bytes) {
  const size_t size = limit->element_bytes;
  for (size_t at = 0; (at = first_difference(limit->output, wanted, at, bytes)) < bytes;) {
    const size_t index = at / size;
    const double got = float_at(limit->output, index, size), qemus = float_at(wanted, index, size);
    const double allowed = limit->bound(index, qemus);
    if (!(fabs(got - qemus) <= allowed) && !(isnan(got) && isnan(qemus))) {
      snprintf(difference, sizeof difference,
               "element %zu is %.9g, and %.9g under qemu; the bound is %.2g", index, got, qemus,
               allowed);
      return false;
    }
    at = (index + 1) * size;
  }
  return true;
}

static bool agrees(size_t number, const unsigned char *wanted, size_t bytes, comparison *is_same) {
  size_t own_bytes = 0;
  const unsigned char *got = output_at(number, &own_bytes);
  if (!got || own_bytes != bytes) {
    snprintf(difference, sizeof difference, "an output has %zu bytes, and %zu under qemu",
             got ? own_bytes : 0, bytes);
    return false;
  }
  if (is_same(got, wanted, bytes)) {
    return true;
  }
  for (size_t i = 0; i < bound_count; i++) {
    if (bounds[i].output == got) {
      return is_within(&bounds[i], wanted, bytes);
    }
  }
  const size_t at = first_difference(got, wanted, 0, bytes);
  if (at < bytes) {
    snprintf(difference, sizeof difference,
             "byte %zu of %s is 0x%02x, and 0x%02x under qemu; its check allows no difference", at,
             number ? "an output" : "the result", got[at], wanted[at]);
  }
  return at == bytes;
}

const char *compare_outputs(const void *record, size_t bytes, comparison *is_same) {
  const uint64_t *words = record;
  for (size_t at = 0; at < bytes / WORD; at += 2 + ((words[at + 1] + WORD - 1) / WORD)) {
    if (!agrees(words[at], (const unsigned char *)&words[at + 2], words[at + 1], is_same)) {
      return difference;
    }
  }
  return "";
}
