#include "model.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "fail.h"

enum { TYPE_F32 = 0 };
enum { MAX_SIZE = 1 << 24 };  // so that no product of two sizes overflows

static const char embedding_name[] = "token_embd.weight", output_name[] = "output.weight";

static size_t checked_size(const Gguf *file, const char *what, uint64_t size) {
  if (size == 0 || size > MAX_SIZE) {
    fail("%s: %s is %" PRIu64 "; it must be from 1 to %d", file->path, what, size, MAX_SIZE);
  }
  return size;
}

static size_t read_size(const Gguf *file, const char *key) {
  return checked_size(file, key, gguf_integer(file, key));
}

static size_t read_size_or(const Gguf *file, const char *key, size_t usual) {
  return checked_size(file, key, gguf_has(file, key) ? gguf_integer(file, key) : usual);
}

static float read_positive(const Gguf *file, const char *key) {
  const float value = gguf_float(file, key);
  if (!isfinite(value) || value <= 0) {
    fail("%s: %s is %g; it must be positive", file->path, key, value);
  }
  return value;
}

static void require_text(const Gguf *file, const char *key, const char *wanted) {
  const GgufString found = gguf_string(file, key);
  if (!gguf_equals(found, wanted)) {
    fail("%s: %s is %.*s; only %s is supported", file->path, key, found.length, found.text, wanted);
  }
}

static GgufTensor *require_tensor(const Gguf *file, const char *name) {
  GgufTensor *tensor = gguf_tensor(file, name);
  if (!tensor) {
    fail("%s: %s is missing", file->path, name);
  }
  return tensor;
}

static void require_plain_attention(const Gguf *file, const Config *config) {
  const size_t head_size = config->head_size;
  if (config->heads % config->cache_heads != 0) {
    fail("%s: %zu heads cannot share %zu of keys", file->path, config->heads, config->cache_heads);
  }
  if (head_size % 2 || read_size_or(file, "llama.rope.dimension_count", head_size) != head_size) {
    fail("%s: only RoPE over the whole of a head is supported", file->path);
  }
  if (read_size_or(file, "llama.attention.value_length", head_size) != head_size) {
    fail("%s: only keys and values of one size are supported", file->path);
  }
  if (gguf_has(file, "llama.attention.causal") && !gguf_bool(file, "llama.attention.causal")) {
    fail("%s: llama.attention.causal is false; only causal attention is supported", file->path);
  }
}

static void require_factor_of_one(const Gguf *file, const char *key) {
  if (gguf_has(file, key) && gguf_float(file, key) != 1) {
    fail("%s: %s is %g; only 1 is supported", file->path, key, gguf_float(file, key));
  }
}

// A factor needs no type to take effect: scaling is linear unless the type says otherwise.
static void require_unscaled_rope(const Gguf *file) {
  const char *type = "llama.rope.scaling.type";
  if (gguf_has(file, type) && !gguf_equals(gguf_string(file, type), "linear")) {
    require_text(file, type, "none");
  }
  require_factor_of_one(file, "llama.rope.scaling.factor");
  require_factor_of_one(file, "llama.rope.scale_linear");
  require_factor_of_one(file, "llama.rope.scaling.attn_factor");
}

static void require_zero(const Gguf *file, const char *key) {
  if (gguf_has(file, key) && gguf_integer(file, key) != 0) {
    fail("%s: models with %s are unsupported", file->path, key);
  }
}

// Keys outside the architecture's own describe the file and the tokenizer, but for these two.
static bool may_change_results(GgufString key) {
  return gguf_starts_with(key, "llama.") || gguf_starts_with(key, "prism.hadamard.") ||
         gguf_equals(key, "tokenizer.ggml.suppress_tokens");
}

// To ignore a key that we do not know would give wrong text, and no sign of it.
static void require_all_keys_taken(const Gguf *file) {
  gguf_ignore(file, "llama.vocab_size");              // the embedding has it
  gguf_ignore(file, "llama.rope.scaling.finetuned");  // these two matter only with scaling
  gguf_ignore(file, "llama.rope.scaling.original_context_length");
  require_zero(file, "llama.expert_count");
  require_zero(file, "llama.expert_used_count");
  for (size_t i = 0; i < file->entry_count; i++) {
    const GgufString key = file->entries[i].key;
    if (!file->entries[i].is_taken && may_change_results(key)) {
      fail("%s: models with %.*s are unsupported", file->path, key.length, key.text);
    }
  }
}

static size_t read_token(const Gguf *file, const char *key) {
  return gguf_has(file, key) ? gguf_integer(file, key) : SIZE_MAX;
}

