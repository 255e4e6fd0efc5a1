// In ggml, src[0] is the weights, of ne[0] = k by ne[1] = n, and src[1] has a row of k for each row
// of the result. Strides, nb, are in bytes.

#include "products.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

#include "team.h"

// The most rows that are gathered for an expert at a time.
enum { EXPERT_ROWS = 256 };

static struct {
  atomic_size_t products, with_experts, with_shared_rows, with_ime;
} counts;

typedef struct {
  const struct ggml_tensor *weights;
  const rvvk_block_type *type;
  size_t most_rows, n, k;
} product;

static size_t size_of(const struct ggml_tensor *tensor, size_t dimension) {
  return (size_t)tensor->ne[dimension];
}

static size_t offset_of(const struct ggml_tensor *tensor, size_t i1, size_t i2, size_t i3) {
  return i1 * tensor->nb[1] + i2 * tensor->nb[2] + i3 * tensor->nb[3];
}

static float *row_of(const struct ggml_tensor *tensor, size_t i1, size_t i2, size_t i3) {
  return (void *)((char *)tensor->data + offset_of(tensor, i1, i2, i3));
}

static bool has_even_rows(const struct ggml_tensor *tensor) {
  return tensor->nb[2] == size_of(tensor, 1) * tensor->nb[1] &&
         tensor->nb[3] == size_of(tensor, 2) * tensor->nb[2];
}

// Whether one matrix takes all the rows, in one call.
static bool is_flat(const struct ggml_tensor *op) {
  return op->src[0]->ne[2] * op->src[0]->ne[3] == 1 && has_even_rows(op->src[1]) &&
         has_even_rows(op);
}

static product product_of(const struct ggml_tensor *op) {
  const struct ggml_tensor *weights = op->src[0];
  const size_t rows = size_of(op, 1) * size_of(op, 2) * size_of(op, 3);
  size_t most_rows = is_flat(op) ? rows : size_of(op, 1);
  if (op->op == rvvk_ggml.mul_mat_id) {
    most_rows = size_of(op, 2) < EXPERT_ROWS ? size_of(op, 2) : EXPERT_ROWS;
  }
  return (product){weights, rvvk_type_of(rvvk_whole_tensor(weights)), most_rows,
                   size_of(weights, 1), size_of(weights, 0)};
}

bool rvvk_ggml_can_multiply(const struct ggml_tensor *op) {
  if (op->op != rvvk_ggml.mul_mat && op->op != rvvk_ggml.mul_mat_id) {
    return false;
  }
  const struct ggml_tensor *weights = op->src[0], *a = op->src[1];
  return rvvk_is_packed(weights) && weights->ne[0] == rvvk_whole_tensor(weights)->ne[0] &&
         a->type == GGML_TYPE_F32 && a->nb[0] == sizeof(float) && op->type == GGML_TYPE_F32 &&
         (a->buffer == NULL || rvvk_ggml.is_host(a->buffer));
}

size_t rvvk_ggml_memory_size(const struct ggml_tensor *op, size_t threads) {
  const product p = product_of(op);
  const size_t gathered = op->op == rvvk_ggml.mul_mat_id ? p.most_rows * (p.k + p.n) : 0;
  return rvvk_team_size(p.type, p.most_rows, p.n, p.k, threads) + gathered * sizeof(float);
}

typedef struct {
  size_t m;
  const float *a;
  size_t a_stride;
  float *c;
  size_t c_stride;
} operands;

// For a view that takes some rows of a matrix, which no kernel does. It is slow, but rare.
static void multiply_by_rows(const product *p, const rvvk_member *member, size_t offset,
                             operands x) {
  const struct ggml_tensor *whole = rvvk_whole_tensor(p->weights);
  const size_t n = size_of(whole, 1), row_bytes = whole->nb[1];
  if (offset % row_bytes != 0 || p->weights->nb[1] % row_bytes != 0 ||
      p->k * sizeof(float) > member->work.scratch_size) {
    rvvk_give_up(whole, "a view of this shape");
  }
  float *weights = member->work.scratch;
  size_t first = 0;
  const size_t count = rvvk_rows_of_part(&member->work, p->n, &first);
  for (size_t j = first; j < first + count; j++) {
    const size_t row = (offset + j * p->weights->nb[1]) / row_bytes;
    p->type->row(n, p->k, rvvk_packed_matrix(whole, row / n), row % n, weights);
    for (size_t i = 0; i < x.m; i++) {
      float sum = 0;
      for (size_t step = 0; step < p->k; step++) {
        sum += x.a[i * x.a_stride + step] * weights[step];
      }
      x.c[i * x.c_stride + j] = sum;
    }
  }
}

