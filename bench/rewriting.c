// This file is built without V, so that the vector registers outlast it.

#define _GNU_SOURCE
#include "rewriting.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "compressed.h"
#include "harness.h"

enum {
  PAGE = 4096,
  MAX_WORDS = 1 << 21,
  MAX_FUNCTIONS = 1 << 14,
  MOST_WORDS_PER_BYTE = 16,
  ENTRY_BYTES = 8,  // of the jump from a function to its copy
  // Page n of the tests is at n << PAGE_SHIFT. The first says that an address is aligned. Then come
  // VTYPES pages for each ratio of SEW to LMUL.
  PAGE_SHIFT = 18,
  ALIGNED_PAGE = 1024,
  VTYPES = 64,
  PAGES_END = ALIGNED_PAGE + (9 * VTYPES),
  NO_RATIO = -1,
};
enum { ADD = 0, SLL = 1, SLTU = 3, SRL = 5, OR = 6, AND = 7, BYTE = 0, DOUBLE = 3, SUB = 0x20 };
enum { T1 = 6, CSR_VXRM = 0xa, CSR_VTYPE = 0xc21, NOP = OP_IMM };

static struct rules rules;
static void (*report_misaligned)(uintptr_t pc, uint32_t word, size_t bytes);
static uintptr_t true_tp;
static unsigned log_vector_bytes;

static alignas(PAGE) uint32_t copies[MAX_WORDS];
static uint32_t *code = copies + 1;
// Copies can reach these by a relative address.
static uint8_t awaited[MAX_FUNCTIONS][SIGNS_OF_LIFE];
static bool has_vectors[MAX_FUNCTIONS];
static size_t rewritten;

// For each two bytes of the original code.
static struct place {
  uint32_t copy;  // an index into `copies`, or 0
  bool is_target, is_in_loop;
} *places;
static uintptr_t lowest, highest;

static struct place *place_of(uintptr_t address) { return &places[(address - lowest) / 2]; }

static void *pointer(uintptr_t address) {
  return (void *)address;  // NOLINT(performance-no-int-to-ptr)
}

// Decoding.

// Of a branch or a direct jump; otherwise 0.
static uintptr_t target_of(uint32_t word, uintptr_t address) {
  if (opcode_of(word) == BRANCH) {
    return address + (uintptr_t)branch_offset(word);
  }
  return opcode_of(word) == JAL ? address + (uintptr_t)jump_offset(word) : 0;
}

size_t access_bytes(uint32_t word) { return (size_t)1 << (funct3_of(word) & 3); }

// The logarithm of SEW / 8 / LMUL, modulo 8.
static int ratio_of(uint32_t vtype) { return (int)(((vtype >> 3) - vtype) & 7); }

// Writing instructions.

static void put(uint32_t word) { *code++ = word; }

static void put_immediate(uint32_t operation, uint32_t rd, uint32_t rs1, int64_t value) {
  put(i_type(OP_IMM, rd, operation, rs1, (uint32_t)value));
}

// Puts the upper part of `address` in rd, and returns the rest.
static uint32_t put_upper(uint32_t rd, uintptr_t address) {
  const uint32_t distance = (uint32_t)(address - (uintptr_t)code);
  put(auipc(rd, distance));
  return distance & 0xfff;
}

static void put_address(uint32_t rd, uintptr_t address) {
  put_immediate(ADD, rd, rd, put_upper(rd, address));
}

static void put_far_jump(uint32_t link, uint32_t through, uintptr_t address) {
  put(i_type(JALR, link, 0, through, put_upper(through, address)));
}

static void put_tp_back(void) {
  put((uint32_t)ALIGNED_PAGE << PAGE_SHIFT | TP << 7 | LUI);
  put(i_type(LOAD, TP, DOUBLE, TP, 0));
}

// Faults unless page `first` + (source & mask) is mapped.
static void put_test(uint32_t source, size_t mask, int first) {
  put_immediate(AND, TP, source, (int64_t)mask);
  put_immediate(ADD, TP, TP, first);
  put_immediate(SLL, TP, TP, PAGE_SHIFT);
  put(i_type(LOAD, TP, DOUBLE, TP, 0));
}

static uint32_t vsetvli(uint32_t rd, uint32_t rs1, uint32_t vtype) {
  return i_type(OP_V, rd, 7, rs1, vtype);
}

// What takes too many registers for a copy is done in C, on a stack of its own.

// The assembly below knows this layout.
__attribute__((used)) static struct {
  uint64_t x[32];
  uint64_t operand;
  alignas(16) unsigned char indices[1 << 13];
  unsigned char stack[1 << 16];
} aside;
enum { OPERAND_AT = 256 };

