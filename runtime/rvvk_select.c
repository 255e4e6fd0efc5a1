// Chooses a target once a process. Every variant is right on any VLEN, so a poor choice costs
// only speed.

#include "rvvk_cpu.h"
#include "rvvk_internal.h"

#if __STDC_HOSTED__

// A set has a bit for each rvvk_extension.
typedef unsigned rvvk_extension_set;

static const struct rvvk_core_facts {
  const char *name;
  unsigned vlen;  // 0 for any
  rvvk_extension_set extensions;
  uint64_t ids[3];  // mvendorid, marchid, mimpid; zero never matches
} rvvk_cores[] = RVVK_CORE_FACTS;

atomic_size_t rvvk_selection[RVVK_EXTENSION_COUNT];

typedef struct {
  size_t target;
  rvvk_extension_set extensions;  // empty without RVV 1.0
} rvvk_choice;

#ifdef RVVK_TARGET

static rvvk_choice rvvk_detect(void) {
#ifdef RVVK_V
  const size_t target = RVVK_TARGET;
  if (target != RVVK_TARGET_PORTABLE) {
    return (rvvk_choice){target, rvvk_cores[target].extensions | RVVK_ASSUMED_EXTENSIONS};
  }
#endif
  return (rvvk_choice){RVVK_TARGET_PORTABLE, 0};
}

#else

static bool rvvk_is_core(const struct rvvk_core_facts *facts, const uint64_t ids[3]) {
  return facts->ids[0] && facts->ids[1] && memcmp(facts->ids, ids, sizeof facts->ids) == 0;
}

static rvvk_extension_set rvvk_find_extensions(const uint64_t ids[3]) {
  static const unsigned char bits[RVVK_EXTENSION_COUNT] = {RVVK_HWPROBE_BITS};
  const uint64_t reported = rvvk_cpu_extensions();
  rvvk_extension_set extensions = 1U << RVVK_EXTENSION_V;
  for (unsigned i = 0; i < RVVK_EXTENSION_COUNT; i++) {
    extensions |= (unsigned)((reported >> bits[i]) & 1) << i;
  }
  // Vendors' kernels leave some out.
  for (size_t i = 0; i < sizeof rvvk_cores / sizeof *rvvk_cores; i++) {
    extensions |= rvvk_is_core(&rvvk_cores[i], ids) ? rvvk_cores[i].extensions : 0;
  }
  return extensions;
}

static rvvk_choice rvvk_detect(void) {
  const unsigned vlen = rvvk_cpu_vlen();
  if (vlen == 0) {
    return (rvvk_choice){RVVK_TARGET_PORTABLE, 0};
  }
  uint64_t ids[3];
  rvvk_cpu_ids(rvvk_current_cpu(), ids);
  rvvk_choice choice = {RVVK_TARGET_PORTABLE, rvvk_find_extensions(ids)};
  enum fit { NO_FIT, SAME_VLEN, SUITS, SAME_CORE } best = NO_FIT;
  for (size_t target = RVVK_TARGET_PORTABLE + 1; target < RVVK_TARGET_COUNT; target++) {
    const struct rvvk_core_facts *facts = &rvvk_cores[target];
    enum fit fit = NO_FIT;
    if (rvvk_is_core(facts, ids)) {
      fit = SAME_CORE;
    } else if (facts->vlen == 0 || facts->vlen == vlen) {
      fit = facts->extensions & ~choice.extensions ? SAME_VLEN : SUITS;
    }
    if (fit > best) {
      best = fit;
      choice.target = target;
    }
  }
  return choice;
}

#endif

static size_t rvvk_target_with(rvvk_choice choice, unsigned extension) {
  return (choice.extensions >> extension) & 1 ? choice.target : (size_t)RVVK_TARGET_PORTABLE;
}

void rvvk_select_once(void) {
  const rvvk_choice choice = rvvk_detect();
  // Threads may race to here, but none overrides the first, or rvvk_select. V is set last.
  for (unsigned i = RVVK_EXTENSION_COUNT; i-- > 0;) {
    size_t unset = RVVK_TARGET_UNSET;
    atomic_compare_exchange_strong(&rvvk_selection[i], &unset, rvvk_target_with(choice, i));
  }
}

const char *rvvk_target(void) {
  if (rvvk_selected(RVVK_EXTENSION_V) == RVVK_TARGET_UNSET) {
    rvvk_select_once();
  }
  return rvvk_cores[rvvk_selected(RVVK_EXTENSION_V)].name;
}

rvvk_status rvvk_select(const char *name) {
  for (size_t target = RVVK_TARGET_PORTABLE; name && target < RVVK_TARGET_COUNT; target++) {
    if (strcmp(name, rvvk_cores[target].name) == 0) {
      const rvvk_extension_set found = rvvk_detect().extensions;
      if (target != RVVK_TARGET_PORTABLE && found == 0) {
        return RVVK_UNSUPPORTED;
      }
      const rvvk_choice choice = {target, found | rvvk_cores[target].extensions};
      for (unsigned i = RVVK_EXTENSION_COUNT; i-- > 0;) {
        atomic_store(&rvvk_selection[i], rvvk_target_with(choice, i));
      }
      return RVVK_OK;
    }
  }
  return RVVK_INVALID_ARGUMENT;
}

#else  // freestanding

const char *rvvk_target(void) { return rvvk_cores[rvvk_selected(RVVK_EXTENSION_V)].name; }

// The others' code is gone.
rvvk_status rvvk_select(const char *name) {
  if (!name) {
    return RVVK_INVALID_ARGUMENT;
  }
  for (const char *own = rvvk_target(); *name == *own; name++, own++) {
    if (!*name) {
      return RVVK_OK;
    }
  }
  return RVVK_UNSUPPORTED;
}

#endif  // __STDC_HOSTED__

const char *rvvk_status_name(rvvk_status status) {
  static const char *const names[] = {"RVVK_OK",          "RVVK_INVALID_ARGUMENT",
                                      "RVVK_UNSUPPORTED", "RVVK_TOO_LARGE",
                                      "RVVK_BAD_WEIGHTS", "RVVK_BAD_POSTOPS"};
  return (size_t)status < sizeof names / sizeof *names ? names[status] : "unknown";
}
