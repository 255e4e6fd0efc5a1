// Attention in double precision, and the spec's bound around it.

#ifndef ATTENTION_REFERENCE_H
#define ATTENTION_REFERENCE_H

#include "problem.h"

struct seen_token {
  const element *value;
  double score, slack;  // how far the score may be off
  double weight, highest, lowest;
};

static inline size_t score_tokens(const struct problem *p, size_t query, size_t head,
                                  struct seen_token *seen) {
  const rvvk_attention *a = &p->attention;
  const size_t kv_head = head / (a->heads / a->kv_heads);
  const float *q = row_of(&p->q, query) + (head * a->head_size);
  const double scale = a->scale != 0 ? a->scale : 1 / sqrt((double)a->head_size);
  size_t count = 0;
  for (size_t token = 0; token < a->tokens; token++) {
    const double mask = mask_at(a, query, token);
    if (mask == -INFINITY) {
      continue;
    }
    const element *key = key_of(&p->cache, kv_head, token);
    double dot = 0;
    double size = 0;
    for (size_t i = 0; i < a->head_size; i++) {
      const double product = q[i] * value_of(key[i * BLOCK]);
      dot += product;
      size += fabs(product);
    }
    seen[count++] = (struct seen_token){
        .value = value_row_of(&p->cache, kv_head, token),
        .score = (scale * dot) + mask,
        .slack = (double)(a->head_size + 4) * 0x1p-24 * ((fabs(scale) * size) + fabs(mask))};
  }
  return count;
}

// The sum of the exponentials is `sum` e^largest.
struct total {
  double largest, sum;
};

// Of the scores, each moved by `direction` times its slack.
static inline struct total total_of(const struct seen_token *seen, size_t count, double direction) {
  struct total total = {-INFINITY, 0};
  for (size_t j = 0; j < count; j++) {
    total.largest = fmax(total.largest, seen[j].score + (direction * seen[j].slack));
  }
  for (size_t j = 0; j < count; j++) {
    total.sum += exp(seen[j].score + (direction * seen[j].slack) - total.largest);
  }
  return total;
}

// Finds each weight and the range that the slack leaves it. Returns the heaviest token.
static inline const struct seen_token *weigh_tokens(struct seen_token *seen, size_t count) {
  const struct total exact = total_of(seen, count, 0);
  const struct total low = total_of(seen, count, -1);
  const struct total high = total_of(seen, count, 1);
  const struct seen_token *heaviest = seen;
  for (struct seen_token *x = seen; x < seen + count; x++) {
    x->weight = exp(x->score - exact.largest) / exact.sum;
    x->highest = fmin(exp(x->score + x->slack - low.largest) / low.sum, 1);
    x->lowest = exp(x->score - x->slack - high.largest) / high.sum;
    heaviest = x->score > heaviest->score ? x : heaviest;
  }
  return heaviest;
}

// `seen` is room for all the tokens.
static inline void judge_head(const struct problem *p, size_t query, size_t head, const float *y,
                              struct seen_token *seen) {
  const size_t count = score_tokens(p, query, head, seen);
  const struct seen_token *heaviest = weigh_tokens(seen, count);
  const double rounding = (double)((3 * p->attention.tokens) + 512) * 0x1p-24;
  for (size_t i = 0; i < p->attention.head_size; i++) {
    // Weights add up to 1, so what one gains the heaviest may be taken to lose.
    const double pivot = count ? value_of(heaviest->value[i]) : 0;
    double exact = 0;
    double allowed = count ? FLT_MIN : 0;
    for (const struct seen_token *x = seen; x < seen + count; x++) {
      const double value = value_of(x->value[i]);
      exact += x->weight * value;
      allowed += fmax(x->highest - x->weight, x->weight - x->lowest) * fabs(value - pivot);
      allowed += ((rounding * x->highest) + 0x1p-125) * fabs(value);
    }
    const double error = fabs(y[i] - exact);
    if (!(error <= allowed)) {
      fail("gives %.9g, not %.9g, at %zu of head %zu of query %zu, which sees %zu of %zu tokens",
           y[i], exact, i, head, query, count, p->attention.tokens);
    }
    if (error > worst_share() * allowed) {
      note_error(error / allowed, "%.2g, where the bound is %.2g", error, allowed);
    }
  }
}

#endif  // ATTENTION_REFERENCE_H
