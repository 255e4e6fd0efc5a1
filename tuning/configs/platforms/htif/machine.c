// The host-target interface. The host finds these two words by name, and polls the first.

#include "machine.h"

#include <stdbool.h>

// NOLINTNEXTLINE(misc-use-internal-linkage)
__attribute__((section(".tohost"), aligned(64), used)) volatile uint64_t tohost, fromhost;

// The top two bytes of a command choose the device, and what it is to do.
static const uint64_t PUT_CHARACTER = 0x0101ULL << 48, EXIT = 1;
enum { WRITE = 64, STANDARD_OUTPUT = 1 };

// A system call and its arguments. The host puts the result in the first.
static volatile uint64_t request[8] __attribute__((aligned(64)));
static bool has_system_calls;

// The host clears tohost when it takes the command.
static void send(uint64_t command) {
  __asm__ volatile("fence" ::: "memory");
  tohost = command;
  while (tohost) {
  }
}

static void ask_to_write(const char *text, size_t length) {
  request[0] = WRITE;
  request[1] = STANDARD_OUTPUT;
  request[2] = (uintptr_t)text;
  request[3] = length;
  send((uintptr_t)request);
}

static void await_reply(void) {
  while (!fromhost) {
  }
  fromhost = 0;
  __asm__ volatile("fence" ::: "memory");
}

// Each command waits thousands of cycles for the host, so a whole line is best. qemu takes only
// characters. Commands are served in turn, so after the second the first has been served or
// ignored.
void machine_start(void) {
  ask_to_write("", 0);
  send(PUT_CHARACTER | '\n');
  __asm__ volatile("fence" ::: "memory");
  has_system_calls = request[0] == 0;
  if (has_system_calls) {
    await_reply();
  }
}

void machine_write(const char *text, size_t length) {
  if (has_system_calls) {
    ask_to_write(text, length);
    await_reply();
    return;
  }
  for (size_t i = 0; i < length; i++) {
    send(PUT_CHARACTER | (uint8_t)text[i]);
    fromhost = 0;
  }
}

uint64_t machine_cycles(void) {
  uint64_t cycles = 0;
  __asm__ volatile("csrr %0, mcycle" : "=r"(cycles));
  return cycles;
}

void machine_exit(void) { send(EXIT); }
