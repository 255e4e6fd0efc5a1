// The threads that share an operator: their memory, their use of IME, and the activations that they
// narrow together.

#ifndef RVVK_GGML_TEAM_H
#define RVVK_GGML_TEAM_H

#include "host.h"
#include "rvvk.h"

// One thread's view of its team.
typedef struct {
  rvvk_work work;  // first, since the kernels hand it back
  void *pool;
  bool has_ime;
  // A thread that runs an IME variant narrows rows in groups, so each kind has a copy of them.
  bool *groups_by_thread;
  char *copies, *rows;
  size_t rows_size;
  bool shares_rows;  // in the present product
  char *rest;        // of the operator's memory
} rvvk_member;

// The bytes that a team needs before the rest, for products of up to m rows.
size_t rvvk_team_size(const rvvk_block_type *type, size_t m, size_t n, size_t k, size_t threads);

rvvk_member rvvk_join_team(const rvvk_block_type *type, size_t m, size_t n, size_t k,
                           const rvvk_ggml_thread *thread);

static inline void rvvk_wait_for_team(const rvvk_member *member) {
  rvvk_ggml.barrier(member->pool);
}

#endif  // RVVK_GGML_TEAM_H
