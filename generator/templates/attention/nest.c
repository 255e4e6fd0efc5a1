// Attention with a running softmax. A row is one head of one query, and a panel is some rows that
// read the same head of the cache. A panel takes the tokens a span at a time: each of its tiles
// scores them, turns the scores into weights, and adds the weighted values to its outputs. Spans
// start at fixed tokens, so a row's result does not depend on the rows beside it.

#include "rvvk_attention_nest.h"
#include "rvvk_half.h"
#include "rvvk_strided_rows.h"

enum { RVVK_SPAN = 4 * RVVK_KV_BLOCK, RVVK_PANEL_ROWS = 28 };

// The scores of this many rows wait at once. A line between rows spreads them over L1's sets.
enum { RVVK_ROWS_IN_SCRATCH = 24, RVVK_ROWS_ON_STACK = 4, RVVK_SCORES_STRIDE = RVVK_SPAN + 16 };

// A tile reads a strip of each token's values, and prefetchers follow only a short stride. Longer
// values are fetched in order first, half of L1 at a time.
enum { RVVK_LINE_BYTES = 64, RVVK_SHORT_STRIDE_BYTES = 256, RVVK_FETCH_BYTES = 16384 };

// More queries than this, with their outputs and the cache, will not all be in L2.
enum { RVVK_CACHED_QUERY_BYTES = 192 * 1024 };

// Each array has an entry for each row.
typedef struct {
  size_t most_rows, kv_head;
  const float **q, **masks;
  float **y, **scores;
  rvvk_range *seen;      // from the first token to the last
  float *largest, *sum;  // of the scores and the weights so far
  // These are kept at a tile's first row.
  rvvk_range *seen_by_tile;
  bool *is_done;
} rvvk_attention_panel;

#define RVVK_DECLARE_PANEL(panel, rows)                                                    \
  const float *panel_q[rows], *masks[rows];                                                \
  float *panel_y[rows], *row_scores[rows];                                                 \
  rvvk_range seen[rows], seen_by_tile[rows];                                               \
  float largest[rows], sum[rows];                                                          \
  bool is_done[rows];                                                                      \
  rvvk_attention_panel panel = {rows, 0,       panel_q, masks,        panel_y, row_scores, \
                                seen, largest, sum,     seen_by_tile, is_done}

typedef struct {
  const rvvk_attention_steps *steps;
  const rvvk_attention *attention;
  const float *q;
  const char *cache;
  float *y;
  size_t q_stride, y_stride;
  rvvk_kv_shape shape;
  size_t group;                  // heads for each of the cache's
  size_t block_stride;           // in elements
  size_t tile_rows, batch_rows;  // a batch is the tiles that share a fetch of values
  size_t fetched_tokens;         // at a time, or 0
  bool fetches_queries;
  float scales[RVVK_ATTENTION_TILE_ROWS];  // all the same
} rvvk_attention_call;

static inline bool rvvk_no_tokens(rvvk_range range) { return range.begin >= range.end; }

static inline rvvk_range rvvk_within(rvvk_range range, size_t first, size_t count) {
  return (rvvk_range){RVVK_MAX(range.begin, first), RVVK_MIN(range.end, first + count)};
}

// Its ends leave any other range as it is in rvvk_tokens_of_both.
static const rvvk_range RVVK_NO_TOKENS = {SIZE_MAX, 0};

static inline rvvk_range rvvk_tokens_of_both(rvvk_range a, rvvk_range b) {
  return (rvvk_range){RVVK_MIN(a.begin, b.begin), RVVK_MAX(a.end, b.end)};
}

static inline bool rvvk_is_hidden(const float *mask, size_t token) {
  return mask && mask[token] == -INFINITY;
}

static inline rvvk_range rvvk_seen_by_query(const rvvk_attention *attention, size_t query,
                                            const float *mask) {
  rvvk_range seen = {0,
                     attention->tokens - (attention->causal ? attention->queries - 1 - query : 0)};
  if (!mask) {
    return seen;
  }
  while (seen.end > 0 && rvvk_is_hidden(mask, seen.end - 1)) {
    seen.end--;
  }
  while (seen.begin < seen.end && rvvk_is_hidden(mask, seen.begin)) {
    seen.begin++;
  }
  return rvvk_no_tokens(seen) ? RVVK_NO_TOKENS : seen;
}

