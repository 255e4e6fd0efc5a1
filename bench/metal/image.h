// Between the files of the harness for bare metal.

#ifndef IMAGE_H
#define IMAGE_H

#include <stdint.h>

// From run/images.py, which lays out the jobs after it. Each is an image_job, its text, and what
// its calls wrote under qemu. Both lengths are multiples of 8.
extern const struct image_jobs {
  uint64_t count, bytes;
} image_jobs;

struct image_job {
  uint64_t text_bytes, record_bytes;
};

// The program: main.c's or probe.c's. `start` is the cycle counter when the machine had started.
void run_image(uint64_t start);
// Gives every static variable the value that it had when run_image began, as a new process would.
void reset_variables(void);

#define READ_CSR(name, value) __asm__ volatile("csrr %0, " #name : "=r"(value) : : "memory")

#endif  // IMAGE_H
