// RVV 1.0, with Zvbb and the bfloat16 extensions.

#include <stddef.h>

#include "decode.h"
#include "encoding.h"

enum category { OPIVV, OPFVV, OPMVV, OPIVI, OPIVX, OPFVF, OPMVX };
enum traits {
  ACCUMULATES = 1,
  WIDE_TARGET = 2,
  WIDE_SOURCE = 4,
  ONE_TARGET = 8,    // a mask, or one element
  ONE_SOURCE = 16,   // likewise, for vs2
  UNARY = 32,        // vs1 is a part of the opcode
  REDUCES = 64 | 8,  // vs1 is one register
};

// For a range of funct6. The first rule that fits holds.
struct rule {
  uint8_t first, last;
  enum class kind;
  unsigned traits;
};

static const struct rule INTEGER_RULES[] = {
    {1, 1, V_logic, 0},
    {0, 7, V_add, 0},
    {9, 11, V_logic, 0},
    {12, 14, V_slide_up, 0},
    {15, 15, V_slide_down, 0},
    {16, 16, V_move, 0},
    {18, 18, V_move, 0},
    {17, 19, V_compare, ONE_TARGET},
    {20, 21, V_shift, 0},
    {23, 23, V_move, 0},
    {24, 31, V_compare, ONE_TARGET},
    {32, 35, V_add, 0},
    {39, 39, V_multiply, 0},
    {37, 43, V_shift, 0},
    {44, 47, V_narrow, WIDE_SOURCE},
    {48, 49, V_reduce, REDUCES},
    {53, 53, V_narrow, WIDE_TARGET},
    {0, 63, UNKNOWN, 0},
};

static const struct rule MULTIPLY_RULES[] = {
    {0, 7, V_reduce, REDUCES},
    {8, 11, V_add, 0},
    {14, 14, V_slide_up, 0},
    {15, 15, V_slide_down, 0},
    {16, 16, V_to_scalar, UNARY | ONE_SOURCE},
    {18, 18, V_shift, UNARY},
    {20, 20, V_slide_up, UNARY | ONE_SOURCE},
    {23, 23, V_compress, 0},
    {24, 31, V_mask, REDUCES | ONE_SOURCE},
    {32, 35, V_divide, 0},
    {36, 39, V_multiply, 0},
    {41, 47, V_multiply, ACCUMULATES},
    {48, 51, V_widen, WIDE_TARGET},
    {52, 55, V_widen, WIDE_TARGET | WIDE_SOURCE},
    {56, 59, V_widen_multiply, WIDE_TARGET},
    {60, 63, V_widen_multiply, WIDE_TARGET | ACCUMULATES},
    {0, 63, UNKNOWN, 0},
};

static const struct rule FLOAT_RULES[] = {
    {1, 1, V_float_reduce, REDUCES},
    {3, 3, V_ordered_reduce, REDUCES},
    {5, 5, V_float_reduce, REDUCES},
    {7, 7, V_float_reduce, REDUCES},
    {0, 6, V_float, 0},
    {8, 10, V_float_move, 0},
    {14, 14, V_slide_up, 0},
    {15, 15, V_slide_down, 0},
    {16, 16, V_to_scalar, UNARY | ONE_SOURCE},
    {18, 18, V_convert, UNARY},
    {19, 19, V_estimate, UNARY},
    {23, 23, V_float_move, 0},
    {24, 31, V_compare, ONE_TARGET},
    {32, 33, V_float_divide, 0},
    {36, 39, V_float, 0},
    {40, 47, V_float, ACCUMULATES},
    {49, 49, V_ordered_reduce, REDUCES},
    {51, 51, V_ordered_reduce, REDUCES},
    {48, 50, V_float_widen, WIDE_TARGET},
    {52, 54, V_float_mixed, WIDE_TARGET | WIDE_SOURCE},
    {56, 56, V_float_widen, WIDE_TARGET},
    {59, 63, V_float_widen, WIDE_TARGET | ACCUMULATES},
    {0, 63, UNKNOWN, 0},
};

