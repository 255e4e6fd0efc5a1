// Runs the jobs in its image. Each takes one warm call and one timed, and is answered as in
// ../main.c. Job 0 only shows that the machine runs.
//
//   rvvtune1 0 started
//   rvvtune1 JOB counted CYCLES CYCLES-SINCE-THE-START [HOW-THE-OUTPUT-DIFFERS-FROM-QEMU'S...]
//
// A failure may have spoilt memory or the vector unit, so nothing runs after one.

#include <inttypes.h>

#include "job.h"
#include "metal/image.h"
#include "metal/machine.h"
#include "outputs.h"

// The fences wait for a vector unit that runs behind its scalar core.
__attribute__((noinline)) static uint64_t cycles_of_call(any_function *kernel) {
  __asm__ volatile("fence" ::: "memory");
  const uint64_t start = machine_cycles();
  call(kernel);
  __asm__ volatile("fence" ::: "memory");
  return machine_cycles() - start;
}

static bool run_job(const void *record, size_t record_bytes, uint64_t start) {
  any_function *kernel = keeping_result(job_subject(subjects));
  prepare();
  cycles_of_call(kernel);
  const uint64_t cycles = cycles_of_call(kernel);
  const char *difference = compare_outputs(record, record_bytes, bulk_same);
  release_buffers();
  report("counted %" PRIu64 " %" PRIu64 " %s", cycles, machine_cycles() - start, difference);
  return !*difference;
}

void run_image(uint64_t start) {
  report("started");
  const struct image_job *job = (const struct image_job *)image_jobs.first;
  for (int number = 1; number <= (int)image_jobs.count; number++) {
    const char *text = (const char *)(job + 1);
    const char *record = text + job->text_bytes;
    if (number > 1) {
      reset_variables();
    }
    start_job(number, text);
    if (!run_job(record, job->record_bytes, start)) {
      return;
    }
    job = (const struct image_job *)(record + job->record_bytes);
  }
}
