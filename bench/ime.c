// This file is built without V, so that the vector registers outlast the handler.

#define _GNU_SOURCE
#include "ime.h"

#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum { NARROW_BYTES = 32, WIDE_BYTES = 128 };  // in a register of an X60, and of an A100

// Of operands of so many bytes. C is a pair of registers.
static void multiply(size_t bytes, int32_t *c, const uint8_t *a, const uint8_t *b, uint32_t signs) {
  const size_t side = bytes == NARROW_BYTES ? 4 : 8, steps = 2 * side;
  int16_t rows[WIDE_BYTES], columns[WIDE_BYTES];
  for (size_t i = 0; i < bytes; i++) {
    rows[i] = (int16_t)(signs & 2 ? (int8_t)a[i] : a[i]);
    columns[i] = (int16_t)(signs & 1 ? (int8_t)b[i] : b[i]);
  }
  for (size_t i = 0; i < side * side; i++) {
    const int16_t *x = rows + (i / side * steps), *y = columns + (i % side * steps);
    uint32_t sum = (uint32_t)c[i];
#pragma GCC unroll 8
    for (size_t k = 0; k < steps; k++) {
      sum += (uint32_t)(x[k] * y[k]);
    }
    c[i] = (int32_t)sum;
  }
}

// As Linux lays it out after the floating-point registers of a signal frame.
struct saved_vectors {
  uint32_t magic, size;
  uint64_t vstart, vl, vtype, vcsr, vlenb;
  uint8_t *registers;
};

static struct saved_vectors *saved_vectors(ucontext_t *context) {
  enum { MAGIC = 0x53465457, HEADER_BYTES = 8 };
  struct saved_vectors *saved = (void *)((char *)(&context->uc_mcontext + 1) - HEADER_BYTES);
  return saved->magic == MAGIC ? saved : NULL;
}

// Runs `instruction`, which is vs1r.v or vl1re8.v of v0 at (a0), on another register of the file.
// Under qemu, moving all 32 would take most of the time.
#define MOVE_REGISTER(instruction, file, bytes, number)                             \
  __asm__ volatile(                                                                 \
      "mv a0, %0\n.option push\n.option norvc\nlla t0, 1f\nadd t0, t0, %1\njr t0\n" \
      "1: .set register, 0\n.rept 32\n.4byte " #instruction                         \
      " | register << 7\nj 2f\n"                                                    \
      ".set register, register + 1\n.endr\n.option pop\n2:"                         \
      :                                                                             \
      : "r"((file) + ((number) * (bytes))), "r"(8 * (number))                       \
      : "a0", "t0", "memory")

// NOLINTNEXTLINE(readability-non-const-parameter): the assembly writes to it
static void read_register(uint8_t *file, size_t bytes, size_t number) {
  MOVE_REGISTER(0x02850027, file, bytes, number);
}

static void write_register(const uint8_t *file, size_t bytes, size_t number) {
  MOVE_REGISTER(0x02850007, file, bytes, number);
}

// Anything but a well-formed vmadot traps again on return, and then ends the process.
static void on_illegal_instruction(int number, siginfo_t *fault, void *frame) {
  (void)fault;
  ucontext_t *context = frame;
  unsigned long *pc = &context->uc_mcontext.__gregs[REG_PC];
  uint32_t word = 0;
  memcpy(&word, (const void *)*pc, sizeof word);  // NOLINT(performance-no-int-to-ptr)
  const size_t c = word >> 7 & 31, a = word >> 15 & 31, b = word >> 20 & 31;

  // Where the frame holds the vector state, that is what the program gets back.
  struct saved_vectors *saved = saved_vectors(context);
  struct saved_vectors live = {0};
  if (!saved) {
    __asm__ volatile("csrr %0, 0xc20; csrr %1, 0xc21; csrr %2, 0xc22"
                     : "=r"(live.vl), "=r"(live.vtype), "=r"(live.vlenb));
  }
  const struct saved_vectors *state = saved ? saved : &live;
  const bool is_vmadot = (word & 0xfe00407f) == 0xe200002b;
  const size_t bytes = state->vlenb;
  const bool is_e8_m1 = (state->vtype & ~0xc0U) == 0 && state->vl == bytes;
  const bool has_unit = bytes == NARROW_BYTES || bytes == WIDE_BYTES;
  if (!is_vmadot || !has_unit || !is_e8_m1 || c % 2 || a / 2 == c / 2 || b / 2 == c / 2) {
    signal(number, SIG_DFL);
    return;
  }
  _Alignas(int32_t) uint8_t own[32 * WIDE_BYTES];
  uint8_t *file = saved ? saved->registers : own;
  if (!saved) {
    read_register(own, bytes, a);
    read_register(own, bytes, b);
    read_register(own, bytes, c);
    read_register(own, bytes, c + 1);
  }
  multiply(bytes, (void *)(file + (c * bytes)), file + (a * bytes), file + (b * bytes),
           word >> 12 & 3);
  if (!saved) {
    write_register(own, bytes, c);
    write_register(own, bytes, c + 1);
  }
  *pc += sizeof word;
}

void ime_emulate(void) {
  const struct sigaction action = {.sa_sigaction = on_illegal_instruction,
                                   .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGILL, &action, NULL);
}

bool ime_multiplies(void) {
  size_t bytes = 0;
  __asm__ volatile("csrr %0, 0xc22" : "=r"(bytes));
  _Alignas(int32_t) uint8_t file[4 * WIDE_BYTES];
  for (size_t i = 0; i < sizeof file; i++) {
    file[i] = (uint8_t)(i * i * 37);
  }
  int32_t expected[2 * WIDE_BYTES / sizeof(int32_t)];
  memcpy(expected, file, sizeof expected);
  multiply(bytes, expected, &file[2 * bytes], &file[3 * bytes], 3);
  __asm__ volatile(".4byte 0x0c0072d7" : : : "t0");  // vsetvli t0, zero, e8, m1, ta, ma
  for (size_t i = 0; i < 4; i++) {
    write_register(file, bytes, i);
  }
  __asm__ volatile(".insn r 0x2b, 3, 0x71, x0, x2, x3" : : : "memory");
  read_register(file, bytes, 0);
  read_register(file, bytes, 1);
  return memcmp(expected, file, sizeof expected) == 0;
}
