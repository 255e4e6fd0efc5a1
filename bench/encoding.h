// RISC-V's instruction formats, for the tracer and for the cycle model.

#ifndef ENCODING_H
#define ENCODING_H

#include <stdbool.h>
#include <stdint.h>

enum opcode {
  LOAD = 0x03,
  LOAD_FP = 0x07,
  MISC_MEM = 0x0f,
  OP_IMM = 0x13,
  AUIPC = 0x17,
  OP_IMM_32 = 0x1b,
  STORE = 0x23,
  STORE_FP = 0x27,
  CUSTOM_1 = 0x2b,
  AMO = 0x2f,
  OP = 0x33,
  LUI = 0x37,
  OP_32 = 0x3b,
  MADD = 0x43,
  MSUB = 0x47,
  NMSUB = 0x4b,
  NMADD = 0x4f,
  OP_FP = 0x53,
  OP_V = 0x57,
  BRANCH = 0x63,
  JALR = 0x67,
  JAL = 0x6f,
  SYSTEM = 0x73,
};
enum { ZERO, RA, SP, GP, TP };
enum addressing { UNIT_STRIDE, INDEXED_UNORDERED, STRIDED, INDEXED_ORDERED };

static inline uint32_t bits(uint32_t word, int high, int low) {
  return (word >> low) & ((2U << (high - low)) - 1);
}

static inline int32_t sign_extended(uint32_t value, int width) {
  const uint32_t sign = 1U << (width - 1);
  return (int32_t)(value ^ sign) - (int32_t)sign;
}

static inline uint32_t opcode_of(uint32_t word) { return bits(word, 6, 0); }
static inline uint32_t rd_of(uint32_t word) { return bits(word, 11, 7); }
static inline uint32_t funct3_of(uint32_t word) { return bits(word, 14, 12); }
static inline uint32_t rs1_of(uint32_t word) { return bits(word, 19, 15); }
static inline uint32_t rs2_of(uint32_t word) { return bits(word, 24, 20); }
static inline int32_t i_immediate(uint32_t word) { return sign_extended(bits(word, 31, 20), 12); }

static inline int32_t s_immediate(uint32_t word) {
  return sign_extended(bits(word, 31, 25) << 5 | rd_of(word), 12);
}

static inline int32_t branch_offset(uint32_t word) {
  return sign_extended(bits(word, 31, 31) << 12 | bits(word, 7, 7) << 11 | bits(word, 30, 25) << 5 |
                           bits(word, 11, 8) << 1,
                       13);
}

static inline int32_t jump_offset(uint32_t word) {
  return sign_extended(bits(word, 31, 31) << 20 | bits(word, 19, 12) << 12 |
                           bits(word, 20, 20) << 11 | bits(word, 30, 21) << 1,
                       21);
}

static inline bool accesses_memory(uint32_t word) {
  const uint32_t opcode = opcode_of(word);
  return opcode == LOAD || opcode == LOAD_FP || opcode == STORE || opcode == STORE_FP ||
         opcode == AMO;
}

static inline bool is_vector_access(uint32_t word) {
  const bool has_vector_width = funct3_of(word) == 0 || funct3_of(word) > 4;
  return (opcode_of(word) == LOAD_FP || opcode_of(word) == STORE_FP) && has_vector_width;
}

static inline enum addressing addressing_of(uint32_t word) { return bits(word, 27, 26); }
static inline bool is_indexed(uint32_t word) { return addressing_of(word) & 1; }
static inline bool is_vset(uint32_t word) {
  return opcode_of(word) == OP_V && funct3_of(word) == 7;
}

// SpacemiT's vmadot, with operands of any sign.
static inline bool is_matrix_product(uint32_t word) {
  return opcode_of(word) == CUSTOM_1 && bits(word, 31, 25) == 0x71 && funct3_of(word) < 4;
}

// Any vector instruction but those that set vl.
static inline bool is_vector_work(uint32_t word) {
  return (opcode_of(word) == OP_V && !is_vset(word)) || is_vector_access(word) ||
         is_matrix_product(word);
}

// Rounded, since the instruction that adds the low 12 bits of `distance` takes them as signed.
static inline uint32_t auipc(uint32_t rd, uint32_t distance) {
  return ((distance + 0x800) & ~0xfffU) | rd << 7 | AUIPC;
}

static inline uint32_t r_type(uint32_t opcode, uint32_t rd, uint32_t funct3, uint32_t rs1,
                              uint32_t rs2, uint32_t funct7) {
  return funct7 << 25 | rs2 << 20 | rs1 << 15 | funct3 << 12 | rd << 7 | opcode;
}

static inline uint32_t i_type(uint32_t opcode, uint32_t rd, uint32_t funct3, uint32_t rs1,
                              uint32_t immediate) {
  return immediate << 20 | r_type(opcode, rd, funct3, rs1, 0, 0);
}

static inline uint32_t s_type(uint32_t opcode, uint32_t funct3, uint32_t rs1, uint32_t rs2,
                              uint32_t immediate) {
  return r_type(opcode, bits(immediate, 4, 0), funct3, rs1, rs2, bits(immediate, 11, 5));
}

static inline uint32_t branch_type(uint32_t funct3, uint32_t rs1, uint32_t rs2, uint32_t offset) {
  return r_type(BRANCH, bits(offset, 4, 1) << 1 | bits(offset, 11, 11), funct3, rs1, rs2,
                bits(offset, 12, 12) << 6 | bits(offset, 10, 5));
}

#endif  // ENCODING_H