static group registers(uint32_t first, int log_count) {
  const uint32_t count = log_count > 3 ? 8 : log_count > 0 ? 1U << log_count : 1;
  return (group){(uint8_t)first, (uint8_t)(first + count > 32 ? 32 - first : count)};
}

static uint8_t price_column(int log_count) {
  return (uint8_t)(log_count < 0 ? 0 : log_count > 3 ? 4 : log_count + 1);
}

static int log_of(uint32_t count) { return 31 - __builtin_clz(count); }

// Some rows of funct6 hold several kinds of instruction.
static struct rule refined(struct rule rule, uint32_t word) {
  const enum category category = funct3_of(word);
  const uint32_t vs1 = rs1_of(word);
  if (rule.kind == V_slide_up && category == OPIVV) {
    rule.kind = V_gather;
  } else if (rule.kind == V_multiply && category == OPIVI) {
    rule.kind = V_copy;
  } else if (rule.kind == V_float && (rule.traits & ACCUMULATES) && category == OPFVV) {
    rule.kind = V_fma;
  } else if (rule.kind == V_to_scalar && category > OPIVI) {
    rule = (struct rule){.kind = V_from_scalar, .traits = ONE_TARGET};
  } else if (rule.kind == V_convert && vs1 >= 8) {
    rule.kind = V_convert_width;
    rule.traits |= vs1 < 16 ? WIDE_TARGET : WIDE_SOURCE;
  } else if (rule.kind == V_estimate && vs1 == 0) {
    rule.kind = V_square_root;
  } else if (rule.kind == V_slide_up && (rule.traits & UNARY) && vs1 < 16) {
    rule = (struct rule){.kind = V_mask, .traits = rule.traits | ONE_TARGET};
  } else if (rule.kind == V_shift && (rule.traits & UNARY) && vs1 < 8) {
    rule.traits |= ONE_SOURCE;  // An extension's source is narrower.
  }
  return rule;
}

static struct rule find_rule(uint32_t word) {
  static const struct rule *const BY_CATEGORY[] = {INTEGER_RULES, FLOAT_RULES,   MULTIPLY_RULES,
                                                   INTEGER_RULES, INTEGER_RULES, FLOAT_RULES,
                                                   MULTIPLY_RULES};
  const uint32_t funct6 = bits(word, 31, 26);
  const struct rule *rule = BY_CATEGORY[funct3_of(word)];
  while (funct6 < rule->first || funct6 > rule->last) {
    rule++;
  }
  return refined(*rule, word);
}

static bool has_no_vs2(uint32_t word, enum class kind) {
  enum { MOVE = 23, MASK_UNARY = 20, VID = 17 };
  const uint32_t funct6 = bits(word, 31, 26);
  const bool is_splat = funct6 == MOVE && kind != V_compress && bits(word, 25, 25);
  const bool is_vid = funct6 == MASK_UNARY && funct3_of(word) == OPMVV && rs1_of(word) == VID;
  return is_splat || is_vid || kind == V_from_scalar;
}