// The next three take one tile's `rows`, and tokens of one span.
RVVK_INLINE void rvvk_score(const rvvk_attention_call *call, const rvvk_attention_panel *panel,
                            rvvk_range rows, rvvk_range tokens) {
  const size_t n = call->shape.head_size, span = tokens.begin / RVVK_SPAN * RVVK_SPAN;
  const rvvk_attention_tile tile = {
      .rows = rows.end - rows.begin,
      .depth = {0, n, 0},
      .columns = {tokens.begin - span, tokens.end - span, call->block_stride - RVVK_KV_BLOCK},
      .a = panel->q + rows.begin,
      .b = call->cache + rvvk_kv_key_offset(&call->shape, panel->kv_head, span),
      .b_stride = RVVK_KV_BLOCK,
      .c = panel->scores + rows.begin,
      .factors = call->scales};
  (void)call->steps->multiply(&tile);
}

RVVK_INLINE void rvvk_weigh(const rvvk_attention_call *call, rvvk_attention_panel *panel,
                            rvvk_range rows, rvvk_range tokens) {
  const bool is_first = tokens.begin == panel->seen_by_tile[rows.begin].begin;
  float *const largest = panel->largest + rows.begin, *const sum = panel->sum + rows.begin;
  float earlier[RVVK_ATTENTION_TILE_ROWS], added[RVVK_ATTENTION_TILE_ROWS];
  const rvvk_attention_scores tile = {.rows = rows.end - rows.begin,
                                      .span = tokens.begin / RVVK_SPAN * RVVK_SPAN,
                                      .tokens = tokens,
                                      .scores = panel->scores + rows.begin,
                                      .masks = panel->masks + rows.begin,
                                      .seen = panel->seen + rows.begin,
                                      .largest = largest,
                                      .sums = is_first ? sum : added};
  if (is_first) {
    call->steps->weigh(&tile);
    return;
  }
  memcpy(earlier, largest, tile.rows * sizeof *earlier);
  call->steps->weigh(&tile);
  for (size_t i = 0; i < tile.rows; i++) {
    if (sum[i] > 0 && largest[i] > earlier[i]) {
      const float factor = expf(earlier[i] - largest[i]);
      call->steps->rescale(call->shape.head_size, panel->y[rows.begin + i], factor);
      sum[i] *= factor;
    }
    sum[i] += added[i];
  }
}

// With the tile's last tokens, it also divides by the sums of the weights.
RVVK_INLINE void rvvk_add_values(const rvvk_attention_call *call, rvvk_attention_panel *panel,
                                 rvvk_range rows, rvvk_range tokens) {
  const size_t n = call->shape.head_size, span = tokens.begin / RVVK_SPAN * RVVK_SPAN;
  const rvvk_range seen = panel->seen_by_tile[rows.begin];
  const bool is_last = tokens.end == seen.end;
  float factors[RVVK_ATTENTION_TILE_ROWS];
  for (size_t i = rows.begin; i < rows.end && is_last; i++) {
    factors[i - rows.begin] = 1 / panel->sum[i];
  }
  const rvvk_attention_tile tile = {
      .rows = rows.end - rows.begin,
      .depth = {tokens.begin - span, tokens.end - span, call->block_stride - RVVK_KV_BLOCK * n},
      .columns = {0, n, 0},
      .a = (const float *const *)panel->scores + rows.begin,
      .b = call->cache + rvvk_kv_value_offset(&call->shape, panel->kv_head, span),
      .b_stride = n,
      .c = panel->y + rows.begin,
      .adds = tokens.begin > seen.begin,
      .factors = is_last ? factors : NULL,
      .is_output = is_last};
  panel->is_done[rows.begin] = call->steps->multiply(&tile);
}

