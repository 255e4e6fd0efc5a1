// Attention with a running softmax. A row is one head of one query, and a panel is some rows that
// read the same head of the cache. A panel takes the tokens a span at a time: it scores them, turns
// the scores into weights, and adds the weighted values to its outputs. Spans start at fixed
// tokens, so a row's result does not depend on the rows beside it.

#include "rvvk_attention_nest.h"
#include "rvvk_half.h"
#include "rvvk_strided_rows.h"

enum { RVVK_SPAN = 4 * RVVK_KV_BLOCK, RVVK_ROWS_IN_SCRATCH = 24, RVVK_ROWS_ON_STACK = 4 };

// What follows the scores fills one line, which also spreads the rows over L1's sets.
typedef struct {
  float scores[RVVK_SPAN];
  const float *q, *mask;
  float *y;
  rvvk_range seen;          // from the first token that it sees to the last
  rvvk_range seen_by_tile;  // only in a tile's first row
  float largest, sum;       // of its scores and its weights so far
} rvvk_attention_row;

typedef struct {
  const rvvk_attention_steps *steps;
  const rvvk_attention *attention;
  const float *q;
  const char *cache;
  float *y;
  size_t q_stride, y_stride;
  rvvk_kv_shape shape;
  size_t group;  // heads for each of the cache's
  float scale;
} rvvk_attention_call;

static inline bool rvvk_no_tokens(rvvk_range range) { return range.begin >= range.end; }

static inline rvvk_range rvvk_tokens_within(rvvk_range range, size_t first, size_t count) {
  return (rvvk_range){RVVK_MAX(range.begin, first), RVVK_MIN(range.end, first + count)};
}

static inline bool rvvk_is_hidden(const float *mask, size_t token) {
  return mask && mask[token] == -INFINITY;
}

static rvvk_range rvvk_seen_by_query(const rvvk_attention *attention, size_t query,
                                     const float *mask) {
  rvvk_range seen = {0,
                     attention->tokens - (attention->causal ? attention->queries - 1 - query : 0)};
  while (seen.end > 0 && rvvk_is_hidden(mask, seen.end - 1)) {
    seen.end--;
  }
  while (seen.begin < seen.end && rvvk_is_hidden(mask, seen.begin)) {
    seen.begin++;
  }
  return seen;
}

static rvvk_range rvvk_seen_by_any(const rvvk_attention_row *rows, size_t count) {
  rvvk_range seen = {SIZE_MAX, 0};
  for (size_t i = 0; i < count; i++) {
    if (!rvvk_no_tokens(rows[i].seen)) {
      seen = (rvvk_range){RVVK_MIN(seen.begin, rows[i].seen.begin),
                          RVVK_MAX(seen.end, rows[i].seen.end)};
    }
  }
  return seen;
}

// This product and the next take one tile's rows, and tokens of one block.
static void rvvk_score(const rvvk_attention_call *call, size_t kv_head, rvvk_attention_row *rows,
                       size_t count, rvvk_range tokens) {
  rvvk_attention_tile tile;
  tile.rows = count;
  tile.depth = call->shape.head_size;
  tile.columns = tokens.end - tokens.begin;
  tile.b = call->cache + rvvk_kv_key_offset(&call->shape, kv_head, tokens.begin);
  tile.b_stride = RVVK_KV_BLOCK;
  tile.adds = false;
  tile.scale = call->scale;
  for (size_t i = 0; i < count; i++) {
    tile.a[i] = rows[i].q;
    tile.c[i] = rows[i].scores + tokens.begin % RVVK_SPAN;
  }
  call->steps->multiply(&tile);
}

static void rvvk_add_values(const rvvk_attention_call *call, size_t kv_head,
                            rvvk_attention_row *rows, size_t count, rvvk_range tokens) {
  rvvk_attention_tile tile;
  tile.rows = count;
  tile.depth = tokens.end - tokens.begin;
  tile.columns = tile.b_stride = call->shape.head_size;
  tile.b = call->cache + rvvk_kv_value_offset(&call->shape, kv_head, tokens.begin);
  tile.adds = true;
  for (size_t i = 0; i < count; i++) {
    tile.a[i] = rows[i].scores + tokens.begin % RVVK_SPAN;
    tile.c[i] = rows[i].y;
  }
  call->steps->multiply(&tile);
}

// For a row on its own: it does not even read the values of the tokens that its mask hides.
static void rvvk_add_seen_values(const rvvk_attention_call *call, size_t kv_head,
                                 rvvk_attention_row *row, size_t count, rvvk_range tokens) {
  for (rvvk_range run = tokens; run.begin < tokens.end; run.begin = run.end + 1) {
    run.end = run.begin;
    while (run.end < tokens.end && !rvvk_is_hidden(row->mask, run.end)) {
      run.end++;
    }
    if (!rvvk_no_tokens(run)) {
      rvvk_add_values(call, kv_head, row, count, run);
    }
  }
}

