// debug_stack TARGET: on stacks of many sizes, each call ends well or faults on the guard page, and
// the memory beyond that page stays as it was. Prints the least KiB on which each ended well.

#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "guard.h"
#include "rvvk.h"

enum { BEYOND = 2 << 20, MOST = 512 * 1024 };
enum { M = 16, N = 128, K = 512 };

static unsigned char *memory;
static float a[M * K], c[M * K];
static _Alignas(64) char blocks[N * K], packed[2 * N * K], scratch[1 << 18];

static void product(const rvvk_work *work) {
  EXPECT(rvvk_f32_q4_k_gemm(M, N, K, a, K, packed, c, N, NULL, work) == RVVK_OK && c[0] == 0);
}

static void with_scratch(void) { product(&(rvvk_work){scratch, sizeof scratch, 0, 1}); }

static void without_scratch(void) { product(NULL); }

static void function(void) {
  rvvk_f32_sigmoid((size_t)M * K, a, c);
  EXPECT(near(c[0], 0.5, 1e-5));
}

// In a process of its own. Nothing may be written beyond the guard, so a write there faults too.
static bool fits(void (*call)(void), size_t bytes) {
  const pid_t child = fork();
  if (child == 0) {
    static ucontext_t caller, callee;
    EXPECT(getcontext(&callee) == 0);
    callee.uc_stack = (stack_t){.ss_sp = guard + PAGE, .ss_size = bytes};
    callee.uc_link = &caller;
    makecontext(&callee, call, 0);
    _exit(swapcontext(&caller, &callee));
  }
  const int status = exit_status_of(child);
  EXPECT(status == 0 || status == FAULTED_ON_GUARD);
  return status == 0;
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && rvvk_select(argv[1]) == RVVK_OK);
  catch_faults();
  memory = mmap(NULL, BEYOND + PAGE + MOST, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  guard = memory + BEYOND;
  EXPECT(memory != MAP_FAILED && mprotect(guard, PAGE, PROT_NONE) == 0);
  EXPECT(mprotect(guard + PAGE, MOST, PROT_READ | PROT_WRITE) == 0);
  EXPECT(rvvk_f32_q4_k_gemm_pack(N, K, (const void *)blocks, NULL, packed) == RVVK_OK);
  void (*const calls[])(void) = {with_scratch, without_scratch, function};
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
    size_t kib = 1;
    while (!fits(calls[i], kib * 1024)) {
      kib += kib < 16 ? 1 : 8;
      EXPECT(kib * 1024 <= MOST);
    }
    printf("%zu\n", kib);
  }
  return 0;
}
