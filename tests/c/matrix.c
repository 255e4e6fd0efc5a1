// matrix TARGET: the matrix products on their hard cases.
// matrix TARGET trace: one short call, between marks.
// matrix TARGET save|load FILE: packs weights into a file, or multiplies by those in it.

#include <string.h>

#include "threads.h"

enum { M = 25, N = 400, K = 150, ROOM = 1 << 18 };

static float a[M * K];
static float b[K * N];
static float c[M * N];
static float whole[M * N];
static _Alignas(max_align_t) char packed[ROOM];
static size_t rows;

static void pack(void) {
  EXPECT(rvvk_f32_gemm_packed_size(N, K) <= ROOM);
  EXPECT(rvvk_f32_gemm_pack(N, K, b, N, 1, a, packed) == RVVK_OK);
}

static rvvk_status multiply(const rvvk_work *work) {
  return rvvk_f32_gemm(rows, N, K, a, K, packed, c, N, ADD_TO_OUTPUT, work);
}

// One row also takes another tile than many rows do.
static void threads_and_tiles_change_no_bit(void) {
  pack();
  EXPECT(rvvk_f32_gemm(M, N, K, a, K, packed, whole, N, NULL, NULL) == RVVK_OK);
  for (rows = 1; rows <= M; rows += M - 1) {
    memset(c, 0, sizeof c);
    on_threads(multiply);
    EXPECT(same(c, whole, rows * N));
  }
  rows = 1;
  for (size_t part = 0; part < THREADS; part++) {
    memset(c, 0, sizeof c);
    EXPECT(multiply(&(rvvk_work){NULL, 0, part, THREADS}) == RVVK_OK);
    EXPECT((c[0] != 0) == (part == 0) && (c[N - 1] != 0) == (part == THREADS - 1));
  }
}

static void move_weights(const char *action, const char *path) {
  const bool saves = strcmp(action, "save") == 0;
  const size_t size = rvvk_f32_gemm_packed_size(N, K);
  FILE *file = fopen(path, saves ? "wb" : "rb");
  EXPECT(file != NULL);
  pack();
  EXPECT(rvvk_f32_gemm(8, N, K, a, K, packed, whole, N, NULL, NULL) == RVVK_OK);
  EXPECT((saves ? fwrite(packed, size, 1, file) : fread(packed, size, 1, file)) == 1);
  EXPECT(fclose(file) == 0);
  EXPECT(rvvk_f32_gemm(8, N, K, a, K, packed, c, N, NULL, NULL) == RVVK_OK);
  EXPECT(same(c, whole, (size_t)8 * N));
}

static void clip_keeps_a_nan_in_its_own_row(void) {
  const rvvk_postop clip = {.op = RVVK_OP_CLIP, .alpha = 0, .beta = 6};
  EXPECT(rvvk_f32_gemm_pack(2, 1, (float[]){1, -1}, 2, 1, NULL, packed) == RVVK_OK);
  BETWEEN_MARKS(rvvk_f32_gemm(3, 2, 1, (float[]){7, NAN, -2}, 1, packed, c, 2,
                              &(rvvk_postops){1, &clip}, NULL));
  EXPECT(c[0] == 6 && c[1] == 0 && isnan(c[2]) && isnan(c[3]) && c[4] == 0 && c[5] == 2);
}

// Fifteen bytes of weights would leave any floats after them misaligned.
static void int8_weights_of_3_by_5(void) {
  const int8_t weights[] = {1, 2, 3, 4, 5, -1, -1, -1, -1, -1, 0, 0, 0, 0, -128};
  const float scale[] = {0.5f, 2, 0.25f};
  const float x[] = {0, 51, 102, 204, 255};
  const float want[] = {1225, -1222, -8157};
  EXPECT(rvvk_f32_qc8w_gemm_pack(3, 5, weights, 1, 5, scale, (float[]){-24.5f, 2, 3}, packed) == 0);
  EXPECT(same((const float *)(packed + 44), scale, 3));
  EXPECT(rvvk_f32_qc8w_gemm(1, 3, 5, x, 5, packed, c, 3, NULL, NULL) == RVVK_OK);
  EXPECT(same(c, want, 3));
  int8_t q[5];
  rvvk_quantization row;
  rvvk_qd8_f32_quantize(1, 5, x, 5, q, 5, &row);
  EXPECT(near(row.scale, 1, 1e-6) && row.zero_point == -128 && q[1] == -77 && q[4] == 127);
  EXPECT(rvvk_qd8_f32_qc8w_gemm(1, 3, 5, q, 5, &row, packed, c, 3, NULL, NULL) == RVVK_OK);
  EXPECT(near(c[0], want[0], 1e-6) && near(c[1], want[1], 1e-6) && near(c[2], want[2], 1e-6));
  EXPECT(rvvk_f32_gemm(1, 3, 5, x, 5, packed, c, 3, NULL, NULL) == RVVK_BAD_WEIGHTS);
}

