// Checks that an append puts each element where the manual says, and touches nothing else.

#include "cache.h"
#include "rows.h"
#include "shared/lengths.h"

static element stored(double x) {
  return element_of(isfinite(x) ? fmin(fmax(x, -ELEMENT_MAX), ELEMENT_MAX) : x);
}

static void check_append(kernel_function *append, size_t kv_heads, size_t head_size,
                         size_t position, size_t tokens) {
  const struct cache cache = new_cache(kv_heads, head_size, position + tokens);
  const struct cache wanted = new_cache(kv_heads, head_size, position + tokens);
  // Halves saturate on the first, and are subnormal on the last.
  static const double sizes[] = {1e5, 4, 1e-5};
  const struct rows k = random_rows(tokens, kv_heads * head_size, sizes[random_below(3)]);
  const struct rows v = random_rows(tokens, kv_heads * head_size, sizes[random_below(3)]);
  for (size_t token = 0; token < tokens; token++) {
    for (size_t head = 0; head < kv_heads; head++) {
      element *key = key_of(&wanted, head, position + token);
      element *value = value_row_of(&wanted, head, position + token);
      for (size_t i = 0; i < head_size; i++) {
        key[i * BLOCK] = stored(row_of(&k, token)[(head * head_size) + i]);
        value[i] = stored(row_of(&v, token)[(head * head_size) + i]);
      }
    }
  }
  expect_status_of("a good call",
                   append(cache.start, position, tokens, k.x, k.stride, v.x, v.stride), RVVK_OK);
  if (!same_bytes(cache.start, wanted.start, cache.bytes)) {
    fail("is wrong for %zu tokens at %zu, with heads of %zu", tokens, position, head_size);
  }
  count_cases(2 * tokens * k.n);
  release_buffers();
}

static void check_refusals(kernel_function *append) {
  const struct cache cache = new_cache(2, 3, 5);
  const struct cache before = new_cache(2, 3, 5);
  const float x[12] = {0};
  char *start = cache.start;
  expect_status_of("no tokens", append(start, 0, 0, NULL, 0, NULL, 0), RVVK_OK);
  expect_status_of("no cache", append(NULL, 0, 1, x, 6, x, 6), RVVK_INVALID_ARGUMENT);
  expect_status_of("a misaligned cache", append(start + 2, 0, 1, x, 6, x, 6),
                   RVVK_INVALID_ARGUMENT);
  expect_status_of("no keys", append(start, 0, 1, NULL, 6, x, 6), RVVK_INVALID_ARGUMENT);
  expect_status_of("no values", append(start, 0, 1, x, 6, NULL, 6), RVVK_INVALID_ARGUMENT);
  expect_status_of("a full cache", append(start, 4, 2, x, 6, x, 6), RVVK_TOO_LARGE);
  expect_status_of("a huge position", append(start, SIZE_MAX, 2, x, 6, x, 6), RVVK_TOO_LARGE);
  expect_status_of("a huge stride", append(start, 0, 2, x, 6, x, SIZE_MAX), RVVK_TOO_LARGE);
  for (size_t byte = 0; byte <= 4; byte += 4) {
    start[byte] ^= 6;
    expect_status_of("another version or type", append(start, 0, 1, x, 6, x, 6), RVVK_BAD_WEIGHTS);
    start[byte] ^= 6;
  }
  expect_status_of("making no cache", cache_init(2, 3, 5, NULL), RVVK_INVALID_ARGUMENT);
  expect_status_of("a huge capacity", cache_init(2, 3, SIZE_MAX, start), RVVK_TOO_LARGE);
  expect_status_of("huge heads", cache_init(SIZE_MAX / 2, 4, 1, start), RVVK_TOO_LARGE);
  if (!same_bytes(start, before.start, cache.bytes)) {
    fail("wrote in a call that it refused");
  }
  release_buffers();
}

void check(any_function *kernel) {
  kernel_function *append = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_append(append, job_size("kv_heads"), job_size("head_size"), 0, job_size("tokens"));
    return;
  }
  for (struct lengths at = lengths_around(vector_bytes() / sizeof(float), 8); next_length(&at);) {
    check_append(append, 1, at.n, BLOCK - 1, 1);
  }
  check_append(append, 3, 5, BLOCK - 2, BLOCK + 3);
  check_append(append, 2, 0, 1, 2);
  if (conventions_apply()) {
    check_refusals(append);
  }
  for (struct rounds at = long_rounds(30); next_round(&at);) {
    check_append(append, 1 + random_below(3), 1 + random_below(150), random_below(150),
                 random_below(80));
  }
}

static struct cache cache;
static const float *keys, *values;

void prepare(void) {
  guard_starts(true);
  cache = new_cache(job_size("kv_heads"), job_size("head_size"), job_size("tokens"));
  keys = workload_floats(cache.capacity * cache.kv_heads * cache.head_size);
  values = workload_floats(cache.capacity * cache.kv_heads * cache.head_size);
}

void call(any_function *kernel) {
  const size_t n = cache.kv_heads * cache.head_size;
  ((kernel_function *)kernel)(cache.start, 0, cache.capacity, keys, n, values, n);
}
