// Runs a copy of each block of code, with stores to the trace put in. So the code that is traced is
// the code that ships, the C library included, and the emulator need not help.
//
// The copies borrow gp, which points into the trace, and tp. This file is built without V, so that
// the vector registers outlast it.

#define _GNU_SOURCE
#include "trace.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "compressed.h"
#include "platform.h"

enum {
  BLOCK_INSTRUCTIONS = 48,
  // A page for each block: writing beside code makes an emulator translate that again.
  PAGE_WORDS = 1024,
  MOST_WORDS_FOR_ONE = 64,
  BLOCK_BITS = 15,  // as in trace_dispatch
  MAX_BLOCKS = 1 << 16,
  BUFFER_BYTES = 1 << 18,
  SLACK_BYTES = 1 << 20,  // for the block that fills the buffer
  STACK_BYTES = 8 << 20,
  RETURNED = 2,  // an address with no code
};

// The assembly below knows these two layouts.
struct block {
  uint64_t address, code, instructions, unused;
};
__attribute__((used)) static struct {
  uint64_t x[32], f[32];
  uint64_t *next, *full;
  int64_t instructions_left;
  struct block *blocks;
  uint64_t own_sp;
} traced;

// Runs copies, from the block whose address is at traced.next, until one is missing or a limit is
// reached.
void trace_resume(void);
// Where each copy ends, with the next block's address at gp.
void trace_dispatch(void);
__asm__(
    ".pushsection .text\n"
    ".option push\n"
    ".option norelax\n"
    ".macro traced_registers x, f\n"
    ".irp r, 1,2,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "  \\x x\\r, 8 * \\r(tp)\n"
    ".endr\n"
    ".irp r, "
    "0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    "  \\f f\\r, 256 + 8 * \\r(tp)\n"
    ".endr\n"
    ".endm\n"
    ".macro own_registers x, f\n"
    ".irp r, 0,1,2,3,4,5,6,7,8,9,10,11\n"
    "  \\x s\\r, 8 * \\r(sp)\n"
    "  \\f fs\\r, 96 + 8 * \\r(sp)\n"
    ".endr\n"
    "  \\x ra, 192(sp)\n"
    "  \\x gp, 200(sp)\n"
    "  \\x tp, 208(sp)\n"
    ".endm\n"
    "trace_resume:\n"
    "  addi sp, sp, -224\n"
    "  own_registers sd, fsd\n"
    "  lla tp, traced\n"
    "  sd sp, 544(tp)\n"
    "  ld gp, 512(tp)\n"
    "  traced_registers ld, fld\n"
    "trace_dispatch:\n"
    "  lla tp, traced\n"
    "  sd t0, 40(tp); sd t1, 48(tp); sd t2, 56(tp)\n"
    "  ld t0, 520(tp); bgeu gp, t0, 1f\n"
    "  ld t2, 0(gp); slli t0, t2, 48; srli t0, t0, 49; slli t0, t0, 5\n"
    "  ld t1, 536(tp); add t0, t0, t1\n"
    "  ld t1, 0(t0); bne t1, t2, 1f\n"
    "  ld t1, 528(tp); blez t1, 1f\n"
    "  ld t2, 16(t0); sub t1, t1, t2; sd t1, 528(tp)\n"
    "  ld t1, 48(tp); ld t2, 56(tp); ld t0, 8(t0); sd t0, 0(tp); ld t0, 40(tp); ld tp, 0(tp)\n"
    "  addi gp, gp, 8\n"
    "  jr tp\n"
    "1:ld t0, 40(tp); ld t1, 48(tp); ld t2, 56(tp)\n"
    "  traced_registers sd, fsd\n"
    "  sd gp, 512(tp)\n"
    "  ld sp, 544(tp)\n"
    "  own_registers ld, fld\n"
    "  addi sp, sp, 224\n"
    "  ret\n"
    ".option pop\n"
    ".popsection\n");

// A copy that is being written: code from the start of its page, and constants from the end.
static uint32_t *code;
static uint64_t *constants;

static void put(uint32_t word) { *code++ = word; }
static void put_load(uint32_t rd, uint32_t base, size_t offset) {
  put(i_type(LOAD, rd, 3, base, (uint32_t)offset));
}
static void put_store(uint32_t source, uint32_t base, size_t offset) {
  put(s_type(STORE, 3, base, source, (uint32_t)offset));
}

static void put_constant(uint32_t rd, uint64_t value) {
  if (rd != ZERO) {
    *--constants = value;
    const uint32_t distance = (uint32_t)((char *)constants - (char *)code);
    put(auipc(rd, distance));
    put_load(rd, rd, distance);
  }
}

static bool is_borrowed(uint32_t number) { return number == GP || number == TP; }

