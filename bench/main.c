// Runs the jobs that its arguments name, and answers each with one line, ending in " #CHECKSUM":
//
//   rvvtune1 JOB pass CASES SHARE-OF-BOUND [=HASH-OF-RESULTS] WORST-ERROR...
//   rvvtune1 JOB time CALLS NS RUNNING-NS CYCLES KHZ
//   rvvtune1 JOB traced|recorded
//   rvvtune1 JOB wrong|crash|setup CAUSE...

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "ime.h"
#include "job.h"
#include "outputs.h"
#include "platform.h"
#include "strict.h"
#include "trace.h"

enum action { CHECK, TIME, TRACE, RECORD };

// Long against a clock that ticks every 41 ns, and short against a scheduler's time slice.
static const uint64_t BATCH_NS = 250000;
static const int BATCHES = 3;

// Flags may tell the compiler that the core is quick at misaligned scalars, and then it makes some.
#ifdef __riscv_misaligned_fast
static const bool COMPILER_ALIGNS = false;
#else
static const bool COMPILER_ALIGNS = true;
#endif

static void run_check(void) {
  if (job_has("needs_ime") && job_has("in_qemu")) {
    ime_emulate();
  }
  any_function *kernel = job_subject(subjects);
  any_function *stand_in = with_stack_limit(kernel);
  if (job_has("in_qemu") && job_value("conventions", 1) && job_effort() != EXHAUSTIVE) {
    strict_start(kernel, COMPILER_ALIGNS && conventions_apply());
  }
  check(stand_in);
  release_buffers();
  if (fegetround() != FE_TONEAREST) {
    fail("changed the rounding mode");
  }
  strict_expect_own_code_ran();
  report_pass();
}

static platform_time time_batch(any_function *kernel, uint64_t calls) {
  const platform_time start = platform_now();
  for (uint64_t i = 0; i < calls; i++) {
    call(kernel);
  }
  const platform_time end = platform_now();
  return (platform_time){end.ns - start.ns, end.running_ns - start.running_ns,
                         end.cycles - start.cycles};
}

static void run_time(void) {
  any_function *kernel = job_subject(subjects);
  prepare();
  call(kernel);  // Faults the pages in. Finding the batch size warms the rest.
  uint64_t calls = 1;
  platform_time best = time_batch(kernel, calls);
  while (best.ns < BATCH_NS) {
    calls *= 2;
    best = time_batch(kernel, calls);
  }
  // An interrupt only ever adds time.
  for (int batch = 1; batch < BATCHES && best.ns < 100 * BATCH_NS; batch++) {
    const platform_time next = time_batch(kernel, calls);
    best = next.ns < best.ns ? next : best;
  }
  const int cpu = (int)job_value("cpu", -1);
  if (cpu >= 0 && !platform_is_on(cpu)) {
    report("setup was moved off CPU %d", cpu);
    return;
  }
  report("time %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64, calls, best.ns,
         best.running_ns, best.cycles, platform_khz(cpu < 0 ? 0 : cpu));
}

static any_function *traced_kernel;
static char trace_path[4096];

static void call_traced(void) { call(traced_kernel); }

static void run_trace(void) {
  traced_kernel = job_subject(subjects);
  harness_thread = (size_t)job_value("thread", 0);
  harness_threads = (size_t)job_value("threads", 1);
  prepare();
  const char *cause =
      trace_call(call_traced, trace_path, job_size("instructions"), job_value("skips_sums", 0));
  if (!cause) {
    const trace_buffers buffers = {(uintptr_t)harness_weights, end_of_buffer(harness_weights),
                                   (uintptr_t)harness_scratch, end_of_buffer(harness_scratch)};
    cause = trace_mark_buffers(trace_path, buffers);
  }
  if (cause) {
    report("setup cannot write a trace: %s", cause);
  } else {
    report("traced");
  }
}

static void run_record(void) {
  any_function *kernel = keeping_result(job_subject(subjects));
  prepare();
  report(record_outputs(kernel, trace_path) ? "recorded" : "setup cannot record the outputs");
}

int main(int argc, char **argv) {
  for (int job = 0; job < argc - 1; job++) {
    start_job(job, argv[job + 1]);
    const int64_t cpu = job_value("cpu", -1);
    const int64_t action = job_value("action", CHECK);
    if (cpu >= 0 && !platform_pin((int)cpu)) {
      report("setup cannot run on CPU %" PRId64, cpu);
    } else {
      static void (*const RUNS[])(void) = {run_check, run_time, run_trace, run_record};
      const char *folder = getenv("RVVTUNE_TRACES");
      snprintf(trace_path, sizeof trace_path, "%s/%d", folder ? folder : ".", job);
      const char *cause = platform_isolate(RUNS[action], (unsigned)job_value("timeout_ms", 0));
      if (cause) {
        report("crash %s", cause);
      }
    }
  }
  return 0;
}