Config read_config(const Gguf *file) {
  require_text(file, "general.architecture", "llama");
  const char *base_key = "llama.rope.freq_base";
  const uint64_t vocabulary = require_tensor(file, embedding_name)->shape[1];
  Config config = {
      .vocabulary = checked_size(file, "the vocabulary's size", vocabulary),
      .context = read_size(file, "llama.context_length"),
      .layers = read_size(file, "llama.block_count"),
      .width = read_size(file, "llama.embedding_length"),
      .hidden_width = read_size(file, "llama.feed_forward_length"),
      .heads = read_size(file, "llama.attention.head_count"),
      .end_tokens = {read_token(file, "tokenizer.ggml.eos_token_id"),
                     read_token(file, "tokenizer.ggml.eot_token_id"),
                     read_token(file, "tokenizer.ggml.eom_token_id")},
      .norm_epsilon = read_positive(file, "llama.attention.layer_norm_rms_epsilon"),
      .rope_base = gguf_has(file, base_key) ? read_positive(file, base_key) : 10000,
  };
  config.cache_heads = read_size_or(file, "llama.attention.head_count_kv", config.heads);
  config.head_size = read_size_or(file, "llama.attention.key_length", config.width / config.heads);
  checked_size(file, "the width of all heads", config.heads * config.head_size);
  require_plain_attention(file, &config);
  require_unscaled_rope(file);
  require_all_keys_taken(file);
  return config;
}

bool is_end_token(const Config *config, size_t token) {
  for (size_t i = 0; i < END_TOKENS; i++) {
    if (token == config->end_tokens[i]) {
      return true;
    }
  }
  return false;
}

static GgufTensor *shaped_tensor(const Gguf *file, const char *name, size_t n, size_t k) {
  GgufTensor *tensor = require_tensor(file, name);
  if (memcmp(tensor->shape, (const uint64_t[]){k, n, 1, 1}, sizeof tensor->shape) != 0) {
    fail("%s: %s is not %zu by %zu, as the metadata implies", file->path, name, n, k);
  }
  return tensor;
}

static Matrix load_matrix(const Gguf *file, const char *name, size_t n, size_t k) {
  return pack_matrix(file, shaped_tensor(file, name, n, k));
}

static const float *load_norm(const Gguf *file, const char *name, size_t width) {
  GgufTensor *tensor = shaped_tensor(file, name, 1, width);
  if (tensor->type != TYPE_F32) {
    fail("%s: %s has unsupported type %" PRIu32 "; a norm must be F32", file->path, name,
         tensor->type);
  }
  const size_t bytes = width * sizeof(float);
  return memcpy(allocate(bytes, 1), gguf_take(file, tensor, bytes), bytes);
}

// Good until the next call.
static const char *name_in(size_t layer, const char *role) {
  static char name[64];
  (void)snprintf(name, sizeof name, "blk.%zu.%s.weight", layer, role);
  return name;
}

static Layer load_layer(const Gguf *file, const Config *config, size_t index) {
  const size_t width = config->width, hidden_width = config->hidden_width;
  const size_t query_width = config->heads * config->head_size;
  const size_t cache_width = config->cache_heads * config->head_size;
  Layer layer;
  layer.attention_norm = load_norm(file, name_in(index, "attn_norm"), width);
  layer.query = load_matrix(file, name_in(index, "attn_q"), query_width, width);
  layer.key = load_matrix(file, name_in(index, "attn_k"), cache_width, width);
  layer.value = load_matrix(file, name_in(index, "attn_v"), cache_width, width);
  layer.merge_heads = load_matrix(file, name_in(index, "attn_output"), width, query_width);
  layer.feed_forward_norm = load_norm(file, name_in(index, "ffn_norm"), width);
  layer.gate = load_matrix(file, name_in(index, "ffn_gate"), hidden_width, width);
  layer.up = load_matrix(file, name_in(index, "ffn_up"), hidden_width, width);
  layer.down = load_matrix(file, name_in(index, "ffn_down"), width, hidden_width);
  return layer;
}

// To ignore a bias or a table of frequencies would give wrong text, and no sign of it.
static void require_all_tensors_taken(const Gguf *file) {
  for (size_t i = 0; i < file->tensor_count; i++) {
    const GgufString name = file->tensors[i].name;
    if (!file->tensors[i].is_taken) {
      fail("%s: models with %.*s are unsupported", file->path, name.length, name.text);
    }
  }
}

Model load_model(const Gguf *file, const Config *config) {
  Model model = {.config = *config, .layers = allocate(config->layers, sizeof(Layer))};
  model.embedding = load_matrix(file, embedding_name, config->vocabulary, config->width);
  for (size_t index = 0; index < config->layers; index++) {
    model.layers[index] = load_layer(file, config, index);
  }
  model.output_norm = load_norm(file, "output_norm.weight", config->width);
  model.output = gguf_tensor(file, output_name)
                     ? load_matrix(file, output_name, config->vocabulary, config->width)
                     : model.embedding;
  require_all_tensors_taken(file);
  return model;
}
