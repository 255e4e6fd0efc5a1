// Runs one job of a check on the host, for a variant that is built with riscv_vector.h.

#include <stdio.h>
#include <stdlib.h>

#include "job.h"
#include "platform.h"

extern any_function *const host_subject;

// Stack and bounds are checked on the target. The check draws the same numbers at the same VLEN.
void hold_to_conventions(any_function *stand_in, size_t stack_bytes) {
  (void)stand_in, (void)stack_bytes;
}
void require_own_code_to_run(bool required) { (void)required; }
size_t stack_beyond_limit(void) { return 0; }
any_function *held_kernel;
bool conventions_apply(void) { return job_value("conventions", 0); }
void platform_print(const char *text, size_t length) { fwrite(text, 1, length, stdout); }
unsigned platform_vlen(void) { return (unsigned)job_size("vlen"); }
size_t platform_page_size(void) { return 4096; }
unsigned char *platform_map(size_t bytes) { return malloc(bytes + 1); }
void platform_unmap(unsigned char *start, size_t bytes) { (void)bytes, free(start); }

int main(int argc, char **argv) {
  if (argc != 2) {
    return 2;
  }
  start_job(0, argv[1]);
  check(host_subject);
  report_pass();
  return 0;
}