// Called with tp at `aside`, and followed by the instruction that it is about.
void rewriting_step_aside(void);
__asm__(
    ".pushsection .text\n"
    ".macro aside_registers op\n"
    ".irp r, 2,5,6,7,10,11,12,13,14,15,16,17,28,29,30,31\n"
    "  \\op x\\r, 8 * \\r(tp)\n"
    ".endr\n"
    "  \\op ra, 0(tp)\n"
    ".endm\n"
    "rewriting_step_aside:\n"
    "  aside_registers sd\n"
    "  li sp, 1 << 16; add sp, sp, tp\n"
    "  mv a0, ra\n"
    "  call work_aside\n"
    "  aside_registers ld\n"
    "  jr 4(ra)\n"
    ".popsection\n");

static void give_tp_back(void) { __asm__ volatile("mv tp, %0" : : "r"(true_tp) : "memory"); }

static void test_indices(const uint32_t *at) {
  size_t vl = 0, vtype = 0;
  __asm__ volatile("csrr %0, 0xc20; csrr %1, 0xc21" : "=r"(vl), "=r"(vtype));
  const size_t bytes = (size_t)1 << (vtype >> 3 & 7), step = access_bytes(*at);
  // The lowest byte of an index is enough. Those that a mask leaves out are 0 here.
  for (volatile unsigned char *x = aside.indices; x < aside.indices + (vl * step); x += step) {
    if ((aside.operand + *x) & (bytes - 1)) {
      give_tp_back();
      report_misaligned((uintptr_t)at, *at, bytes);
    }
    *x = 0;
  }
}

__attribute__((used)) static void work_aside(const uint32_t *at) {
  if (opcode_of(*at) != JALR) {
    test_indices(at);
  } else if (aside.operand >= lowest && aside.operand < highest && place_of(aside.operand)->copy) {
    aside.operand = (uintptr_t)&copies[place_of(aside.operand)->copy];
  }
}

// The instruction's rs1 is the operand, and gets it back.
static void put_step_aside(uint32_t word) {
  put_address(TP, (uintptr_t)&aside);
  put(s_type(STORE, DOUBLE, TP, rs1_of(word), OPERAND_AT));
  put(s_type(STORE, DOUBLE, TP, RA, 8 * RA));
  put_far_jump(RA, RA, (uintptr_t)rewriting_step_aside);
  put(word);
  put(i_type(LOAD, RA, DOUBLE, TP, 8 * RA));
  put(i_type(LOAD, rs1_of(word), DOUBLE, TP, OPERAND_AT));
  put_tp_back();
}

// Loads and stores.

static void put_access(uint32_t word) {
  const uint32_t base = rs1_of(word);
  const size_t mask = access_bytes(word) - 1;
  if (is_vector_access(word) && is_indexed(word)) {
    put_address(TP, (uintptr_t)aside.indices);
    put(r_type(STORE_FP, rs2_of(word), funct3_of(word), TP, 0, bits(word, 25, 25)));
    put_step_aside(word);
  } else if (is_vector_access(word) && mask) {
    const bool is_strided = addressing_of(word) == STRIDED;
    if (is_strided) {
      put(r_type(OP, TP, OR, base, rs2_of(word), 0));
    }
    put_test(is_strided ? TP : base, mask, ALIGNED_PAGE);
  } else if (rules.aligns_scalars && mask && base > TP && opcode_of(word) != AMO) {
    const bool is_store = opcode_of(word) == STORE || opcode_of(word) == STORE_FP;
    const int32_t offset = is_store ? s_immediate(word) : i_immediate(word);
    if ((size_t)offset & mask) {
      put_immediate(ADD, TP, base, offset);
    }
    put_test((size_t)offset & mask ? TP : base, mask, ALIGNED_PAGE);
  }
  put(word);
}

uint32_t failed_instruction(uintptr_t pc, uintptr_t address) {
  const uintptr_t page = address >> PAGE_SHIFT;
  const uint32_t *at = pointer(pc);
  if (at < copies || at >= code || *at != i_type(LOAD, TP, DOUBLE, TP, 0) || page >= PAGES_END) {
    return 0;
  }
  give_tp_back();
  return at[1];
}

