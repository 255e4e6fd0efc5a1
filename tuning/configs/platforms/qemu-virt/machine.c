// qemu's virt machine: a 16550 UART, and a device that ends the run.

#include "machine.h"

// NOLINTBEGIN(performance-no-int-to-ptr,clang-analyzer-core.FixedAddressDereference)

static volatile uint8_t *const uart = (volatile uint8_t *)0x10000000;
static volatile uint32_t *const finisher = (volatile uint32_t *)0x100000;

enum { LINE_STATUS = 5, CAN_SEND = 0x20, PASSED = 0x5555 };

void machine_start(void) {}

void machine_write(const char *text, size_t length) {
  for (size_t i = 0; i < length; i++) {
    while (!(uart[LINE_STATUS] & CAN_SEND)) {
    }
    uart[0] = (uint8_t)text[i];
  }
}

uint64_t machine_cycles(void) {
  uint64_t cycles = 0;
  __asm__ volatile("csrr %0, mcycle" : "=r"(cycles));
  return cycles;
}

void machine_exit(void) { *finisher = PASSED; }

// NOLINTEND(performance-no-int-to-ptr,clang-analyzer-core.FixedAddressDereference)