// For a row on its own: it does not even read the values of the tokens that its mask hides.
RVVK_NOINLINE static void rvvk_add_seen_values(const rvvk_attention_call *call,
                                               rvvk_attention_panel *panel, size_t row,
                                               rvvk_range tokens) {
  for (rvvk_range run = tokens; run.begin < tokens.end; run.begin = run.end + 1) {
    run.end = run.begin;
    while (run.end < tokens.end && !rvvk_is_hidden(panel->masks[row], run.end)) {
      run.end++;
    }
    if (!rvvk_no_tokens(run)) {
      rvvk_add_values(call, panel, (rvvk_range){row, row + 1}, run);
    }
  }
}

// Has the lines on their way to L1, in order and several at once.
static inline void rvvk_fetch(const volatile void *data, size_t bytes) {
  for (size_t i = 0; i < bytes; i += RVVK_LINE_BYTES) {
    (void)((const volatile char *)data)[i];
  }
}

// For tokens of one block.
static void rvvk_fetch_values(const rvvk_attention_call *call, size_t kv_head, rvvk_range tokens) {
  rvvk_fetch(call->cache + rvvk_kv_value_offset(&call->shape, kv_head, tokens.begin),
             (tokens.end - tokens.begin) * call->shape.head_size * call->shape.element_size);
}

// A tile takes its queries a float at a time, and would wait for each line in turn.
static void rvvk_fetch_queries(const rvvk_attention_call *call, const rvvk_attention_panel *panel,
                               rvvk_range rows) {
  for (size_t i = rows.begin; i < rows.end; i++) {
    rvvk_fetch(panel->q[i], call->shape.head_size * sizeof(float));
  }
}

// Takes a batch of tiles through the tokens of one span.
RVVK_INLINE void rvvk_attend_batch(const rvvk_attention_call *call, rvvk_attention_panel *panel,
                                   rvvk_range batch, rvvk_range span, bool skips_hidden) {
  for (size_t i = batch.begin; i < batch.end; i += call->tile_rows) {
    const rvvk_range rows = rvvk_within(batch, i, call->tile_rows);
    const rvvk_range tokens =
        rvvk_within(panel->seen_by_tile[i], span.begin, span.end - span.begin);
    if (!rvvk_no_tokens(tokens)) {
      rvvk_score(call, panel, rows, tokens);
      rvvk_weigh(call, panel, rows, tokens);
    }
  }
  const size_t run = call->fetched_tokens ? call->fetched_tokens : RVVK_SPAN;
  for (size_t first = span.begin & -run; first < span.end; first += run) {
    if (call->fetched_tokens) {
      rvvk_fetch_values(call, panel->kv_head, rvvk_within(span, first, run));
    }
    for (size_t i = batch.begin; i < batch.end; i += call->tile_rows) {
      const rvvk_range tokens = rvvk_within(panel->seen_by_tile[i], first, run);
      if (skips_hidden) {
        rvvk_add_seen_values(call, panel, i, tokens);
      } else if (!rvvk_no_tokens(tokens)) {
        rvvk_add_values(call, panel, rvvk_within(batch, i, call->tile_rows), tokens);
      }
    }
  }
}

// A tile is not done if it sees no token, or if any of its outputs is not finite.
static void rvvk_attend_rows(const rvvk_attention_call *call, rvvk_attention_panel *panel,
                             rvvk_range rows, bool skips_hidden) {
  rvvk_range all = RVVK_NO_TOKENS;
  for (size_t first = rows.begin; first < rows.end; first += call->tile_rows) {
    rvvk_range seen = RVVK_NO_TOKENS;
    for (size_t i = first, end = RVVK_MIN(first + call->tile_rows, rows.end); i < end; i++) {
      panel->largest[i] = -FLT_MAX;  // finite, so that a score of -inf less this is not NaN
      seen = rvvk_tokens_of_both(seen, panel->seen[i]);
    }
    panel->seen_by_tile[first] = seen;
    panel->is_done[first] = false;
    all = rvvk_tokens_of_both(all, seen);
  }
  for (size_t span = all.begin / RVVK_SPAN * RVVK_SPAN; span < all.end; span += RVVK_SPAN) {
    for (size_t first = rows.begin; first < rows.end; first += call->batch_rows) {
      if (call->fetches_queries && span <= all.begin) {
        // The next batch's come while this one runs.
        const size_t next = first + call->batch_rows, from = first == rows.begin ? first : next;
        rvvk_fetch_queries(call, panel, rvvk_within(rows, from, next + call->batch_rows - from));
      }
      rvvk_attend_batch(call, panel, rvvk_within(rows, first, call->batch_rows),
                        rvvk_within(all, span, RVVK_SPAN), skips_hidden);
    }
  }
}

