// Between the files of the harness for bare metal.

#ifndef IMAGE_H
#define IMAGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// From run/images.py, which lays out the jobs. Each is an image_job, its text, and what
// its calls wrote under qemu. Both lengths are multiples of 8.
extern const struct image_jobs {
  uint64_t count, bytes;
  unsigned char first[];
} image_jobs;

struct image_job {
  uint64_t text_bytes, record_bytes;
};

// The program: main.c's or probe.c's. `start` is the cycle counter when the machine had started.
void run_image(uint64_t start);
// Gives every static variable the value that it had when run_image began, as a new process would.
void reset_variables(void);

void *bulk_copy(void *to, const void *from, size_t bytes);
void *bulk_fill(void *to, int value, size_t bytes);
bool bulk_same(const void *left, const void *right, size_t bytes);

#define READ_CSR(name, value) __asm__ volatile("csrr %0, " #name : "=r"(value) : : "memory")

#endif  // IMAGE_H
