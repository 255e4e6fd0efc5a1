// Chooses a target once a process. Every variant is right on any VLEN, so a poor choice costs
// only speed.

#include "rvvk_cpu.h"
#include "rvvk_internal.h"

static const struct rvvk_target_facts {
  const char *name;
  unsigned vlen;  // 0 for any
  bool zvfh;
  uint64_t ids[3];  // mvendorid, marchid, mimpid; zero never matches
} rvvk_targets[RVVK_TARGET_COUNT] = {RVVK_TARGET_FACTS};

atomic_size_t rvvk_selection[2];

typedef struct {
  unsigned vlen;  // 0 without RVV 1.0
  bool zvfh;
  size_t target;
} rvvk_core;

#ifdef RVVK_TARGET

static rvvk_core rvvk_detect(void) {
  rvvk_core core = {0, false, RVVK_IF_V(RVVK_TARGET, RVVK_TARGET_PORTABLE)};
  core.vlen = core.target == RVVK_TARGET_PORTABLE ? 0 : 128;
#ifdef __riscv_zvfh
  core.zvfh = true;
#endif
  core.zvfh = core.zvfh || rvvk_targets[core.target].zvfh;
  return core;
}

#else

static rvvk_core rvvk_detect(void) {
  rvvk_core core = {rvvk_cpu_vlen(), rvvk_cpu_has_zvfh(), RVVK_TARGET_PORTABLE};
  if (core.vlen == 0) {
    return core;
  }
  uint64_t ids[3];
  rvvk_cpu_ids(rvvk_current_cpu(), ids);
  enum { NO_FIT, SAME_VLEN, ANY_VLEN, SAME_VLEN_AND_EXTENSIONS, SAME_CORE } best = NO_FIT;
  for (size_t target = RVVK_TARGET_PORTABLE + 1; target < RVVK_TARGET_COUNT; target++) {
    const struct rvvk_target_facts *facts = &rvvk_targets[target];
    unsigned fit = facts->vlen == 0 ? ANY_VLEN : NO_FIT;
    if (facts->ids[0] && facts->ids[1] && memcmp(facts->ids, ids, sizeof ids) == 0) {
      fit = SAME_CORE;
    } else if (facts->vlen == core.vlen) {
      fit = core.zvfh || !facts->zvfh ? SAME_VLEN_AND_EXTENSIONS : SAME_VLEN;
    }
    if (fit > best) {
      best = fit;
      core.target = target;
    }
  }
  // A K1 has Zvfh, but Linux reports that only from 6.8.
  core.zvfh = core.zvfh || (best == SAME_CORE && rvvk_targets[core.target].zvfh);
  return core;
}

#endif

void rvvk_select_once(void) {
  const rvvk_core core = rvvk_detect();
  // Threads may race to here, but none overrides the first, or rvvk_select.
  size_t unset = RVVK_TARGET_UNSET;
  atomic_compare_exchange_strong(&rvvk_selection[RVVK_NEEDS_V], &unset, core.target);
  unset = RVVK_TARGET_UNSET;
  atomic_compare_exchange_strong(&rvvk_selection[RVVK_NEEDS_ZVFH], &unset,
                                 core.zvfh ? core.target : (size_t)RVVK_TARGET_PORTABLE);
}

const char *rvvk_target(void) {
  if (rvvk_selected(RVVK_NEEDS_V) == RVVK_TARGET_UNSET) {
    rvvk_select_once();
  }
  return rvvk_targets[rvvk_selected(RVVK_NEEDS_V)].name;
}

rvvk_status rvvk_select(const char *name) {
  for (size_t target = RVVK_TARGET_PORTABLE; name && target < RVVK_TARGET_COUNT; target++) {
    if (strcmp(name, rvvk_targets[target].name) == 0) {
      const rvvk_core core = rvvk_detect();
      if (target != RVVK_TARGET_PORTABLE && core.vlen == 0) {
        return RVVK_UNSUPPORTED;
      }
      const bool zvfh = core.zvfh || rvvk_targets[target].zvfh;
      atomic_store(&rvvk_selection[RVVK_NEEDS_V], target);
      atomic_store(&rvvk_selection[RVVK_NEEDS_ZVFH], zvfh ? target : (size_t)RVVK_TARGET_PORTABLE);
      return RVVK_OK;
    }
  }
  return RVVK_INVALID_ARGUMENT;
}

const char *rvvk_status_name(rvvk_status status) {
  static const char *const names[] = {"RVVK_OK",          "RVVK_INVALID_ARGUMENT",
                                      "RVVK_UNSUPPORTED", "RVVK_TOO_LARGE",
                                      "RVVK_BAD_WEIGHTS", "RVVK_BAD_POSTOPS"};
  return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}