static double rvvk_cached(const rvvk_attention_call *call, size_t offset, size_t index) {
  const void *first = call->cache + offset;
  return (double)(call->shape.element_size == sizeof(float)
                      ? ((const float *)first)[index]
                      : rvvk_half_to_float(((const rvvk_f16 *)first)[index]));
}

// For the rare row whose scores or sums are too much for a float. Its output is a running mean,
// which cannot overflow.
static void rvvk_attend_in_doubles(const rvvk_attention_call *call,
                                   const rvvk_attention_panel *panel, size_t row) {
  const size_t n = call->shape.head_size;
  const float *q = panel->q[row], *mask = panel->masks[row];
  float *y = memset(panel->y[row], 0, n * sizeof *y);
  double largest = -DBL_MAX, sum = 0;
  for (size_t token = panel->seen[row].begin; token < panel->seen[row].end; token++) {
    const size_t key = rvvk_kv_key_offset(&call->shape, panel->kv_head, token),
                 value = rvvk_kv_value_offset(&call->shape, panel->kv_head, token);
    double score = 0;
    for (size_t i = 0; i < n; i++) {
      score += (double)q[i] * rvvk_cached(call, key, i * RVVK_KV_BLOCK);
    }
    score = score * (double)call->scales[0] + (mask ? (double)mask[token] : 0);
    if (rvvk_is_hidden(mask, token) || score < -DBL_MAX) {
      continue;
    }
    const double before = score > largest ? sum * exp(largest - score) : sum;
    largest = RVVK_MAX(score, largest);
    const double weight = exp(score - largest);
    sum = before + weight;
    for (size_t i = 0; i < n; i++) {
      y[i] = (float)((before * (double)y[i] + weight * rvvk_cached(call, value, i)) / sum);
    }
  }
}

// For a row of a tile that is not done.
RVVK_NOINLINE static void rvvk_mend_row(const rvvk_attention_call *call,
                                        rvvk_attention_panel *panel, size_t row) {
  if (!rvvk_no_tokens(panel->seen[row]) && panel->sum[row] > 0) {
    bool is_finite = true;
    for (size_t i = 0; i < call->shape.head_size; i++) {
      is_finite &= isfinite(panel->y[row][i]) != 0;
    }
    if (is_finite) {
      return;
    }
    // A hidden token's weight is 0, but 0 times an infinity or a NaN is NaN.
    rvvk_attend_rows(call, panel, (rvvk_range){row, row + 1}, true);
    if (panel->is_done[row]) {
      return;
    }
  }
  rvvk_attend_in_doubles(call, panel, row);
}

// The rows of one head of the cache are numbered by query, and then by head.
static void rvvk_attend_panel(const rvvk_attention_call *call, rvvk_attention_panel *panel,
                              size_t first, size_t count) {
  const rvvk_attention attention = *call->attention;
  const size_t group = call->group, n = attention.head_size;
  size_t query = first / group, head = first % group;
  const float *q = call->q + query * call->q_stride + panel->kv_head * group * n;
  float *y = call->y + query * call->y_stride + panel->kv_head * group * n;
  for (size_t i = 0;; query++, head = 0, q += call->q_stride, y += call->y_stride) {
    const float *mask = attention.mask ? attention.mask + query * attention.mask_stride : NULL;
    const rvvk_range seen = rvvk_seen_by_query(&attention, query, mask);
    for (size_t offset = head * n; head < group && i < count; head++, i++, offset += n) {
      panel->q[i] = q + offset;
      panel->y[i] = y + offset;
      panel->masks[i] = mask;
      panel->seen[i] = seen;
    }
    if (i == count) {
      break;
    }
  }
  rvvk_attend_rows(call, panel, (rvvk_range){0, count}, false);
  for (size_t tile = 0; tile < count; tile += call->tile_rows) {
    const size_t end = panel->is_done[tile] ? tile : RVVK_MIN(tile + call->tile_rows, count);
    for (size_t row = tile; row < end; row++) {
      rvvk_mend_row(call, panel, row);
    }
  }
}

