// This file is built without V, so that the vector registers outlast its handlers.

#define _GNU_SOURCE
#include "strict.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "encoding.h"
#include "rewriting.h"

// A variant's functions start with "s" and a hash, as Subject.symbol says.
enum { HASH_DIGITS = 20, PREFIX_LENGTH = 1 + HASH_DIGITS };

static struct function *functions;
static size_t function_count;
static const char *kernel_name;
static bool is_own_code_required, has_check_decided;

static bool is_a_variants(const char *name) {
  return name[0] == 's' && strspn(name + 1, "0123456789abcdef") == HASH_DIGITS;
}

static bool is_own(const struct function *function) {
  const char *name = function->symbol.name;
  return is_a_variants(name) && strncmp(name, kernel_name, PREFIX_LENGTH) == 0;
}

// clang's -Oz makes these of common runs of instructions, which keep no calling convention.
static bool is_outlined(const struct function *function) {
  return strstr(function->symbol.name, "OUTLINED_FUNCTION") != NULL;
}

// A name with a dot is that of a part or a clone, which the compiler may make for a rare case.
static bool must_run(const struct function *function) {
  return function->awaited && is_own(function) && !strchr(function->symbol.name, '.');
}

// As its template has it.
static const char *name_of(const struct function *function) {
  static char text[160];
  const char *name = function->symbol.name;
  if (!is_a_variants(name)) {
    return name;
  }
  snprintf(text, sizeof text, "its function {{ name }}%s", name + PREFIX_LENGTH);
  return name[PREFIX_LENGTH] ? text : "its main function";
}

static const struct function *function_copied_to(uintptr_t pc) {
  for (const struct function *x = functions; x < functions + function_count; x++) {
    if (pc >= x->copy_start && pc < x->copy_end) {
      return x;
    }
  }
  return NULL;
}

static void fail_misaligned(uintptr_t pc, uint32_t word, size_t bytes) {
  const char *access = opcode_of(word) == STORE || opcode_of(word) == STORE_FP ? "store" : "load";
  const char *name = name_of(function_copied_to(pc));
  if (!is_vector_access(word)) {
    fail("%s makes a misaligned scalar %s of %zu bytes, which a core may trap; use memcpy", name,
         access, bytes);
  }
  const char *kind = is_indexed(word)                 ? "indexed "
                     : addressing_of(word) == STRIDED ? "strided "
                                                      : "";
  fail(
      "%s makes a misaligned %svector %s of %zu-byte elements, which a core may trap; align them, "
      "or move them as bytes",
      name, kind, access, bytes);
}

static bool lacks_vtype(const uint32_t *instruction) {
  int64_t vtype = 0;
  __asm__ volatile("csrr %0, 0xc21" : "=r"(vtype));
  return vtype < 0 && function_copied_to((uintptr_t)instruction) && is_vector_work(*instruction);
}

static struct sigaction earlier_fault, earlier_illegal;

// A signal that nobody explains comes again on return, and then ends the process.
static void on_signal(int number, siginfo_t *fault, void *frame) {
  const uintptr_t pc = ((ucontext_t *)frame)->uc_mcontext.__gregs[REG_PC];
  const uint32_t word = number == SIGSEGV ? failed_instruction(pc, (uintptr_t)fault->si_addr) : 0;
  if (is_vset(word)) {
    fail("%s changes SEW/LMUL by `vsetvli zero, zero`, which is reserved; give it the length",
         name_of(function_copied_to(pc)));
  } else if (word) {
    fail_misaligned(pc, word, access_bytes(word));
  } else if (number == SIGILL && lacks_vtype(fault->si_addr)) {
    fail("%s runs a vector instruction with no valid vtype; a function cannot rely on its caller's",
         name_of(function_copied_to(pc)));
  }
  const struct sigaction *earlier = number == SIGSEGV ? &earlier_fault : &earlier_illegal;
  if (earlier->sa_flags & SA_SIGINFO) {
    earlier->sa_sigaction(number, fault, frame);
  }
  if (number == SIGSEGV || !(earlier->sa_flags & SA_SIGINFO)) {
    signal(number, SIG_DFL);
  }
}

// GCC may make a function of one variant jump to its twin in another.
static void want(uintptr_t address) {
  for (struct function *x = functions; x < functions + function_count; x++) {
    x->is_wanted |= x->symbol.start == address;
  }
}

static void list_functions(uintptr_t low, uintptr_t high, any_function *kernel) {
  struct symbol *symbols = NULL;
  function_count = symbols_between(low, high, &symbols);
  functions = calloc(function_count + 1, sizeof *functions);
  if (!functions) {
    fail("the harness has no memory for its list of functions");
  }
  for (size_t i = 0; i < function_count; i++) {
    functions[i].symbol = symbols[i];
    kernel_name = symbols[i].start == (uintptr_t)kernel ? symbols[i].name : kernel_name;
  }
  free(symbols);
}

void strict_start(any_function *kernel, bool aligns_scalars) {
  extern char _start[], harness_starts[];  // NOLINT(bugprone-reserved-identifier)
  const uintptr_t low = (uintptr_t)_start, high = (uintptr_t)harness_starts;
  list_functions(low, high, kernel);
  // Flags such as -s and -flto leave no way to tell the code under test from the rest.
  if (!kernel_name) {
    return;
  }
  for (struct function *x = functions; x < functions + function_count; x++) {
    x->is_wanted = is_own(x) || !is_a_variants(x->symbol.name);
  }
  const struct rules rules = {~(unsigned)job_value("spared", 0), aligns_scalars};
  start_rewriting(rules, low, high, fail_misaligned);
  for (bool has_more = true; has_more;) {
    has_more = false;
    for (struct function *x = functions; x < functions + function_count; x++) {
      if (x->is_wanted && !x->copy_start && !is_outlined(x)) {
        rewrite(x, x->symbol.start == (uintptr_t)kernel, want);
        has_more |= x->copy_start != 0;
      }
    }
  }
  __asm__ volatile("fence.i" : : : "memory");
  const struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
  sigaction(SIGSEGV, &action, &earlier_fault);
  sigaction(SIGILL, &action, &earlier_illegal);
}

void require_own_code_to_run(bool required) {
  is_own_code_required = required;
  has_check_decided = true;
}

void strict_expect_own_code_ran(void) {
  const bool is_required = has_check_decided ? is_own_code_required : job_value("built_in", 0);
  if (!is_required || !job_has("is_variant") || job_has("at_other_vlen") || job_effort() != QUICK ||
      !kernel_name) {
    return;
  }
  static const char *const LACKS[SIGNS_OF_LIFE] = {
      "never ran", "ran none of its vector instructions", "ran none of its vector loops"};
  for (const struct function *x = functions; x < functions + function_count; x++) {
    for (size_t sign = 0; sign < SIGNS_OF_LIFE && must_run(x); sign++) {
      if (x->awaited[sign]) {
        fail("%s %s: the variant falls back on other code, or the check has no case for it",
             name_of(x), LACKS[sign]);
      }
    }
  }
  if (!has_run_vectors()) {
    fail("it ran no vector instruction: the variant falls back on scalar code");
  }
}