// Turns a row's scores into weights. Its tile reads those of `tokens`, which are of one span.
static void rvvk_weigh(const rvvk_attention_call *call, rvvk_attention_row *row,
                       rvvk_range tokens) {
  const size_t count = tokens.end - tokens.begin;
  const rvvk_range seen = rvvk_tokens_within(row->seen, tokens.begin, count);
  float *const first = row->scores + tokens.begin % RVVK_SPAN;
  if (rvvk_no_tokens(seen)) {
    memset(first, 0, count * sizeof *first);
    return;
  }
  const size_t before = seen.begin - tokens.begin, n = seen.end - seen.begin;
  if (n < count) {
    memset(first, 0, before * sizeof *first);
    memset(first + before + n, 0, (count - before - n) * sizeof *first);
  }
  if (row->mask) {
    call->steps->add_mask(n, first + before, row->mask + seen.begin);
  }
  const float earlier = row->largest;
  const float sum = call->steps->weigh(n, first + before, &row->largest);
  if (row->largest > earlier && row->sum > 0) {
    const float factor = expf(earlier - row->largest);
    call->steps->rescale(call->shape.head_size, row->y, factor);
    row->sum *= factor;
  }
  row->sum += sum;
}

typedef void rvvk_attention_product(const rvvk_attention_call *call, size_t kv_head,
                                    rvvk_attention_row *rows, size_t count, rvvk_range tokens);

// Every tile takes a block in turn, while that is in L1.
RVVK_INLINE void rvvk_multiply_span(const rvvk_attention_call *call, size_t kv_head,
                                    rvvk_attention_row *rows, size_t count, size_t span,
                                    rvvk_attention_product *product) {
  const size_t tile_rows = call->steps->tile_rows;
  for (size_t block = span; block < span + RVVK_SPAN; block += RVVK_KV_BLOCK) {
    for (size_t i = 0; i < count; i += tile_rows) {
      const rvvk_range tokens = rvvk_tokens_within(rows[i].seen_by_tile, block, RVVK_KV_BLOCK);
      if (!rvvk_no_tokens(tokens)) {
        product(call, kv_head, rows + i, RVVK_MIN(tile_rows, count - i), tokens);
      }
    }
  }
}

