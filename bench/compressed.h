// The 32-bit form of each compressed instruction of RV64GC and Zcb.

#ifndef COMPRESSED_H
#define COMPRESSED_H

#include <stddef.h>

#include "encoding.h"

enum { ILLEGAL_INSTRUCTION = 0 };

// The eight registers that three bits can name.
static inline uint32_t short_register(uint32_t half, int low) {
  return 8 + bits(half, low + 2, low);
}

static inline uint32_t six_bits(uint32_t half) {
  return bits(half, 12, 12) << 5 | bits(half, 6, 2);
}

// A load or a store, by its funct3: the first bit says which, and the others what.
static inline uint32_t expanded_access(uint32_t half, uint32_t base, uint32_t value,
                                       uint32_t word_offset, uint32_t double_offset) {
  const bool is_float = bits(half, 14, 13) == 1;
  const uint32_t width = bits(half, 13, 13) ? 3 : 2;
  const uint32_t offset = width == 3 ? double_offset : word_offset;
  return bits(half, 15, 15) ? s_type(is_float ? STORE_FP : STORE, width, base, value, offset)
                            : i_type(is_float ? LOAD_FP : LOAD, value, width, base, offset);
}

static inline uint32_t expanded_narrow_access(uint32_t half, uint32_t base, uint32_t value) {
  const uint32_t is_half = bits(half, 10, 10);
  const uint32_t offset = bits(half, 5, 5) << 1 | (is_half ? 0 : bits(half, 6, 6));
  const uint32_t is_unsigned = !(is_half && bits(half, 6, 6));
  return bits(half, 11, 11) ? s_type(STORE, is_half, base, value, offset)
                            : i_type(LOAD, value, is_unsigned << 2 | is_half, base, offset);
}

static inline uint32_t expanded_quadrant_0(uint32_t half) {
  const uint32_t base = short_register(half, 7), value = short_register(half, 2);
  const uint32_t middle = bits(half, 12, 10) << 3;
  switch (bits(half, 15, 13)) {
    case 0:
      return i_type(OP_IMM, value, 0, SP,
                    bits(half, 12, 11) << 4 | bits(half, 10, 7) << 6 | bits(half, 6, 6) << 2 |
                        bits(half, 5, 5) << 3);
    case 4:
      return expanded_narrow_access(half, base, value);
    default:
      return expanded_access(half, base, value,
                             middle | bits(half, 6, 6) << 2 | bits(half, 5, 5) << 6,
                             middle | bits(half, 6, 5) << 6);
  }
}

static inline uint32_t expanded_arithmetic(uint32_t half) {
  // With x0 for each register: sub, xor, or, and, subw, addw, mul.
  static const uint32_t BINARY[] = {0x40000033, 0x4033, 0x6033,   0x7033,
                                    0x4000003b, 0x3b,   0x2000033};
  // zext.b, sext.b, zext.h, sext.h, zext.w, not
  static const uint32_t UNARY[8] = {0x0ff07013, 0x60401013, 0x0800403b,
                                    0x60501013, 0x0800003b, 0xfff04013};
  const uint32_t rd = short_register(half, 7);
  const uint32_t which = bits(half, 12, 12) << 2 | bits(half, 6, 5);
  switch (bits(half, 11, 10)) {
    case 2:
      return i_type(OP_IMM, rd, 7, rd, (uint32_t)sign_extended(six_bits(half), 6));
    case 3:
      return which == 7 ? UNARY[bits(half, 4, 2)] | r_type(0, rd, 0, rd, 0, 0)
                        : BINARY[which] | r_type(0, rd, 0, rd, short_register(half, 2), 0);
    default:
      return i_type(OP_IMM, rd, 5, rd, bits(half, 10, 10) << 10 | six_bits(half));
  }
}

static inline uint32_t expanded_quadrant_1(uint32_t half) {
  const uint32_t rd = rd_of(half), immediate = (uint32_t)sign_extended(six_bits(half), 6);
  const uint32_t sign = -bits(half, 12, 12);
  switch (bits(half, 15, 13)) {
    case 0:
      return i_type(OP_IMM, rd, 0, rd, immediate);
    case 1:
      return i_type(OP_IMM_32, rd, 0, rd, immediate);
    case 2:
      return i_type(OP_IMM, rd, 0, ZERO, immediate);
    case 3:
      return rd != SP ? immediate << 12 | rd << 7 | LUI
                      : i_type(OP_IMM, SP, 0, SP,
                               sign << 9 | bits(half, 6, 6) << 4 | bits(half, 5, 5) << 6 |
                                   bits(half, 4, 3) << 7 | bits(half, 2, 2) << 5);
    case 4:
      return expanded_arithmetic(half);
    case 5: {
      const uint32_t offset = bits(half, 11, 11) << 4 | bits(half, 10, 9) << 8 |
                              bits(half, 8, 8) << 10 | bits(half, 7, 7) << 6 |
                              bits(half, 6, 6) << 7 | bits(half, 5, 3) << 1 | bits(half, 2, 2) << 5;
      return (sign & 0x801ff000) | offset << 20 | JAL;
    }
    default:
      return branch_type(bits(half, 13, 13), short_register(half, 7), ZERO,
                         sign << 8 | bits(half, 11, 10) << 3 | bits(half, 6, 5) << 6 |
                             bits(half, 4, 3) << 1 | bits(half, 2, 2) << 5);
  }
}

static inline uint32_t expanded_quadrant_2(uint32_t half) {
  const uint32_t rd = rd_of(half), rs2 = bits(half, 6, 2), high = bits(half, 12, 12);
  switch (bits(half, 15, 13)) {
    case 0:
      return i_type(OP_IMM, rd, 1, rd, six_bits(half));
    case 1:
    case 2:
    case 3:
      return expanded_access(half, SP, rd,
                             high << 5 | bits(half, 6, 4) << 2 | bits(half, 3, 2) << 6,
                             high << 5 | bits(half, 6, 5) << 3 | bits(half, 4, 2) << 6);
    case 4:
      if (rs2) {
        return r_type(OP, rd, 0, high ? rd : ZERO, rs2, 0);
      }
      return rd ? i_type(JALR, high ? RA : ZERO, 0, rd, 0) : ILLEGAL_INSTRUCTION;
    default:
      return expanded_access(half, SP, rs2, bits(half, 12, 9) << 2 | bits(half, 8, 7) << 6,
                             bits(half, 12, 10) << 3 | bits(half, 9, 7) << 6);
  }
}

static inline uint32_t expanded(uint32_t half) {
  switch (bits(half, 1, 0)) {
    case 0:
      return half ? expanded_quadrant_0(half) : ILLEGAL_INSTRUCTION;
    case 1:
      return expanded_quadrant_1(half);
    default:
      return expanded_quadrant_2(half);
  }
}

// In bytes, of the instruction at that address of the running program.
static inline size_t length_at(uintptr_t address) {
  return (*(const uint16_t *)address & 3) == 3 ? 4 : 2;  // NOLINT(performance-no-int-to-ptr)
}

// That instruction, expanded if it is compressed.
static inline uint32_t word_at(uintptr_t address) {
  const uint16_t *halves = (const uint16_t *)address;  // NOLINT(performance-no-int-to-ptr)
  return length_at(address) == 4 ? halves[0] | (uint32_t)halves[1] << 16 : expanded(halves[0]);
}

#endif  // COMPRESSED_H
