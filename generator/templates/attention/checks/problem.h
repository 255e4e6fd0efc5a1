// Problems for attention, each hard in another way.

#ifndef ATTENTION_PROBLEM_H
#define ATTENTION_PROBLEM_H

#include <float.h>

#include "cache.h"
#include "rows.h"

enum inputs {
  PLAIN,
  LARGE_SCORES,   // thousands, of which most lie close together
  HUGE_QUERIES,   // far beyond f16's range, as the scores are
  TINY_QUERIES,   // far below it, with a negative scale to make up
  RISING_SCORES,  // so that the largest keeps changing
  LARGE_VALUES,
  INPUTS,
};

enum mask {
  NO_MASK,
  HOLES,   // any token may be hidden; some from all, and those hold NaN or infinities
  WINDOW,  // each query sees a few tokens in a row, or none
  SHARED,  // as HOLES, in one row for all
  FINITE,  // the lowest float stands in for -inf
  MASKS,
};

struct problem {
  rvvk_attention attention;
  struct cache cache;
  struct rows q;
};

static inline double mask_at(const rvvk_attention *a, size_t query, size_t token) {
  if (a->causal && token + a->queries > a->tokens + query) {
    return -INFINITY;
  }
  return a->mask ? a->mask[(query * a->mask_stride) + token] : 0;
}

static inline void fill_cache(const struct cache *cache, size_t tokens, enum inputs inputs) {
  const double largest = inputs == LARGE_VALUES ? fmin(ELEMENT_MAX, 1e33) : 2;
  for (size_t head = 0; head < cache->kv_heads; head++) {
    for (size_t token = 0; token < tokens; token++) {
      element *key = key_of(cache, head, token);
      element *value = value_row_of(cache, head, token);
      for (size_t i = 0; i < cache->head_size; i++) {
        key[i * BLOCK] = element_of(random_between(-2, 2));
        value[i] = element_of(random_between(-largest, largest));
      }
      if (inputs == LARGE_SCORES) {
        key[0] = element_of(random_below(8) ? 4000 : -4000);
      } else if (inputs == RISING_SCORES) {
        key[0] = element_of((double)token / 8);
      }
    }
  }
}

static inline void poison(const struct cache *cache, size_t token) {
  static const double poisons[] = {NAN, INFINITY, -INFINITY};
  const size_t head = random_below(cache->kv_heads);
  key_of(cache, head, token)[random_below(cache->head_size) * BLOCK] =
      element_of(poisons[random_below(3)]);
  value_row_of(cache, head, token)[random_below(cache->head_size)] =
      element_of(poisons[random_below(3)]);
}

static inline void fill_mask_row(float *row, size_t tokens, enum mask kind) {
  const size_t first = random_below(tokens);
  const size_t count = random_below(4) ? random_below(tokens + 1) : 0;
  const float hidden = kind == FINITE ? -FLT_MAX : -INFINITY;
  for (size_t token = 0; token < tokens; token++) {
    const bool is_seen = kind == WINDOW ? token - first < count : random_below(3);
    row[token] = is_seen ? (float)random_between(-3, 3) : hidden;
  }
}

static inline void add_mask(struct problem *p, enum mask kind) {
  const size_t tokens = p->attention.tokens;
  const struct rows mask = new_rows(kind == SHARED ? 1 : p->attention.queries, tokens);
  for (size_t row = 0; row < mask.count; row++) {
    fill_mask_row(row_of(&mask, row), tokens, kind);
  }
  for (size_t token = 0; token < tokens && (kind == HOLES || kind == SHARED); token++) {
    if (random_below(16) == 0) {
      poison(&p->cache, token);
      for (size_t row = 0; row < mask.count; row++) {
        row_of(&mask, row)[token] = -INFINITY;
      }
    }
  }
  p->attention.mask = mask.x;
  p->attention.mask_stride = kind == SHARED ? 0 : mask.stride;
}

// `shape` has the sizes, and says whether it is causal.
static inline struct problem new_problem(rvvk_attention shape, enum inputs inputs, enum mask mask) {
  const double largest = inputs == HUGE_QUERIES ? 1e25 : inputs == TINY_QUERIES ? 1e-25 : 2;
  struct problem p = {shape, new_cache(shape.kv_heads, shape.head_size, shape.tokens),
                      random_rows(shape.queries, shape.heads * shape.head_size, largest)};
  p.attention.scale = inputs == TINY_QUERIES ? -1e25f : inputs == LARGE_SCORES ? 0.7f : 0;
  fill_cache(&p.cache, shape.tokens, inputs);
  if (mask != NO_MASK) {
    add_mask(&p, mask);
  }
  return p;
}

#endif  // ATTENTION_PROBLEM_H