static void put_record(uint32_t source) {
  if (is_borrowed(source)) {
    put_constant(TP, traced.x[source]);
    source = TP;
  }
  put_store(source, GP, 0);
  put(i_type(OP_IMM, GP, 0, GP, 8));
}

static void put_record_of_indices(uint32_t word) {
  enum { CSR_VL = 0xc20, UNMASKED = 1 };
  put(r_type(STORE_FP, rs2_of(word), funct3_of(word), GP, 0, UNMASKED));
  put(i_type(SYSTEM, TP, 2, ZERO, CSR_VL));
  put(i_type(OP_IMM, TP, 1, TP, 3));
  put(r_type(OP, GP, 0, GP, TP, 0));
}

// Goes on at the address in tp.
static void put_exit(void) {
  put_store(TP, GP, 0);
  put_constant(TP, (uintptr_t)trace_dispatch);
  put(i_type(JALR, ZERO, 0, TP, 0));
}

static void put_exit_to(uint64_t address) {
  put_constant(TP, address);
  put_exit();
}

static bool reads_borrowed(uint32_t word) {
  const uint32_t opcode = opcode_of(word);
  const bool has_rs2 = opcode == OP || opcode == OP_32 || opcode == STORE || opcode == AMO;
  const bool has_rs1 = has_rs2 || opcode == OP_IMM || accesses_memory(word);
  return (has_rs1 && is_borrowed(rs1_of(word))) || (has_rs2 && is_borrowed(rs2_of(word)));
}

static bool is_skipping, has_looked_at_vectors;

static bool is_vector_sum(uint32_t word) {
  const uint32_t category = funct3_of(word) & 3, funct6 = bits(word, 31, 26);
  const bool is_float = category == 1, is_integer = category == 2;
  return opcode_of(word) == OP_V &&
         ((is_float && funct6 / 8 == 5) || ((is_float || is_integer) && funct6 >= 60));
}

static bool looks_at_vector(uint32_t word) {
  const bool gives_scalar =
      bits(word, 31, 26) == 16 && (funct3_of(word) == 1 || funct3_of(word) == 2);
  return opcode_of(word) == OP_V ? gives_scalar : is_vector_access(word) && is_indexed(word);
}

static void put_plain(uint32_t word) {
  has_looked_at_vectors |= looks_at_vector(word);
  // No emulator has vmadot, and its sums steer nothing.
  if ((is_skipping && is_vector_sum(word)) || is_matrix_product(word)) {
    return;
  }
  if (accesses_memory(word) || is_vset(word)) {
    put_record(rs1_of(word));
  }
  if (is_vset(word) || (is_vector_access(word) && addressing_of(word) == STRIDED)) {
    put_record(rs2_of(word));
  } else if (is_vector_access(word) && is_indexed(word)) {
    put_record_of_indices(word);
  }
  if (!reads_borrowed(word)) {
    put(word);
    return;
  }
  put_constant(TP, (uintptr_t)&traced.next);
  put_store(GP, TP, 0);
  put_constant(GP, traced.x[GP]);
  put_constant(TP, traced.x[TP]);
  put(word);
  put_constant(TP, (uintptr_t)&traced.next);
  put_load(GP, TP, 0);
}

// Returns whether the block goes on.
static bool put_copy(uint32_t word, uint64_t address, uint64_t following) {
  switch (opcode_of(word)) {
    case BRANCH: {
      uint32_t *branch = code++;
      put_exit_to(following);
      const uint32_t distance = (uint32_t)((char *)code - (char *)branch);
      *branch = branch_type(funct3_of(word), rs1_of(word), rs2_of(word), distance);
      put_exit_to(address + (uint64_t)branch_offset(word));
      return false;
    }
    case JAL:
      put_constant(rd_of(word), following);
      put_exit_to(address + (uint64_t)jump_offset(word));
      return false;
    case JALR:
      put(i_type(OP_IMM, TP, 0, rs1_of(word), (uint32_t)i_immediate(word)));
      put_constant(rd_of(word), following);
      put_exit();
      return false;
    case AUIPC:
      put_constant(rd_of(word), address + (uint64_t)(int32_t)(word & ~0xfffU));
      return true;
    default:
      put_plain(word);
      return true;
  }
}

