// The present job's values and verdict.

#include "job.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "platform.h"

enum { MAX_MESSAGE = 400 };

static int job_number;
static const char *job_text;
static uint64_t part, parts;
static uint64_t cases;
static uint64_t results_hash;
static double worst;
static char worst_text[MAX_MESSAGE];

void start_job(int number, const char *text) {
  job_number = number;
  job_text = text;
  parts = 0;
  seed_random((uint64_t)job_value("seed", 1));
}

static const char *find(const char *key) {
  const size_t length = strlen(key);
  const char *at = job_text;
  while (*at != *key || strncmp(at, key, length) != 0 || at[length] != '=') {
    at = strchr(at, ',');
    if (!at) {
      return NULL;
    }
    at++;
  }
  return at + length + 1;
}

bool job_has(const char *key) { return find(key) != NULL; }

int64_t job_value(const char *key, int64_t otherwise) {
  const char *digits = find(key);
  return digits ? strtoll(digits, NULL, 10) : otherwise;
}

size_t job_size(const char *key) {
  const int64_t value = job_value(key, -1);
  if (value < 0) {
    fail("the workload gives no %s", key);
  }
  return (size_t)value;
}

size_t harness_cache_blocks[MAX_CACHE_BLOCKS];
size_t harness_thread, harness_threads;
const void *harness_weights, *harness_scratch;

any_function *job_subject(any_function *const *const table[]) {
  char key[] = "cache_block0";
  for (size_t i = 0; i < MAX_CACHE_BLOCKS && job_has(key); i++, key[sizeof key - 2]++) {
    harness_cache_blocks[i] = job_size(key);
  }
  return *table[job_size("subject")];
}

enum effort job_effort(void) { return (enum effort)job_value("effort", QUICK); }

bool job_takes(uint64_t case_number) {
  if (!parts) {
    part = (uint64_t)job_value("part", 0);
    parts = (uint64_t)job_value("parts", 1);
  }
  return case_number % parts == part;
}

size_t vector_bytes(void) {
  const unsigned vlen = platform_vlen();
  return vlen ? vlen / 8 : 16;
}

void report(const char *format, ...) {
  static const char OPENING[] = "\nrvvtune1 ";
  enum { MAX_BODY = 2 * MAX_MESSAGE, ROOM_AROUND = 64 };
  char line[MAX_BODY + ROOM_AROUND];
  char *at = (char *)memcpy(line, OPENING, sizeof OPENING) + sizeof OPENING - 1;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(at + snprintf(at, MAX_BODY, "%d ", job_number), MAX_BODY, format, arguments);
  va_end(arguments);
  // Adler-32, by which the tuner knows a line that other output has run into.
  uint32_t low = 1;
  uint32_t high = 0;
  for (; *at; at++) {
    if ((unsigned char)*at < ' ') {
      *at = ' ';
    }
    low = (low + (unsigned char)*at) % 65521;
    high = (high + low) % 65521;
  }
  *at++ = ' ', *at++ = '#';
  for (int shift = 28; shift >= 0; shift -= 4) {
    *at++ = "0123456789abcdef"[((high << 16) | low) >> shift & 15];
  }
  *at++ = '\n';
  platform_print(line, (size_t)(at - line));
}

void fail(const char *format, ...) {
  char message[MAX_MESSAGE];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  report("wrong %s", message);
  exit(0);
}

void count_cases(uint64_t count) { cases += count; }

double worst_share(void) { return worst; }

const char *noted_error_text(void) { return worst_text; }

void note_error(double share, const char *format, ...) {
  if (share > worst) {
    worst = share;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(worst_text, sizeof worst_text, format, arguments);
    va_end(arguments);
  }
}

bool note_results(const void *results, size_t bytes) {
  const unsigned char *all = results;
  uint64_t hash = results_hash;
  for (size_t at = 0; at < bytes; at += sizeof hash) {
    uint64_t word = 0;
    if (bytes - at >= sizeof word) {
      memcpy(&word, all + at, sizeof word);
    } else {
      memcpy(&word, all + at, bytes - at);
    }
    // The 1 keeps leading zeros from leaving no trace.
    hash = ((hash ^ word) + 1) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32;
  }
  results_hash = hash;
  return !job_has("only_hash");
}

void report_pass(void) {
  if (results_hash) {
    // Enough to tell which part holds the very worst.
    const int digits = job_effort() == EXHAUSTIVE ? 6 : 3;
    report("pass %" PRIu64 " %.*g =%" PRIx64 " %s", cases, digits, worst, results_hash, worst_text);
  } else {
    report("pass %" PRIu64 " %.3g %s", cases, worst, worst_text);
  }
}
