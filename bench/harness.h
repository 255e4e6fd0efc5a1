// What a family's check.c may call, and the three functions that it provides.

#ifndef HARNESS_H
#define HARNESS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The job. It is a list of whole numbers by name, and holds the workload's, if there is one.

bool job_has(const char *key);
int64_t job_value(const char *key, int64_t otherwise);
// A value that the job must have.
size_t job_size(const char *key);

enum effort {
  QUICK,       // every variant, and winners at each VLEN: a tenth of a second under qemu
  THOROUGH,    // winners, once: a second or two
  EXHAUSTIVE,  // on request
  GIVEN,       // only the job's own workload
};
enum effort job_effort(void);
// Long checks are shared among processes. This one takes the cases for which this is true.
bool job_takes(uint64_t case_number);

// Verdicts. A check that returns has passed.

__attribute__((format(printf, 1, 2))) _Noreturn void fail(const char *format, ...);
void count_cases(uint64_t count);
// Keeps the description of the error that takes the largest share of its bound.
__attribute__((format(printf, 2, 3))) void note_error(double share, const char *format, ...);
double worst_share(void);
const char *noted_error_text(void);
// For a long sweep whose inputs depend only on the job, and whose results only on the algorithm.
// Returns whether to judge these results. They need not be if another variant's have passed: all
// that are noted are then compared with those, by a hash.
bool note_results(const void *results, size_t bytes);

// Buffers. Each lies against an unmapped page, and has canaries on its other side.

void *guarded(size_t bytes);
// With malloc's alignment, for packed weights and scratch.
void *guarded_aligned(size_t bytes);
// The same, for the scratch of a workload. What a call leaves there is not one of its outputs.
void *guarded_scratch(size_t bytes);
// Whether the unmapped page comes before the next buffers. By default it comes after.
void guard_starts(bool starts);
// Checks the canaries, and frees every buffer.
void release_buffers(void);

// Seeded by the job.

extern uint64_t random_state;
// A linear congruential generator with Knuth's constants; its upper half is the good one. Inline,
// since a call costs an emulator more than it does.
static inline uint32_t random_bits(void) {
  random_state = (random_state * 6364136223846793005U) + 1442695040888963407U;
  return (uint32_t)(random_state >> 32);
}
static inline size_t random_below(size_t limit) {
  return (size_t)(((uint64_t)random_bits() * limit) >> 32);
}
double random_between(double low, double high);

// Stored elements, which are floats or IEEE halves.

double half_value(uint16_t half);
uint16_t nearest_half(double value);
// Random values that repeat after a prime count, which is cheap enough to trace.
void fill_floats(void *buffer, size_t count, size_t element_bytes, double low, double high);
// Repeats the first `filled` bytes to the end.
void repeat_to_fill(void *buffer, size_t filled, size_t bytes);

// The bytes in a vector register; 16 without V.
size_t vector_bytes(void);

// From check.c. `kernel` is cast to the kernel_function of the generated kernel.h.

typedef void any_function(void);
// Calls `fail` if the kernel is wrong.
void check(any_function *kernel);
// Sets up the job's workload, which `call` then runs once.
void prepare(void);
void call(any_function *kernel);

// On bare metal, each buffer that `call` changes must end up as it does under qemu, bit for bit,
// and so must the value that the kernel returns. Where the hardware is free to round otherwise, as
// in vfredusum, `prepare` states the bound on each float of that buffer, or with NULL on that
// value.
typedef double error_bound(size_t index, double value_under_qemu);
void allow_error(const void *output, size_t element_bytes, error_bound *bound);

// The conventions of the built-in kernels. Where a spec asks for them, kernel.h defines CONVENTIONS
// as 1, and each call that `check` makes of `kernel` fails if it takes more stack than STACK_BYTES,
// which is the spec's `stack_kib`. `call` is left alone.

// Whether to try null and overflowing arguments, and the ends of the range. It is CONVENTIONS,
// unless the job says conventions=0, as it may of a function that is only there to compare with.
bool conventions_apply(void);
// Sets the limit for the calls that follow: STACK_BYTES_WITH_SCRATCH for those that pass scratch,
// and then STACK_BYTES again. It does nothing where the conventions do not apply.
void limit_stack(size_t bytes);
enum { STACK_BYTES_WITH_SCRATCH = 8192 };

// Whether a variant fails the quick check under qemu if one of its functions has not run by the
// end. By default, only the variants of a built-in kernel do.
void require_own_code_to_run(bool required);

// For kernel.h alone. `stand_in` skips the stack beyond the limit, and then calls `held_kernel`.
void hold_to_conventions(any_function *stand_in, size_t stack_bytes);
size_t stack_beyond_limit(void);
extern any_function *held_kernel;
// This `stand_in` calls `kernel_with_result`, and stores what that returns at `kept_result`.
void keep_result_with(any_function *stand_in);
extern any_function *kernel_with_result;
extern void *const kept_result;

#endif  // HARNESS_H