static decoded decode_arithmetic(uint32_t word, uint32_t vtype) {
  const struct rule rule = find_rule(word);
  const enum category category = funct3_of(word);
  const bool is_copy = rule.kind == V_copy;
  const int lmul = is_copy ? log_of(rs1_of(word) + 1) : log_lmul(vtype);
  const int target_lmul = rule.traits & ONE_TARGET ? 0 : lmul + !!(rule.traits & WIDE_TARGET);
  const int source_lmul = rule.traits & ONE_SOURCE ? 0 : lmul + !!(rule.traits & WIDE_SOURCE);
  decoded found = {.kind = rule.kind,
                   .width = (uint8_t)log_sew(vtype),
                   .lmul = price_column(lmul),
                   .repeats = 1,
                   .obeys_vl = !is_copy};
  if (rule.kind == V_to_scalar) {
    found.target = (uint8_t)(rd_of(word) + (category == OPFVV ? FLOAT_REGISTERS : 0));
  } else {
    found.vector_target = registers(rd_of(word), target_lmul);
  }
  if (!has_no_vs2(word, rule.kind)) {
    found.vector_sources[0] = registers(rs2_of(word), source_lmul);
  }
  if (category > OPIVI) {
    found.sources[0] = (uint8_t)(rs1_of(word) + (category == OPFVF ? FLOAT_REGISTERS : 0));
  } else if (category < OPIVI && !(rule.traits & UNARY)) {
    const bool is_one = (rule.traits & REDUCES) == REDUCES || rule.kind == V_compress;
    found.vector_sources[1] = registers(rs1_of(word), is_one ? 0 : lmul);
  }
  if (rule.traits & ACCUMULATES) {
    found.vector_sources[2] = found.vector_target;
  }
  return found;
}

static enum access access_of(uint32_t word) {
  enum { WHOLE = 8, MASK = 11 };
  if (addressing_of(word) != UNIT_STRIDE) {
    return is_indexed(word) ? BY_INDEX : BY_STRIDE;
  }
  return rs2_of(word) == WHOLE ? WHOLE_REGISTERS : rs2_of(word) == MASK ? MASK_BITS : CONTIGUOUS;
}

static decoded decode_vector_access(uint32_t word, uint32_t vtype, uint32_t vector_bytes) {
  const enum access access = access_of(word);
  const int named_width = (int)funct3_of(word) & 3;
  const int named_lmul = log_lmul(vtype) + named_width - log_sew(vtype);
  const int width = access == BY_INDEX ? log_sew(vtype) : named_width;
  uint32_t fields = bits(word, 31, 29) + 1;
  int lmul = access == BY_INDEX ? log_lmul(vtype) : access == MASK_BITS ? -1 : named_lmul;
  if (access == WHOLE_REGISTERS) {
    lmul = log_of(fields);
    fields = 1;
  }
  decoded found = {.kind = fields > 1 ? V_segment_load : V_load,
                   .sources = {(uint8_t)rs1_of(word), access == BY_STRIDE ? rs2_of(word) : ZERO},
                   .width = (uint8_t)width,
                   .lmul = price_column(lmul),
                   .repeats = fields,
                   .obeys_vl = access != WHOLE_REGISTERS,
                   .access = access,
                   .stores = opcode_of(word) == STORE_FP,
                   .bytes = (uint8_t)(fields << width),
                   .index_bytes = (uint8_t)(1 << named_width)};
  // Cores take long segments apart as they do strides.
  if (access == BY_INDEX || access == BY_STRIDE || fields > 4) {
    found.kind = access == BY_INDEX ? V_indexed_load : V_strided_load;
    found.repeats *= vlmax(vtype, vector_bytes);
  }
  found.kind += found.stores;
  group data = registers(rd_of(word), lmul);
  data.count = (uint8_t)(data.count * fields);  // The ISA keeps it within the 32.
  *(found.stores ? &found.vector_sources[0] : &found.vector_target) = data;
  if (access == BY_INDEX) {
    found.vector_sources[1] = registers(rs2_of(word), named_lmul);
  }
  return found;
}

decoded decode_vector(uint32_t word, uint32_t vtype, uint32_t vector_bytes) {
  enum { TAIL_AGNOSTIC = 1 << 6, MASK_AGNOSTIC = 1 << 7 };
  decoded found = opcode_of(word) == OP_V ? decode_arithmetic(word, vtype)
                                          : decode_vector_access(word, vtype, vector_bytes);
  const bool is_masked = !bits(word, 25, 25);
  if (is_masked) {
    found.vector_sources[3] = registers(0, 0);
  }
  if (found.obeys_vl && (!(vtype & TAIL_AGNOSTIC) || (is_masked && !(vtype & MASK_AGNOSTIC)))) {
    found.vector_sources[2] = found.vector_target;
  }
  return found;
}
