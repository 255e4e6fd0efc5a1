#include "forward.h"

#include "fail.h"
#include "team.h"

enum { BATCH = 64 };

// A batch, as one thread sees it. Steps that take no `work` are split here, by rows.
typedef struct {
  const Session *session;
  const Config *config;
  size_t past, rows, own_first, own_rows;
  const rvvk_work *work;
} Batch;

static const rvvk_postops add_to_output = {1, &(const rvvk_postop){.op = RVVK_OP_SUM, .alpha = 1}};

static size_t larger(size_t a, size_t b) { return a > b ? a : b; }

static rvvk_attention attention_of(const Config *config, size_t queries, size_t tokens) {
  return (rvvk_attention){
      .heads = config->heads,
      .kv_heads = config->cache_heads,
      .head_size = config->head_size,
      .queries = queries,
      .tokens = tokens,
      .causal = 1,
  };
}

static rvvk_rope rope_of(const Config *config) {
  return (rvvk_rope){
      .pairing = RVVK_ROPE_ADJACENT, .head_size = config->head_size, .theta = config->rope_base};
}

// The scratch of one product serves any smaller one, of any block type.
static size_t most_scratch(const Config *config, size_t capacity) {
  const size_t k =
      larger(larger(config->width, config->hidden_width), config->heads * config->head_size);
  const rvvk_attention attention = attention_of(config, BATCH, larger(capacity, BATCH));
  return larger(rvvk_f32_q8_0_gemm_scratch_size(BATCH, larger(k, config->vocabulary), k),
                rvvk_f32_f16_attention_scratch_size(&attention));
}

static float *allocate_batch(size_t width) { return allocate(BATCH * width, sizeof(float)); }

Session start_session(const Model *model, size_t capacity) {
  const Config *config = &model->config;
  const size_t head_size = config->head_size, cache_heads = config->cache_heads;
  void **caches = allocate(config->layers, sizeof *caches);
  for (size_t index = 0; index < config->layers; index++) {
    caches[index] = allocate(rvvk_f16_kv_cache_size(cache_heads, head_size, capacity), 1);
    check(rvvk_f16_kv_cache_init(cache_heads, head_size, capacity, caches[index]));
  }
  return (Session){
      .model = model,
      .caches = caches,
      .x = allocate_batch(config->width),
      .normed = allocate_batch(config->width),
      .rotations = allocate_batch(head_size),
      .queries = allocate_batch(config->heads * head_size),
      .keys = allocate_batch(cache_heads * head_size),
      .values = allocate_batch(cache_heads * head_size),
      .heads = allocate_batch(config->heads * head_size),
      .up = allocate_batch(config->hidden_width),
      .hidden = allocate_batch(config->hidden_width),
      .logits = allocate(config->vocabulary, sizeof(float)),
      .scratch_size = most_scratch(config, capacity),
  };
}

static float *own(const Batch *batch, float *matrix, size_t width) {
  return matrix + batch->own_first * width;
}

// Later steps read these rows on the same thread, so nothing waits for them.
static void embed(const Batch *batch, const size_t *tokens) {
  const Session *s = batch->session;
  for (size_t row = batch->own_first; row < batch->own_first + batch->own_rows; row++) {
    read_row(&s->model->embedding, tokens[row], s->x + row * batch->config->width);
  }
  const rvvk_rope rope = rope_of(batch->config);
  check(rvvk_f32_rope_table(&rope, batch->past + batch->own_first, batch->own_rows,
                            own(batch, s->rotations, rope.head_size)));
}

static void normalize(const Batch *batch, const float *gamma) {
  const Session *s = batch->session;
  const size_t width = batch->config->width;
  rvvk_f32_rmsnorm(batch->own_rows, width, own(batch, s->x, width), width,
                   own(batch, s->normed, width), width, gamma, NULL, batch->config->norm_epsilon);
  wait_for_team(batch->work);
}

static void rotate(const Batch *batch, size_t heads, float *matrix) {
  const rvvk_rope rope = rope_of(batch->config);
  const float *table = own(batch, batch->session->rotations, rope.head_size);
  const size_t width = heads * rope.head_size;
  float *rows = own(batch, matrix, width);
  check(rvvk_f32_rope(&rope, batch->own_rows, heads, table, rows, width, rows, width));
}

static void attend(const Batch *batch, const Layer *layer, void *cache) {
  const Session *s = batch->session;
  const rvvk_work *work = batch->work;
  const size_t rows = batch->rows, query_width = layer->query.n, cache_width = layer->key.n;
  normalize(batch, layer->attention_norm);

  multiply(&layer->query, rows, s->normed, s->queries, NULL, work);
  multiply(&layer->key, rows, s->normed, s->keys, NULL, work);
  multiply(&layer->value, rows, s->normed, s->values, NULL, work);
  wait_for_team(work);

  rotate(batch, batch->config->heads, s->queries);
  rotate(batch, batch->config->cache_heads, s->keys);
  check(rvvk_f16_kv_cache_append(cache, batch->past + batch->own_first, batch->own_rows,
                                 own(batch, s->keys, cache_width), cache_width,
                                 own(batch, s->values, cache_width), cache_width));
  wait_for_team(work);

  const rvvk_attention attention = attention_of(batch->config, rows, batch->past + rows);
  check(rvvk_f32_f16_attention(&attention, s->queries, query_width, cache, s->heads, query_width,
                               work));
  wait_for_team(work);

  multiply(&layer->merge_heads, rows, s->heads, s->x, &add_to_output, work);
  wait_for_team(work);
}

static void feed_forward(const Batch *batch, const Layer *layer) {
  const Session *s = batch->session;
  const rvvk_work *work = batch->work;
  const rvvk_postop gating[] = {
      {.op = RVVK_OP_SILU},
      {.op = RVVK_OP_MUL, .operand = s->up, .broadcast = RVVK_PER_ELEMENT},
  };
  normalize(batch, layer->feed_forward_norm);
  // A thread has the same outputs of both products, so it need not wait between them.
  multiply(&layer->up, batch->rows, s->normed, s->up, NULL, work);
  multiply(&layer->gate, batch->rows, s->normed, s->hidden, &(rvvk_postops){2, gating}, work);
  wait_for_team(work);
  multiply(&layer->down, batch->rows, s->hidden, s->x, &add_to_output, work);
  wait_for_team(work);
}

// Only the last token's logits are wanted.
static void predict(const Batch *batch) {
  const Session *s = batch->session;
  const float *last = s->normed + (batch->rows - 1) * batch->config->width;
  normalize(batch, s->model->output_norm);
  multiply(&s->model->output, 1, last, s->logits, NULL, batch->work);
  wait_for_team(batch->work);
}

void forward(const Session *session, const size_t *tokens, size_t past, size_t count,
             const rvvk_work *work) {
  const Model *model = session->model;
  for (size_t done = 0; done < count; done += BATCH) {
    const size_t rows = count - done < BATCH ? count - done : BATCH;
    Batch batch = {session, &model->config, past + done, rows, .work = work};
    batch.own_rows = rvvk_rows_of_part(work, rows, &batch.own_first);
    embed(&batch, tokens + done);
    for (size_t index = 0; index < model->config.layers; index++) {
      attend(&batch, &model->layers[index], session->caches[index]);
      feed_forward(&batch, &model->layers[index]);
    }
    if (done + rows == count) {
      predict(&batch);
    }
  }
}
