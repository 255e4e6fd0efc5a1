// guard_page TARGET: calls on a small stack that has a guard page, and live memory behind it.

#define _GNU_SOURCE
#include <string.h>
#include <sys/mman.h>

#include "guard.h"
#include "threads.h"

enum { STACK = 16 * 1024, ALL_BYTES = 256 * 1024, LIVE = 0x5a };
enum { M = 64, N = 130, K = 700, FEW = 32 };

static unsigned char *memory;
static float a[M * K], b[K * N], c[M * N];
static _Alignas(max_align_t) char packed[1 << 19], scratch[1 << 20];
static const rvvk_convolution CONV = {RVVK_NCHW,           1, 1, 16, N, {6, 6, 3, 1, 1, 1},
                                      {10, 10, 3, 1, 1, 1}};
static const rvvk_convolution DEPTHWISE = {RVVK_NHWC,           1, N, N, N, {2, 2, 3, 1, 1, 1},
                                           {30, 30, 3, 1, 1, 1}};

static rvvk_status two_by_two(const rvvk_work *work) {
  EXPECT(rvvk_f32_gemm_pack(2, 2, (float[]){1, 2, 3, 4}, 2, 1, NULL, packed) == RVVK_OK);
  const rvvk_status status =
      rvvk_f32_gemm(2, 2, 2, (float[]){1, 0, 1, 1}, 2, packed, c, 2, NULL, work);
  EXPECT(same(c, (float[]){1, 2, 4, 6}, 4));
  return status;
}

static rvvk_status one_row(const rvvk_work *work) {
  EXPECT(rvvk_f32_gemm_pack(N, K, b, N, 1, NULL, packed) == RVVK_OK);
  return rvvk_f32_gemm(1, N, K, a, K, packed, c, N, NULL, work);
}

static rvvk_status many_rows(const rvvk_work *work) {
  EXPECT(rvvk_f32_qc8w_gemm_pack(FEW, K, (const int8_t *)b, FEW, 1, a, NULL, packed) == RVVK_OK);
  return rvvk_f32_qc8w_gemm(M, FEW, K, a, K, packed, c, FEW, ADD_TO_OUTPUT, work);
}

static rvvk_status convolution(const rvvk_work *work) {
  EXPECT(rvvk_f32_conv_pack(&CONV, b, NULL, packed) == RVVK_OK);
  return rvvk_f32_conv(&CONV, a, packed, c, ADD_TO_OUTPUT, work);
}

static rvvk_status depthwise(const rvvk_work *work) {
  return rvvk_f32_conv_depthwise(&DEPTHWISE, a, b, NULL, c, ADD_TO_OUTPUT, work);
}

// glibc refuses a stack this small on some machines, so the thread puts a guard page into its own.
static void *run_above_guard(void *part) {
  catch_faults();
  const size_t top = (size_t)((unsigned char *)__builtin_frame_address(0) - memory);
  guard = memory + ((top - STACK + PAGE - 1) / PAGE * PAGE) - PAGE;
  EXPECT(mprotect(guard, PAGE, PROT_NONE) == 0);
  return run_part(part);
}

// In a process of its own, whose exit status this gives.
static int outcome(part_function *function, size_t scratch_size) {
  memset(memory, LIVE, ALL_BYTES);
  const pid_t child = fork();
  if (child == 0) {
    struct part part = {function, {scratch_size ? scratch : NULL, scratch_size, 0, 1}};
    pthread_attr_t attributes;
    pthread_t thread = 0;
    EXPECT(pthread_attr_init(&attributes) == 0);
    EXPECT(pthread_attr_setstack(&attributes, memory, ALL_BYTES) == 0);
    EXPECT(pthread_create(&thread, &attributes, run_above_guard, &part) == 0);
    _exit(pthread_join(thread, NULL));
  }
  const int status = exit_status_of(child);
  // Below the stack, and the few KiB that the thread takes before it starts.
  for (size_t i = 0; i < ALL_BYTES - STACK - (2 * PAGE); i++) {
    EXPECT(memory[i] == LIVE);
  }
  return status;
}

int main(int argc, char **argv) {
  EXPECT(argc == 2 && rvvk_select(argv[1]) == RVVK_OK);
  memory = mmap(NULL, ALL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  const size_t for_rows = rvvk_f32_qc8w_gemm_scratch_size(M, FEW, K);
  const size_t for_conv = rvvk_f32_conv_scratch_size(&CONV);
  EXPECT(memory != MAP_FAILED && for_rows <= sizeof scratch && for_conv <= sizeof scratch);
  EXPECT(outcome(two_by_two, 0) == 0);
  EXPECT(outcome(one_row, 0) == 0);
  EXPECT(outcome(depthwise, 0) == 0);
  EXPECT(outcome(many_rows, for_rows) == 0);
  EXPECT(outcome(convolution, for_conv) == 0);
  EXPECT(outcome(many_rows, 0) == FAULTED_ON_GUARD);
  EXPECT(outcome(convolution, 0) == FAULTED_ON_GUARD);
  EXPECT(outcome(convolution, 1024) == FAULTED_ON_GUARD);
}