static void largest_int8_sums(void) {
  enum { LONGEST = RVVK_QD8_MAX_K };
  static int8_t lowest[LONGEST];
  memset(lowest, -128, sizeof lowest);
  const rvvk_quantization zeros[] = {{1, 0}, {1, 127}};
  EXPECT(rvvk_f32_qc8w_gemm_pack(1, LONGEST, lowest, 1, 0, (float[]){1}, NULL, packed) == RVVK_OK);
  EXPECT(rvvk_qd8_f32_qc8w_gemm(2, 1, LONGEST, lowest, 0, zeros, packed, c, 1, NULL, NULL) == 0);
  EXPECT(c[0] == 128.0f * 128 * LONGEST && c[1] == 255.0f * 128 * LONGEST);
}

// Q K^T for each head, where the heads are slices of the rows of Q and K.
static void attention_scores(void) {
  enum { HEADS = 3, TOKENS = 13, SIZE = 4, WIDTH = HEADS * SIZE, SCORES = TOKENS * TOKENS };
  const size_t q_bytes = rvvk_f32_ppmm_packed_size(TOKENS, SIZE);
  const size_t k_bytes = rvvk_f32_gemm_packed_size(TOKENS, SIZE);
  char *packed_q = packed + (HEADS * k_bytes);
  for (size_t head = 0; head < HEADS; head++) {
    const float *q = a + (head * SIZE);
    char *keys = packed + (head * k_bytes);
    EXPECT(rvvk_f32_ppmm_pack(TOKENS, SIZE, q, WIDTH, 1, packed_q + (head * q_bytes)) == RVVK_OK);
    EXPECT(rvvk_f32_gemm_pack(TOKENS, SIZE, b + (head * SIZE), 1, WIDTH, NULL, keys) == RVVK_OK);
    rvvk_f32_gemm(TOKENS, TOKENS, SIZE, q, WIDTH, keys, whole + (head * SCORES), TOKENS, NULL,
                  NULL);
  }
  EXPECT(rvvk_f32_ppmm_batched(HEADS, TOKENS, TOKENS, SIZE, packed_q, packed, c, TOKENS, SCORES,
                               NULL, NULL) == RVVK_OK);
  EXPECT(same(c, whole, (size_t)HEADS * SCORES));
}

static bool outputs_meet(size_t batch, size_t m, size_t n, size_t stride, size_t batch_stride) {
  uint64_t taken = 0;
  for (size_t row = 0; row < batch * m; row++) {
    const uint64_t own = (((uint64_t)1 << n) - 1)
                         << ((row / m * batch_stride) + (row % m * stride));
    if (taken & own) {
      return true;
    }
    taken |= own;
  }
  return false;
}

static void a_batch_is_refused_just_when_its_outputs_meet(size_t m) {
  enum { BATCH = 3, COLUMNS = 2, STRIDES = 12 };
  const size_t a_bytes = rvvk_f32_ppmm_packed_size(m, 1);
  const size_t b_bytes = rvvk_f32_gemm_packed_size(COLUMNS, 1);
  char *packed_a = packed + (BATCH * b_bytes);
  for (size_t item = 0; item < BATCH; item++) {
    EXPECT(rvvk_f32_ppmm_pack(m, 1, a, 1, 1, packed_a + (item * a_bytes)) == RVVK_OK);
    EXPECT(rvvk_f32_gemm_pack(COLUMNS, 1, b, 1, 1, NULL, packed + (item * b_bytes)) == RVVK_OK);
  }
  for (size_t stride = 0; stride < STRIDES; stride++) {
    for (size_t apart = 0; apart < STRIDES; apart++) {
      const bool meet = outputs_meet(BATCH, m, COLUMNS, stride, apart);
      EXPECT(rvvk_f32_ppmm_batched(BATCH, m, COLUMNS, 1, packed_a, packed, c, stride, apart, NULL,
                                   NULL) == (meet ? RVVK_INVALID_ARGUMENT : RVVK_OK));
    }
  }
}

int main(int argc, char **argv) {
  EXPECT(argc > 1 && rvvk_select(argv[1]) == RVVK_OK);
  if (argc == 3) {
    clip_keeps_a_nan_in_its_own_row();
    return 0;
  }
  fill_unevenly(a, sizeof a / sizeof *a);
  fill_unevenly(b, sizeof b / sizeof *b);
  if (argc == 4) {
    move_weights(argv[2], argv[3]);
    return 0;
  }
  threads_and_tiles_change_no_bit();
  clip_keeps_a_nan_in_its_own_row();
  int8_weights_of_3_by_5();
  largest_int8_sums();
  attention_scores();
  for (size_t m = 1; m <= 3; m++) {
    a_batch_is_refused_just_when_its_outputs_meet(m);
  }
  EXPECT(rvvk_f32_gemm_scratch_size(3840, 64, 384) == rvvk_f32_gemm_scratch_size(384, 64, 384));
  EXPECT(rvvk_f32_gemm_packed_size(SIZE_MAX / 4, 4) == 0);
  EXPECT(rvvk_f32_gemm(0, 0, 0, NULL, 0, NULL, NULL, 0, NULL, NULL) == RVVK_OK);
}