// A piece is some rows of one head of the cache. They share their loads, so pieces are as large as
// a panel, unless smaller ones would give work to parts that have less.
static size_t rvvk_rows_in_a_piece(size_t kv_heads, size_t head_rows, size_t parts) {
  if (parts == 1) {
    return RVVK_PANEL_ROWS;
  }
  const size_t fewest = kv_heads * ((head_rows - 1) / RVVK_PANEL_ROWS + 1);
  const size_t most = ((fewest - 1) / parts + 1) * parts;
  return (head_rows - 1) / (most / kv_heads) + 1;
}

// Given room for the scores of `score_rows` rows.
static void rvvk_choose_blocks(rvvk_attention_call *call, size_t score_rows) {
  const size_t token_bytes = call->shape.head_size * call->shape.element_size;
  call->batch_rows = call->tile_rows = RVVK_MIN(call->steps->tile_rows, score_rows);
  call->fetches_queries =
      call->attention->queries * call->attention->heads * call->shape.head_size * sizeof(float) >
      RVVK_CACHED_QUERY_BYTES;
  if (token_bytes > RVVK_SHORT_STRIDE_BYTES) {
    call->batch_rows = score_rows / call->tile_rows * call->tile_rows;
    call->fetched_tokens = RVVK_KV_BLOCK;
    while (call->fetched_tokens > 8 && call->fetched_tokens * token_bytes > RVVK_FETCH_BYTES) {
      call->fetched_tokens /= 2;
    }
  }
}

// Later queries see more tokens, so pieces are dealt to the parts to and fro, not in even shares.
static void rvvk_attend_part(rvvk_attention_call *call, const rvvk_work *work,
                             rvvk_attention_panel *panel, float *scores, size_t score_rows) {
  const size_t parts = work ? RVVK_MAX(work->parts, 1) : 1;
  const size_t head_rows = call->attention->queries * call->group;
  rvvk_choose_blocks(call, score_rows);
  for (size_t i = 0, place = 0; i < RVVK_MIN(head_rows, panel->most_rows); i++) {
    panel->scores[i] = scores + place * RVVK_SCORES_STRIDE;
    place = place + 1 < call->batch_rows ? place + 1 : 0;
  }
  const size_t piece_rows = rvvk_rows_in_a_piece(call->shape.kv_heads, head_rows, parts);
  const size_t per_head = (head_rows - 1) / piece_rows + 1,
               pieces = per_head * call->shape.kv_heads;
  for (size_t dealt = 0, part = work ? work->part : 0; dealt < pieces;
       dealt += parts, part = parts - 1 - part) {
    if (part >= pieces - dealt) {
      return;
    }
    panel->kv_head = (dealt + part) / per_head;
    const size_t begin = (dealt + part - panel->kv_head * per_head) * piece_rows,
                 end = RVVK_MIN(begin + piece_rows, head_rows);
    for (size_t row = begin; row < end; row += panel->most_rows) {
      rvvk_attend_panel(call, panel, row, RVVK_MIN(end - row, panel->most_rows));
    }
  }
}

RVVK_NOINLINE static void rvvk_attend_in_scratch(rvvk_attention_call *call, const rvvk_work *work) {
  RVVK_DECLARE_PANEL(panel, RVVK_PANEL_ROWS);
  rvvk_attend_part(call, work, &panel, work->scratch, RVVK_ROWS_IN_SCRATCH);
}