// Copies a block to `page`, and describes it in the trace.
static struct block copy_block(uint64_t start, uint32_t *page) {
  code = page;
  constants = (uint64_t *)(page + PAGE_WORDS);
  uint64_t *description = traced.next;
  uint64_t address = start, count = 0;
  bool goes_on = true;
  while (goes_on && count < BLOCK_INSTRUCTIONS &&
         (uint32_t *)constants - code > MOST_WORDS_FOR_ONE) {
    const uint64_t length = length_at(address);
    const uint32_t word = word_at(address);
    description[2 + count++] = length << 32 | word;
    goes_on = put_copy(word, address, address + length);
    address += length;
  }
  if (goes_on) {
    put_exit_to(address);
  }
  __builtin___clear_cache((char *)page, (char *)(page + PAGE_WORDS));
  description[0] = (2 * count) + 1;
  description[1] = start;
  traced.next += 2 + count;
  return (struct block){start, (uintptr_t)page, count, 0};
}

static void *reserve(size_t bytes, int protection) {
  // NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): copies of code are written, and run.
  void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE | protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return pages == MAP_FAILED ? NULL : pages;
}

static bool write_all(int file, const void *start, const void *end) {
  for (const char *at = start; at < (const char *)end;) {
    const ssize_t written = write(file, at, (size_t)((const char *)end - at));
    if (written < 0) {
      return false;
    }
    at += written;
  }
  return true;
}

// Blocks whose addresses end alike take turns in the table, so all are kept here too.
static struct block *find_block(struct block *known, size_t count, uint64_t address) {
  struct block *block = known;
  while (block < known + count && block->address != address) {
    block++;
  }
  return block;
}

static const char *run(int file, uint64_t address, trace_header *header) {
  uint32_t *pages = reserve((size_t)MAX_BLOCKS * PAGE_WORDS * 4, PROT_EXEC);
  struct block *known = reserve(MAX_BLOCKS * sizeof *known, 0);
  uint64_t *buffer = reserve(BUFFER_BYTES + SLACK_BYTES, 0);
  traced.blocks = reserve(sizeof(struct block) << BLOCK_BITS, 0);
  if (!pages || !known || !buffer || !traced.blocks) {
    return strerror(errno);
  }
  traced.next = buffer;
  traced.full = buffer + (BUFFER_BYTES / sizeof *buffer);
  for (size_t count = 0; address != RETURNED && traced.instructions_left > 0;) {
    struct block *block = find_block(known, count, address);
    if (block == known + MAX_BLOCKS) {
      return "it has too many blocks of code";
    }
    if (block == known + count) {
      *block = copy_block(address, pages + (count++ * PAGE_WORDS));
    }
    if (is_skipping && has_looked_at_vectors) {
      return NULL;
    }
    traced.blocks[(address >> 1) % (1 << BLOCK_BITS)] = *block;
    if (traced.next >= traced.full) {
      if (!write_all(file, buffer, traced.next)) {
        return strerror(errno);
      }
      traced.next = buffer;
    }
    *traced.next = address;
    trace_resume();
    address = *traced.next;
  }
  header->is_whole = address == RETURNED;
  return write_all(file, buffer, traced.next) ? NULL : strerror(errno);
}

static const char *write_trace(uint64_t address, const char *path, uint64_t limit) {
  extern char __executable_start[], end[];  // NOLINT(bugprone-reserved-identifier)
  // A stack of its own, so that no address depends on the size of the environment.
  const uintptr_t stack = (uintptr_t)platform_map(STACK_BYTES);
  trace_header header = {.vector_bytes = platform_vlen() / 8,
                         .image_start = (uintptr_t)__executable_start,
                         .image_end = (uintptr_t)end,
                         .stack_start = stack,
                         .stack_end = stack + STACK_BYTES};
  const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  if (!stack || file < 0 || lseek(file, sizeof header, SEEK_SET) < 0) {
    return strerror(errno);
  }
  __asm__("mv %0, gp; mv %1, tp" : "=r"(traced.x[GP]), "=r"(traced.x[TP]));
  traced.x[RA] = RETURNED;
  traced.x[SP] = header.stack_end;
  traced.instructions_left = (int64_t)limit;
  const char *cause = run(file, address, &header);
  header.instructions = limit - (uint64_t)traced.instructions_left;
  if (!cause && (pwrite(file, &header, sizeof header, 0) < 0 || close(file) != 0)) {
    return strerror(errno);
  }
  return cause;
}

const char *trace_call(void (*function)(void), const char *path, uint64_t limit, bool skips_sums) {
  is_skipping = skips_sums;
  const char *cause = write_trace((uintptr_t)function, path, limit);
  if (cause || !(is_skipping && has_looked_at_vectors)) {
    return cause;
  }
  is_skipping = false;
  return write_trace((uintptr_t)function, path, limit);
}

const char *trace_mark_buffers(const char *path, trace_buffers buffers) {
  const int file = open(path, O_WRONLY);
  if (file < 0 || pwrite(file, &buffers, sizeof buffers, offsetof(trace_header, buffers)) < 0 ||
      close(file) != 0) {
    return strerror(errno);
  }
  return NULL;
}
