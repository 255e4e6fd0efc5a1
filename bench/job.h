// Between the harness's own files.

#ifndef JOB_H
#define JOB_H

#include "harness.h"

// `text` reads "key=1,other=2".
void start_job(int number, const char *text);
void seed_random(uint64_t seed);
// Prints one line of the protocol, for the present job.
__attribute__((format(printf, 1, 2))) void report(const char *format, ...);
void report_pass(void);
// What `check` is to call in place of `kernel`.
any_function *with_stack_limit(any_function *kernel);
// The end of the guarded buffer that `start` is in, or `start` if it is in none.
uintptr_t end_of_buffer(const void *start);

// From the generated table: what is to be checked or timed.
extern any_function *const *const subjects[];
// The one of those that the job names, with its cache blocks set.
any_function *job_subject(any_function *const *const table[]);

enum { MAX_BUFFERS = 128 };
// In the order of allocation, and null beyond the last. Scratch counts as having no bytes.
const unsigned char *buffer_at(size_t index, size_t *bytes);

// What a bundle keeps in a table by target. checking/sources.py declares it for the variants.
enum { MAX_CACHE_BLOCKS = 8 };
extern size_t harness_cache_blocks[MAX_CACHE_BLOCKS];

// For a model's layer, as timing/in_model.py calls it: the part to run, and where its buffers are.
extern size_t harness_thread, harness_threads;
extern const void *harness_weights, *harness_scratch;

#endif  // JOB_H
