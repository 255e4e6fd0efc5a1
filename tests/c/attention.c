// A layer's steps as a runtime takes them, on the path that the first argument names. It prints a
// hash of the outputs. With only that argument, it runs just the marked calls.

#include <string.h>

#include "expect.h"
#include "rvvk.h"
#include "threads.h"

enum { HEADS = 6, KV_HEADS = 2, SIZE = 12, WIDTH = HEADS * SIZE, KV_WIDTH = KV_HEADS * SIZE };
enum { TOKENS = 270, QKV = WIDTH + (2 * KV_WIDTH) };

struct cache_type {
  size_t (*size)(size_t, size_t, size_t);
  rvvk_status (*init)(size_t, size_t, size_t, void *);
  rvvk_status (*append)(void *, size_t, size_t, const float *, size_t, const float *, size_t);
  size_t (*scratch_size)(const rvvk_attention *);
  rvvk_status (*attend)(const rvvk_attention *, const float *, size_t, const void *, float *,
                        size_t, const rvvk_work *);
  double tolerance;
};

static const struct cache_type types[] = {
    {rvvk_f32_kv_cache_size, rvvk_f32_kv_cache_init, rvvk_f32_kv_cache_append,
     rvvk_f32_attention_scratch_size, rvvk_f32_attention, 1e-6},
    {rvvk_f16_kv_cache_size, rvvk_f16_kv_cache_init, rvvk_f16_kv_cache_append,
     rvvk_f32_f16_attention_scratch_size, rvvk_f32_f16_attention, 1e-3},
};

static const struct cache_type *type;
static void *cache;
// A token's queries, keys and values lie in one row, as a fused projection leaves them.
static float qkv[TOKENS][QKV];
static float stepwise[TOKENS][WIDTH], at_once[TOKENS][WIDTH];

static rvvk_attention causal(size_t queries, size_t tokens) {
  return (rvvk_attention){HEADS, KV_HEADS, SIZE, queries, tokens, .causal = 1};
}

static void grow_cache(size_t capacity) {
  void *larger = realloc(cache, type->size(KV_HEADS, SIZE, capacity));
  EXPECT(larger != NULL);
  cache = larger;
  EXPECT(type->init(KV_HEADS, SIZE, capacity, cache) == RVVK_OK);
}

static void append(size_t token) {
  const float *k = qkv[token] + WIDTH;
  EXPECT(type->append(cache, token, 1, k, QKV, k + KV_WIDTH, QKV) == RVVK_OK);
}

static void attend_one(size_t token) {
  const rvvk_attention one = causal(1, token + 1);
  EXPECT(type->attend(&one, qkv[token], QKV, cache, stepwise[token], WIDTH, NULL) == RVVK_OK);
}

// The last tokens as a prompt, which reaches across a span of the running softmax.
enum { PROMPT = 40, PAST = TOKENS - PROMPT };

static rvvk_status attend_prompt(const rvvk_work *part) {
  const rvvk_attention prompt = causal(PROMPT, TOKENS);
  rvvk_work work = *part;
  work.scratch_size = type->scratch_size(&prompt);
  work.scratch = malloc(work.scratch_size);
  const rvvk_status status =
      type->attend(&prompt, qkv[PAST], QKV, cache, at_once[PAST], WIDTH, &work);
  free(work.scratch);
  return status;
}

static void check_against_the_formula(size_t query, size_t head) {
  const size_t kv_head = head / (HEADS / KV_HEADS);
  double total = 0;
  double sum = 0;
  for (size_t token = 0; token <= query; token++) {
    const float *k = qkv[token] + WIDTH + (kv_head * SIZE);
    double dot = 0;
    for (size_t i = 0; i < SIZE; i++) {
      dot += (double)qkv[query][(head * SIZE) + i] * k[i];
    }
    total += exp(dot / sqrt(SIZE));
    sum += exp(dot / sqrt(SIZE)) * k[KV_WIDTH];
  }
  EXPECT(fabs(stepwise[query][head * SIZE] - (sum / total)) < type->tolerance);
}

static void check_generation(void) {
  for (size_t token = 0; token < TOKENS; token++) {
    if (token % 50 == 0) {
      grow_cache(token + 50);
    }
    append(token);
    if (token >= PAST) {
      attend_one(token);
      check_against_the_formula(token, token % HEADS);
    }
  }
  on_threads(attend_prompt);
  EXPECT(same(stepwise[PAST], at_once[PAST], PROMPT * WIDTH));
  const rvvk_attention huge = causal(1 << 20, 1 << 20);
  EXPECT(type->scratch_size(&huge) <= 26 * 1024);
}

// The middle token holds NaN. One query sees the last token alone, and the other sees none.
static void check_masks(void) {
  const float k[] = {1, NAN, 3};
  const float v[] = {5, NAN, 7};
  const float mask[] = {-1e9f, -INFINITY, 0, -INFINITY, -INFINITY, -INFINITY};
  const rvvk_attention masked = {1, 1, 1, 2, 3, .mask = mask, .mask_stride = 3};
  float y[] = {-1, -1};
  EXPECT(type->init(1, 1, 3, cache) == RVVK_OK);
  EXPECT(type->append(cache, 0, 3, k, 1, v, 1) == RVVK_OK);
  EXPECT(type->attend(&masked, (float[]){1e6f, 1}, 1, cache, y, 1, NULL) == RVVK_OK);
  EXPECT(y[0] == 7 && y[1] == 0);
}

// At position 1,000,000 the pairs turn by 10^6 and 10^4 radians.
static void check_rope(rvvk_rope_pairing pairing) {
  const rvvk_rope rope = {.pairing = pairing, .head_size = 5, .rotary_size = 4, .theta = 1e4};
  const bool halves = pairing == RVVK_ROPE_HALVES;
  float table[4];
  float x[] = {1, halves ? 2 : 0, halves ? 0 : 2, 0, 9};
  EXPECT(rvvk_f32_rope_table(&rope, 1000000, 1, table) == RVVK_OK);
  BETWEEN_MARKS(EXPECT(rvvk_f32_rope(&rope, 1, 1, table, x, 5, x, 5) == RVVK_OK));
  EXPECT(near(x[0], 0.93675213, 1e-6) && near(x[halves ? 2 : 1], -0.34999350, 1e-6));
  EXPECT(near(x[halves ? 1 : 2], -1.90431074, 1e-6) && near(x[3], -0.61122878, 1e-6) && x[4] == 9);
}

static uint32_t hash_of(const float *x, size_t count) {
  uint32_t hash = 0;
  for (size_t i = 0; i < count; i++) {
    uint32_t bits = 0;
    memcpy(&bits, x + i, sizeof bits);
    hash = (hash * 31) + bits;
  }
  return hash;
}

int main(int argc, char **argv) {
  EXPECT(argc >= 2 && rvvk_select(argv[1]) == RVVK_OK);
  check_rope(RVVK_ROPE_ADJACENT);
  check_rope(RVVK_ROPE_HALVES);
  BETWEEN_MARKS(EXPECT(rvvk_f32_argmax(5, (float[]){-INFINITY, 1, 4, 4, -2}) == 2));
  fill_unevenly((float *)qkv, (argc > 2 ? TOKENS : 1) * QKV);
  for (type = types; type < types + 2; type++) {
    grow_cache(1);
    BETWEEN_MARKS(append(0));
    BETWEEN_MARKS(attend_one(0));
    if (argc > 2) {
      check_generation();
      check_masks();
      printf("%08x\n", hash_of(at_once[PAST], PROMPT * WIDTH));
    }
  }
  free(cache);
  return 0;
}