// vsetvli and vsetivli. `ratio` is that of the present vtype, if it is known. Returns the next.
static int put_vset(uint32_t word, int ratio) {
  if (bits(word, 31, 30) == 2) {  // vsetvl, whose vtype is in a register
    put(word);
    return NO_RATIO;
  }
  const uint32_t vtype = bits(word, 27, 20), avl = rs1_of(word);
  const int log_vlmax = (int)log_vector_bytes - sign_extended((uint32_t)ratio_of(vtype), 3);
  const bool halves = rules.liberties & HALVES_VL;
  if (bits(word, 31, 31)) {
    const bool is_open = halves && (avl - 1) >> log_vlmax == 1;
    put(is_open ? word - (avl / 2 << 15) : word);
  } else if (avl != ZERO && halves) {
    // Takes off avl >> 1 if VLMAX < avl <= 2 VLMAX, and otherwise avl >> 63.
    put_immediate(ADD, TP, avl, -1);
    put_immediate(SRL, TP, TP, log_vlmax);
    put_immediate(ADD, TP, TP, -1);
    put(r_type(OP, TP, SLTU, ZERO, TP, 0));
    put(r_type(OP, TP, ADD, ZERO, TP, SUB));
    put_immediate(OR, TP, TP, 1);
    put(r_type(OP, TP, SRL, avl, TP, 0));
    put(r_type(OP, TP, ADD, avl, TP, SUB));
    put(vsetvli(rd_of(word), TP, vtype));
    put_tp_back();
  } else {
    if (avl == ZERO && rd_of(word) == ZERO && ratio != ratio_of(vtype)) {
      put(i_type(SYSTEM, TP, 2, ZERO, CSR_VTYPE));
      put_test(TP, VTYPES - 1, ALIGNED_PAGE + (VTYPES * (1 + ratio_of(vtype))));
    }
    put(word);
  }
  return ratio_of(vtype);
}

// Functions.

// In the function that is being rewritten.
static void put_sign(enum sign_of_life sign) {
  awaited[rewritten][sign] = 1;
  put(s_type(STORE, BYTE, TP, ZERO, put_upper(TP, (uintptr_t)&awaited[rewritten][sign])));
  put_tp_back();
}

bool has_run_vectors(void) {
  for (size_t i = 0; i < rewritten; i++) {
    if (has_vectors[i] && !awaited[i][RAN_VECTORS]) {
      return true;
    }
  }
  return false;
}

// The calling convention promises a function nothing of vl, vtype and vxrm. Only the kernel itself
// is sure to have no vector arguments.
static void put_spoiling(bool is_kernel) {
  enum { E8_M8 = 3, RESERVED_LMUL = 4, MOVE_ONES_TO_V0 = 0x5e0fb057, ROUND_TO_ODD = 3 };
  if (is_kernel && rules.liberties & SPOILS_REGISTERS) {
    put(vsetvli(TP, ZERO, E8_M8));
    for (uint32_t first = 0; first < 32; first += 8) {
      put(MOVE_ONES_TO_V0 | first << 7);
    }
  }
  if (rules.liberties & SPOILS_VXRM) {
    put(i_type(SYSTEM, ZERO, 5, ROUND_TO_ODD, CSR_VXRM));
  }
  put(vsetvli(TP, ZERO, RESERVED_LMUL));
}

static bool holds(const struct function *function, uintptr_t address) {
  return address >= function->symbol.start && address < function->symbol.end;
}

static bool stays_in(const struct function *function, uint32_t word, uintptr_t address) {
  const bool is_call = opcode_of(word) == JAL && rd_of(word) != ZERO;
  return !is_call && holds(function, target_of(word, address));
}

// Finds its blocks, its loops, and whether it has vector instructions.
static void survey(const struct function *function) {
  const struct symbol own = function->symbol;
  for (uintptr_t at = own.start; at < own.end; at += length_at(at)) {
    const uint32_t word = word_at(at), opcode = opcode_of(word);
    has_vectors[rewritten] |= is_vector_work(word);
    if (stays_in(function, word, at)) {
      place_of(target_of(word, at))->is_target = true;
      for (uintptr_t x = target_of(word, at); opcode == BRANCH && x < at; x += 2) {
        place_of(x)->is_in_loop = true;
      }
    }
    if ((opcode == BRANCH || opcode == JAL || opcode == JALR) && at + length_at(at) < own.end) {
      place_of(at + length_at(at))->is_target = true;
    }
  }
}

static uint32_t jump_by(uint32_t offset) {
  return bits(offset, 20, 20) << 31 | bits(offset, 10, 1) << 21 | bits(offset, 11, 11) << 20 |
         bits(offset, 19, 12) << 12 | JAL;
}

// Fills in the two words that were left for each branch and jump.
static void link_branches(const struct function *function) {
  for (uintptr_t at = function->symbol.start; at < function->symbol.end; at += length_at(at)) {
    const uint32_t word = word_at(at);
    if (!stays_in(function, word, at)) {
      continue;
    }
    uint32_t *own = &copies[place_of(at)->copy];
    const uint32_t offset = 4 * (place_of(target_of(word, at))->copy - place_of(at)->copy);
    if (opcode_of(word) == JAL) {
      own[0] = jump_by(offset);
    } else if (offset + 4096 < 8192) {
      own[0] = branch_type(funct3_of(word), rs1_of(word), rs2_of(word), offset);
    } else {
      own[0] = branch_type(funct3_of(word) ^ 1, rs1_of(word), rs2_of(word), 8);
      own[1] = jump_by(offset - 4);
    }
  }
}