RVVK_NOINLINE static void rvvk_attend_on_stack(rvvk_attention_call *call, const rvvk_work *work) {
  _Alignas(64) float scores[RVVK_ROWS_ON_STACK * RVVK_SCORES_STRIDE];
  RVVK_DECLARE_PANEL(panel, RVVK_ROWS_ON_STACK);
  rvvk_attend_part(call, work, &panel, scores, RVVK_ROWS_ON_STACK);
}

static bool rvvk_bad_attention(const rvvk_attention *attention) {
  return !attention || !isfinite(attention->scale) ||
         (attention->causal && attention->queries > attention->tokens) ||
         (attention->heads > 0 &&
          (attention->kv_heads == 0 || attention->heads % attention->kv_heads != 0));
}

size_t rvvk_attention_scratch_bytes(const rvvk_attention *attention) {
  return rvvk_attention_rows(attention) > RVVK_ROWS_ON_STACK
             ? sizeof(float) * RVVK_ROWS_IN_SCRATCH * RVVK_SCORES_STRIDE
             : 0;
}

// Checks the operands of a call that is not empty, and reads the cache's shape.
static rvvk_status rvvk_check_attention(rvvk_attention_call *call) {
  const rvvk_attention *attention = call->attention;
  if (rvvk_too_many(attention->heads, attention->head_size)) {
    return RVVK_TOO_LARGE;
  }
  if (call->q == call->y) {
    return RVVK_INVALID_ARGUMENT;
  }
  rvvk_status status =
      rvvk_check_rows_in_and_out(attention->queries, attention->heads * attention->head_size,
                                 call->q, call->q_stride, call->y, call->y_stride);
  if (status == RVVK_OK && attention->mask) {
    status = rvvk_check_input_rows(attention->queries, attention->tokens, attention->mask,
                                   attention->mask_stride);
  }
  if (status == RVVK_OK) {
    status = rvvk_kv_read_shape(call->cache, call->steps->element_size, &call->shape);
  }
  if (status != RVVK_OK) {
    return status;
  }
  if (call->shape.kv_heads != attention->kv_heads ||
      call->shape.head_size != attention->head_size) {
    return RVVK_BAD_WEIGHTS;
  }
  return attention->tokens > call->shape.capacity ? RVVK_TOO_LARGE : RVVK_OK;
}

rvvk_status rvvk_attend(const rvvk_attention_steps *steps, const rvvk_attention *attention,
                        const float *q, size_t q_stride, const void *cache, float *y,
                        size_t y_stride, const rvvk_work *work) {
  if (rvvk_bad_attention(attention) || rvvk_bad_work(work)) {
    return RVVK_INVALID_ARGUMENT;
  }
  if (attention->queries == 0 || attention->heads == 0 || attention->head_size == 0) {
    return RVVK_OK;
  }
  rvvk_attention_call call = {.steps = steps,
                              .attention = attention,
                              .q = q,
                              .cache = cache,
                              .y = y,
                              .q_stride = q_stride,
                              .y_stride = y_stride};
  const rvvk_status status = rvvk_check_attention(&call);
  if (status != RVVK_OK) {
    return status;
  }
  call.group = attention->heads / attention->kv_heads;
  call.block_stride = 2 * attention->kv_heads * attention->head_size * RVVK_KV_BLOCK;
  const float scale =
      attention->scale != 0 ? attention->scale : (float)(1 / sqrt((double)attention->head_size));
  for (size_t i = 0; i < RVVK_ATTENTION_TILE_ROWS; i++) {
    call.scales[i] = scale;
  }
  const size_t bytes = rvvk_attention_scratch_bytes(attention);
  if (bytes > 0 && work && work->scratch && work->scratch_size >= bytes &&
      (uintptr_t)work->scratch % _Alignof(float) == 0) {
    rvvk_attend_in_scratch(&call, work);
  } else {
    rvvk_attend_on_stack(&call, work);
  }
  return RVVK_OK;
}