// Leaves the weighted sums of values in the rows' outputs.
static void rvvk_sum_panel(const rvvk_attention_call *call, size_t kv_head,
                           rvvk_attention_row *rows, size_t count,
                           rvvk_attention_product *add_values) {
  const size_t tile_rows = call->steps->tile_rows;
  for (size_t i = 0; i < count; i += tile_rows) {
    rows[i].seen_by_tile = rvvk_seen_by_any(rows + i, RVVK_MIN(tile_rows, count - i));
  }
  for (size_t i = 0; i < count; i++) {
    rows[i].largest = -FLT_MAX;  // finite, so that a score of -inf less this is not NaN
    rows[i].sum = 0;
    memset(rows[i].y, 0, call->shape.head_size * sizeof(float));
  }
  const rvvk_range all = rvvk_seen_by_any(rows, count);
  for (size_t span = all.begin / RVVK_SPAN * RVVK_SPAN; span < all.end; span += RVVK_SPAN) {
    rvvk_multiply_span(call, kv_head, rows, count, span, rvvk_score);
    for (size_t first = 0; first < count; first += tile_rows) {
      const rvvk_range tokens = rvvk_tokens_within(rows[first].seen_by_tile, span, RVVK_SPAN);
      for (size_t i = first; i < RVVK_MIN(first + tile_rows, count) && !rvvk_no_tokens(tokens);
           i++) {
        rvvk_weigh(call, &rows[i], tokens);
      }
    }
    rvvk_multiply_span(call, kv_head, rows, count, span, add_values);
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
RVVK_NOINLINE static void rvvk_attend_in_doubles(const rvvk_attention_call *call, size_t kv_head,
                                                 const rvvk_attention_row *row) {
  const size_t n = call->shape.head_size;
  double largest = -DBL_MAX, sum = 0;
  memset(row->y, 0, n * sizeof(float));
  for (size_t token = row->seen.begin; token < row->seen.end; token++) {
    const size_t key = rvvk_kv_key_offset(&call->shape, kv_head, token),
                 value = rvvk_kv_value_offset(&call->shape, kv_head, token);
    double score = 0;
    for (size_t i = 0; i < n; i++) {
      score += (double)row->q[i] * rvvk_cached(call, key, i * RVVK_KV_BLOCK);
    }
    score = score * (double)call->scale + (row->mask ? (double)row->mask[token] : 0);
    if (rvvk_is_hidden(row->mask, token) || score < -DBL_MAX) {
      continue;
    }
    const double before = score > largest ? sum * exp(largest - score) : sum;
    largest = RVVK_MAX(score, largest);
    const double weight = exp(score - largest);
    sum = before + weight;
    for (size_t i = 0; i < n; i++) {
      row->y[i] =
          (float)((before * (double)row->y[i] + weight * rvvk_cached(call, value, i)) / sum);
    }
  }
}

static void rvvk_finish_row(const rvvk_attention_call *call, size_t kv_head,
                            rvvk_attention_row *row) {
  const size_t n = call->shape.head_size;
  if (row->sum > 0) {
    if (call->steps->rescale(n, row->y, 1 / row->sum)) {
      return;
    }
    // A hidden token's weight is 0, but 0 times an infinity or a NaN is NaN.
    rvvk_sum_panel(call, kv_head, row, 1, rvvk_add_seen_values);
    if (call->steps->rescale(n, row->y, 1 / row->sum)) {
      return;
    }
  }
  rvvk_attend_in_doubles(call, kv_head, row);
}

// The rows of one head of the cache are numbered by query, and then by head.
static void rvvk_attend_panel(const rvvk_attention_call *call, size_t kv_head, size_t first,
                              rvvk_attention_row *rows, size_t count) {
  const rvvk_attention *attention = call->attention;
  size_t query = first / call->group, head = first % call->group;
  for (size_t i = 0; i < count; i++) {
    const size_t offset = (kv_head * call->group + head) * attention->head_size;
    rows[i].q = call->q + query * call->q_stride + offset;
    rows[i].y = call->y + query * call->y_stride + offset;
    rows[i].mask = attention->mask ? attention->mask + query * attention->mask_stride : NULL;
    rows[i].seen =
        i > 0 && head > 0 ? rows[i - 1].seen : rvvk_seen_by_query(attention, query, rows[i].mask);
    if (++head == call->group) {
      head = 0;
      query++;
    }
  }
  rvvk_sum_panel(call, kv_head, rows, count, rvvk_add_values);
  for (size_t i = 0; i < count; i++) {
    rvvk_finish_row(call, kv_head, &rows[i]);
  }
}

// Later queries see more tokens, so pieces are dealt to the parts to and fro, not in even shares.
static void rvvk_attend_part(const rvvk_attention_call *call, const rvvk_work *work,
                             rvvk_attention_row *panel, size_t panel_rows) {
  const size_t parts = work ? RVVK_MAX(work->parts, 1) : 1;
  const size_t head_rows = call->attention->queries * call->group;
  const size_t groups = call->attention->queries * call->shape.kv_heads,
               rows = groups * call->group;
  // The heads of a group share their loads, so they stay together unless half the parts would idle.
  const size_t share =
      parts / 2 >= groups ? (rows - 1) / parts + 1 : ((groups - 1) / parts + 1) * call->group;
  const size_t piece_rows = RVVK_MIN(share, RVVK_ROWS_IN_SCRATCH),
               pieces = (rows - 1) / piece_rows + 1;
  for (size_t dealt = 0, part = work ? work->part : 0; dealt < pieces;
       dealt += parts, part = parts - 1 - part) {
    if (part >= pieces - dealt) {
      return;
    }
    const size_t begin = (dealt + part) * piece_rows, end = RVVK_MIN(begin + piece_rows, rows);
    for (size_t row = begin, count; row < end; row += count) {
      const size_t first = row % head_rows;
      count = RVVK_MIN(RVVK_MIN(end - row, head_rows - first), panel_rows);
      rvvk_attend_panel(call, row / head_rows, first, panel, count);
    }
  }
}

RVVK_NOINLINE static void rvvk_attend_on_stack(const rvvk_attention_call *call,
                                               const rvvk_work *work) {
  _Alignas(64) rvvk_attention_row panel[RVVK_ROWS_ON_STACK];
  rvvk_attend_part(call, work, panel, RVVK_ROWS_ON_STACK);
}

static bool rvvk_bad_attention(const rvvk_attention *attention) {
  return !attention || !isfinite(attention->scale) ||
         (attention->causal && attention->queries > attention->tokens) ||
         (attention->heads > 0 &&
          (attention->kv_heads == 0 || attention->heads % attention->kv_heads != 0));
}

size_t rvvk_attention_scratch_bytes(const rvvk_attention *attention) {
  return rvvk_attention_rows(attention) > RVVK_ROWS_ON_STACK
             ? RVVK_ROWS_IN_SCRATCH * sizeof(rvvk_attention_row)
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
  call.scale =
      attention->scale != 0 ? attention->scale : (float)(1 / sqrt((double)attention->head_size));
  const size_t bytes = rvvk_attention_scratch_bytes(attention);
  if (bytes > 0 && work && work->scratch && work->scratch_size >= bytes &&
      (uintptr_t)work->scratch % _Alignof(rvvk_attention_row) == 0) {
    rvvk_attend_part(&call, work, work->scratch, RVVK_ROWS_IN_SCRATCH);
  } else {
    rvvk_attend_on_stack(&call, work);
  }
  return RVVK_OK;
}