// A call goes to the original, which passes it on. Its return address is in the copy.
static void put_departure(uint32_t word, uintptr_t target) {
  const uint32_t link = opcode_of(word) == JAL ? rd_of(word) : ZERO;
  if (opcode_of(word) == BRANCH) {
    put(branch_type(funct3_of(word) ^ 1, rs1_of(word), rs2_of(word), 12));
  }
  put_far_jump(link, link == ZERO ? T1 : link, target);
}

static void put_body(const struct function *function, void (*on_call)(uintptr_t address)) {
  bool has_signed = false;
  int ratio = NO_RATIO;
  for (uintptr_t at = function->symbol.start; at < function->symbol.end; at += length_at(at)) {
    const uint32_t word = word_at(at);
    place_of(at)->copy = (uint32_t)(code - copies);
    if (place_of(at)->is_target) {
      has_signed = false;
      ratio = NO_RATIO;
    }
    if (is_vector_work(word) && !has_signed) {
      has_signed = true;
      put_sign(RAN_VECTORS);
      if (place_of(at)->is_in_loop) {
        put_sign(RAN_VECTOR_LOOP);
      }
    }
    if (stays_in(function, word, at)) {
      put(NOP);
      put(NOP);
    } else if (target_of(word, at)) {
      on_call(target_of(word, at));
      put_departure(word, target_of(word, at));
    } else if (opcode_of(word) == AUIPC) {
      put_address(rd_of(word), at + (uintptr_t)(int32_t)(word & ~0xfffU));
    } else if (accesses_memory(word)) {
      put_access(word);
    } else if (is_vset(word)) {
      ratio = put_vset(word, ratio);
    } else {
      if (word == i_type(JALR, ZERO, 0, rs1_of(word), 0) && rs1_of(word) != RA) {
        put_step_aside(word);  // A switch's table has the addresses of the original.
      }
      put(word);
    }
  }
}

static void redirect(uintptr_t original, uintptr_t copy) {
  const uint32_t distance = (uint32_t)(copy - original);
  const uint32_t jump[] = {auipc(TP, distance), i_type(JALR, ZERO, 0, TP, distance)};
  memcpy(pointer(original), jump, sizeof jump);
}

void rewrite(struct function *function, bool is_kernel, void (*on_call)(uintptr_t address)) {
  const struct symbol own = function->symbol;
  const size_t bytes = own.end - own.start;
  // One function may have two names.
  if (bytes < ENTRY_BYTES || place_of(own.start)->copy) {
    return;
  }
  if (code + (MOST_WORDS_PER_BYTE * bytes) > copies + MAX_WORDS || rewritten == MAX_FUNCTIONS) {
    fail("the harness has no room for a copy of %s", own.name);
  }
  survey(function);
  function->copy_start = (uintptr_t)code;
  if (is_kernel || has_vectors[rewritten]) {
    put_spoiling(is_kernel);
  }
  put_sign(ENTERED);
  put_body(function, on_call);
  link_branches(function);
  place_of(own.start)->copy = (uint32_t)((function->copy_start - (uintptr_t)copies) / 4);
  function->copy_end = (uintptr_t)code;
  function->awaited = awaited[rewritten++];
  redirect(own.start, function->copy_start);
}

static bool map_test_page(uintptr_t page) {
  uintptr_t *wanted = pointer(page << PAGE_SHIFT);
  if (mmap(wanted, PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != wanted) {
    return false;
  }
  *wanted = true_tp;  // NOLINT(clang-analyzer-core.FixedAddressDereference): just mapped
  return true;
}

static bool make_writable_code(uintptr_t low, uintptr_t high) {
  low -= low % PAGE;
  // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): copies of code are written, and run.
  return mprotect(pointer(low), high - low, PROT_READ | PROT_WRITE | PROT_EXEC) == 0;
}

void start_rewriting(struct rules given, uintptr_t low, uintptr_t high,
                     void (*on_misaligned)(uintptr_t pc, uint32_t word, size_t bytes)) {
  rules = given;
  report_misaligned = on_misaligned;
  lowest = low;
  highest = high;
  log_vector_bytes = (unsigned)__builtin_ctzl(vector_bytes());
  __asm__("mv %0, tp" : "=r"(true_tp));
  places = calloc((high - low) / 2, sizeof *places);
  bool is_ready = places && map_test_page(ALIGNED_PAGE) && make_writable_code(low, high) &&
                  make_writable_code((uintptr_t)copies, (uintptr_t)(copies + MAX_WORDS));
  for (uint32_t vtype = 0; vtype < VTYPES / 2; vtype++) {
    is_ready &= map_test_page(ALIGNED_PAGE + (VTYPES * (1 + (uintptr_t)ratio_of(vtype))) + vtype);
  }
  if (!is_ready) {
    fail("the harness cannot map the memory in which it rewrites the kernel");
  }
}