// This thread's part of the product with the matrix at i2 and i3.
static void multiply(const product *p, rvvk_member *member, size_t i2, size_t i3, operands x) {
  const struct ggml_tensor *whole = rvvk_whole_tensor(p->weights);
  const size_t offset = p->weights->view_offs + offset_of(p->weights, 0, i2, i3);
  if (p->n != size_of(whole, 1) || p->weights->nb[1] != whole->nb[1] || offset % whole->nb[2]) {
    multiply_by_rows(p, member, offset, x);
    return;
  }
  const void *packed = rvvk_packed_matrix(whole, offset / whole->nb[2]);
  const rvvk_status status =
      p->type->gemm(x.m, p->n, p->k, x.a, x.a_stride, packed, x.c, x.c_stride, NULL, &member->work);
  if (status != RVVK_OK) {
    rvvk_give_up(whole, "a product that is refused, as when no weights were written");
  }
}

// Several matrices of activations may share one of weights.
static void mul_mat(const product *p, rvvk_member *member, const struct ggml_tensor *op) {
  const struct ggml_tensor *a = op->src[1];
  const size_t ne2 = is_flat(op) ? 1 : size_of(op, 2), ne3 = is_flat(op) ? 1 : size_of(op, 3);
  for (size_t i3 = 0; i3 < ne3; i3++) {
    for (size_t i2 = 0; i2 < ne2; i2++) {
      const operands x = {p->most_rows, row_of(a, 0, i2, i3), a->nb[1] / sizeof(float),
                          row_of(op, 0, i2, i3), op->nb[1] / sizeof(float)};
      multiply(p, member, i2 * size_of(p->weights, 2) / ne2, i3 * size_of(p->weights, 3) / ne3, x);
    }
  }
}

// One of the experts that a token has chosen.
typedef struct {
  uint32_t slot, token;
} choice;

// A token has a row for each slot, or one for them all.
static const float *chosen_row(const struct ggml_tensor *op, choice x) {
  return row_of(op->src[1], x.slot % size_of(op->src[1], 1), x.token, 0);
}

static void run_expert(const product *p, rvvk_member *member, const struct ggml_tensor *op,
                       size_t expert, const choice *choices, size_t m) {
  if (m == 1) {
    float *c = row_of(op, choices->slot, choices->token, 0);
    multiply(p, member, expert, 0, (operands){1, chosen_row(op, *choices), p->k, c, p->n});
    return;
  }
  float *a = (void *)member->rest, *c = a + p->most_rows * p->k;
  size_t first = 0;
  const size_t count = rvvk_rows_of_part(&member->work, m, &first);
  for (size_t i = first; i < first + count; i++) {
    memcpy(a + i * p->k, chosen_row(op, choices[i]), p->k * sizeof *a);
  }
  rvvk_wait_for_team(member);
  multiply(p, member, expert, 0, (operands){m, a, p->k, c, p->n});
  rvvk_wait_for_team(member);
  for (size_t i = first; i < first + count; i++) {
    memcpy(row_of(op, choices[i].slot, choices[i].token, 0), c + i * p->n, p->n * sizeof *c);
  }
}

// Every thread goes through the choices by itself, and so comes to the same batches.
static void mul_mat_id(const product *p, rvvk_member *member, const struct ggml_tensor *op) {
  const struct ggml_tensor *ids = op->src[2];
  choice choices[EXPERT_ROWS];
  for (size_t expert = 0; expert < size_of(p->weights, 2); expert++) {
    size_t m = 0;
    for (uint32_t token = 0; token < size_of(ids, 1); token++) {
      const char *chosen = (const char *)ids->data + token * ids->nb[1];
      for (uint32_t slot = 0; slot < size_of(ids, 0); slot++, chosen += ids->nb[0]) {
        if (*(const int32_t *)chosen == (int32_t)expert) {
          choices[m++] = (choice){slot, token};
        }
        if (m == p->most_rows) {
          run_expert(p, member, op, expert, choices, m);
          m = 0;
        }
      }
    }
    if (m > 0) {
      run_expert(p, member, op, expert, choices, m);
    }
  }
}

void rvvk_ggml_multiply(const struct ggml_tensor *op, const rvvk_ggml_thread *thread) {
  const product p = product_of(op);
  rvvk_member member = rvvk_join_team(p.type, p.most_rows, p.n, p.k, thread);
  const bool has_experts = op->op == rvvk_ggml.mul_mat_id;
  (has_experts ? mul_mat_id : mul_mat)(&p, &member, op);
  if (thread->index == 0) {
    counts.products++;
    counts.with_experts += has_experts;
    counts.with_shared_rows += member.shares_rows;
    counts.with_ime += member.has_ime;
  }
}

void rvvk_ggml_report(void) {
  fprintf(stderr,
          "rvvk: target: %s, products: %zu, with experts: %zu, narrowed together: %zu, "
          "with IME allowed: %zu\n",
          rvvk_target(), (size_t)counts.products, (size_t)counts.with_experts,
          (size_t)counts.with_shared_rows, (size_t)counts.with_ime);
}
