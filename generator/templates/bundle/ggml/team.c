#define _GNU_SOURCE
#include "team.h"

#include <sched.h>

#include "rvvk_shared_rows.h"
#include "types.h"

// With fewer rows, waiting for the others takes about as long as narrowing them all.
enum { FEWEST_SHARED_ROWS = 4 };

static bool has_rows_to_share(size_t m, size_t threads) {
  return m >= FEWEST_SHARED_ROWS && threads > 1;
}

// No variant takes 2.25 bytes for an activation. IME's keep up to eight rows together, and load a
// little beyond the last.
static size_t rows_size(size_t m, size_t k, size_t threads) {
  enum { BEYOND = 512 };
  return has_rows_to_share(m, threads) ? rvvk_packed_round(rvvk_round_up(m, 8) * k / 4 * 9 + BEYOND)
                                       : 0;
}

static size_t scratch_size(const rvvk_block_type *type, size_t m, size_t n, size_t k) {
  return rvvk_packed_round(type->scratch_size(m, n, k));
}

size_t rvvk_team_size(const rvvk_block_type *type, size_t m, size_t n, size_t k, size_t threads) {
  return RVVK_PACKED_ALIGNMENT + rvvk_packed_round(threads * sizeof(bool)) +
         threads * scratch_size(type, m, n, k) + 2 * rows_size(m, k, threads);
}

// ggml may pin a thread anew for any graph. Asking about CPUs is slow, but reading the set is not.
static bool use_ime_if_possible(void) {
#if RVVK_GGML_HAS_IME && defined(__riscv)
  static _Thread_local cpu_set_t known;
  static _Thread_local bool has_ime;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0 && !CPU_EQUAL(&allowed, &known)) {
    known = allowed;
    has_ime = rvvk_use_ime(1) == RVVK_OK;
  }
  return has_ime;
#else
  return false;
#endif
}

rvvk_member rvvk_join_team(const rvvk_block_type *type, size_t m, size_t n, size_t k,
                           const rvvk_ggml_thread *thread) {
  const size_t index = (size_t)thread->index, threads = (size_t)thread->count;
  const size_t scratch = scratch_size(type, m, n, k), rows = rows_size(m, k, threads);
  char *flags = (char *)thread->memory + -(uintptr_t)thread->memory % RVVK_PACKED_ALIGNMENT;
  char *scratches = flags + rvvk_packed_round(threads * sizeof(bool));
  char *copies = scratches + threads * scratch;
  return (rvvk_member){
      .work = {scratches + index * scratch, scratch, index, threads},
      .pool = thread->pool,
      .has_ime = use_ime_if_possible(),
      .groups_by_thread = (bool *)flags,
      .copies = copies,
      .rows_size = rows,
      .rest = copies + 2 * rows,
  };
}

void rvvk_share_rows(const rvvk_product *product, const rvvk_narrowing *narrowing) {
  rvvk_member *member = (rvvk_member *)product->work;
  member->shares_rows = has_rows_to_share(product->m, member->work.parts);
  if (!member->shares_rows) {
    return;
  }
  const bool has_groups = narrowing->group_rows > 1;
  member->rows = member->copies + (has_groups ? member->rows_size : 0);
  // After this wait, too, no thread still reads the rows of the product before.
  member->groups_by_thread[member->work.part] = has_groups;
  rvvk_wait_for_team(member);

  rvvk_work among_alike = {0};
  for (size_t i = 0; i < member->work.parts; i++) {
    among_alike.part = i == member->work.part ? among_alike.parts : among_alike.part;
    among_alike.parts += member->groups_by_thread[i] == has_groups;
  }
  const size_t groups = rvvk_divide_up(product->m, narrowing->group_rows);
  size_t first = 0;
  const size_t own = rvvk_rows_of_part(&among_alike, groups, &first);
  member->shares_rows = groups * narrowing->group_bytes < member->rows_size;
  if (member->shares_rows && own > 0) {
    const size_t row = first * narrowing->group_rows;
    narrowing->narrow((const float *)product->a + row * product->a_stride, product->a_stride,
                      RVVK_MIN(own * narrowing->group_rows, product->m - row), product->k,
                      member->rows + first * narrowing->group_bytes, narrowing->to_stride);
  }
  rvvk_wait_for_team(member);
}

const char *rvvk_shared_rows(const rvvk_work *work) {
  const rvvk_member *member = (const rvvk_member *)work;
  return member->shares_rows ? member->rows : NULL;
}
