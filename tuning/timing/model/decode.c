#include "decode.h"

#include "encoding.h"

static decoded scalar(enum class kind, uint32_t target, uint32_t first, uint32_t second) {
  return (decoded){.kind = kind,
                   .target = (uint8_t)target,
                   .sources = {(uint8_t)first, (uint8_t)second},
                   .repeats = 1};
}

static decoded decode_access(uint32_t word) {
  const uint32_t opcode = opcode_of(word);
  const uint32_t bank = opcode == LOAD_FP || opcode == STORE_FP ? FLOAT_REGISTERS : 0;
  const bool stores = opcode == STORE || opcode == STORE_FP;
  decoded found = stores ? scalar(S_store, ZERO, rs1_of(word), bank + rs2_of(word))
                         : scalar(S_load, bank + rd_of(word), rs1_of(word), ZERO);
  found.access = SCALAR_ACCESS;
  found.stores = stores;
  found.bytes = (uint8_t)(1 << (funct3_of(word) & 3));
  found.offset = stores ? s_immediate(word) : i_immediate(word);
  if (opcode == AMO) {
    found.kind = S_fence;
    found.offset = 0;
  }
  return found;
}

static decoded decode_float(uint32_t word) {
  enum { DIVIDE = 3, CONVERT = 8, SQUARE_ROOT = 11, COMPARE = 20, TO_INTEGER = 24, TO_BITS = 28 };
  const uint32_t operation = bits(word, 31, 27);
  const bool gives_integer =
      operation == COMPARE || operation == TO_INTEGER || operation == TO_BITS;
  const bool takes_integer = operation > TO_INTEGER && !gives_integer;
  const bool takes_two = operation < CONVERT || operation == COMPARE;
  return scalar(operation == DIVIDE || operation == SQUARE_ROOT ? S_float_divide : S_float,
                rd_of(word) + (gives_integer ? 0 : FLOAT_REGISTERS),
                rs1_of(word) + (takes_integer ? 0 : FLOAT_REGISTERS),
                takes_two ? FLOAT_REGISTERS + rs2_of(word) : ZERO);
}

static decoded decode_vset(uint32_t word) {
  const bool has_constant_length = bits(word, 31, 30) == 3;
  return scalar(S_vset, rd_of(word), has_constant_length ? ZERO : rs1_of(word),
                bits(word, 31, 30) == 2 ? rs2_of(word) : ZERO);
}

// It is published to run once a cycle, as a multiply-add of one register does, and in the same
// unit.
static decoded decode_matrix_product(uint32_t word) {
  const group sums = {(uint8_t)(rd_of(word) & ~1U), 2};
  return (decoded){
      .kind = V_multiply,
      .lmul = 1,
      .repeats = 1,
      .vector_target = sums,
      .vector_sources = {{(uint8_t)rs1_of(word), 1}, {(uint8_t)rs2_of(word), 1}, sums}};
}

decoded decode(uint32_t word, uint32_t vtype, uint32_t vector_bytes) {
  const uint32_t rd = rd_of(word), rs1 = rs1_of(word), rs2 = rs2_of(word);
  if (is_vset(word)) {
    return decode_vset(word);
  }
  if (opcode_of(word) == OP_V || is_vector_access(word)) {
    return decode_vector(word, vtype, vector_bytes);
  }
  if (is_matrix_product(word)) {
    return decode_matrix_product(word);
  }
  if (accesses_memory(word)) {
    return decode_access(word);
  }
  switch (opcode_of(word)) {
    case LUI:
    case AUIPC:
      return scalar(S_integer, rd, ZERO, ZERO);
    case OP_IMM:
    case OP_IMM_32:
      return scalar(S_integer, rd, rs1, ZERO);
    case OP:
    case OP_32:
      if (bits(word, 31, 25) == 1) {
        return scalar(funct3_of(word) < 4 ? S_multiply : S_divide, rd, rs1, rs2);
      }
      return scalar(S_integer, rd, rs1, rs2);
    case MADD:
    case MSUB:
    case NMSUB:
    case NMADD: {
      const uint32_t f = FLOAT_REGISTERS;
      decoded found = scalar(S_float, f + rd, f + rs1, f + rs2);
      found.sources[2] = (uint8_t)(f + bits(word, 31, 27));
      return found;
    }
    case OP_FP:
      return decode_float(word);
    case BRANCH:
      return scalar(S_branch, ZERO, rs1, rs2);
    case JAL:
      return scalar(S_branch, rd, ZERO, ZERO);
    case JALR:
      return scalar(S_branch, rd, rs1, ZERO);
    case MISC_MEM:
      return scalar(S_fence, ZERO, ZERO, ZERO);
    case SYSTEM:
      return scalar(funct3_of(word) & 3 ? S_csr : UNKNOWN, rd, funct3_of(word) < 4 ? rs1 : ZERO,
                    ZERO);
    default:
      return scalar(UNKNOWN, ZERO, ZERO, ZERO);
  }
}
