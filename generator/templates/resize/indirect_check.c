// Checks interpolation through pointers against double precision.

#include "resize/judge.h"

static kernel_function *interpolate;

enum { SOURCES = 5 };

static void check_among(enum magnitudes magnitudes, size_t pixels, size_t channels,
                        bool may_invent) {
  guard_starts(random_below(4) == 0);
  const size_t offset = random_below(2) * 3;
  const element *sources[SOURCES];
  for (size_t i = 0; i < SOURCES; i++) {
    sources[i] = inputs_among(magnitudes, offset + channels);
  }
  const element **corners = (const element **)guarded(4 * pixels * sizeof *corners);
  for (size_t i = 0; i < 4 * pixels; i++) {
    corners[i] = sources[random_below(SOURCES)];
  }
  element *weights = random_elements(2 * pixels, 0, 1);
  for (size_t i = 2; i < 2 * pixels; i += 3) {
    static const double ends[] = {0, 1, ELEMENT_MIN * ELEMENT_EPSILON, 1 - (ELEMENT_EPSILON / 2)};
    weights[i - random_below(2)] = element_of(ends[random_below(4)]);
    weights[i] = element_of(ends[random_below(4)]);
  }
  const size_t stride = channels + random_below(3);
  const size_t size = pixels ? ((pixels - 1) * stride) + channels : 0;
  element *y = old_output(size);
  const rvvk_postops *post = make_chain(pixels * channels, channels, may_invent);
  if (interpolate(pixels, channels, corners, offset, weights, y, stride, post) != RVVK_OK) {
    fail("refuses a sound problem");
  }
  for (size_t i = 0; i < size; i++) {
    const size_t pixel = i / stride;
    const size_t channel = i % stride;
    if (channel >= channels) {
      if (value_of(y[i]) != old_value(i)) {
        fail("wrote between pixels of %zu channels", channels);
      }
      continue;
    }
    double values[4];
    for (size_t corner = 0; corner < 4; corner++) {
      values[corner] = value_of(corners[(4 * pixel) + corner][offset + channel]);
    }
    expect_blend(post, values, value_of(weights[2 * pixel]), value_of(weights[(2 * pixel) + 1]),
                 (struct output){.old = old_value(i),
                                 .got = value_of(y[i]),
                                 .index = (pixel * channels) + channel,
                                 .channel = channel});
  }
  count_cases(pixels * channels);
  release_buffers();
}

static void check_case(size_t pixels, size_t channels, bool may_invent) {
  check_among(ORDINARY, pixels, channels, may_invent);
}

static void check_conventions(void) {
  const rvvk_postops *post = make_chain(4, 2, false);
  const element x[4] = {0};
  const element *in[] = {x, x, x, x, x, x, x, x};
  element y[4] = {element_of(7)};
  const size_t huge = SIZE_MAX / 2;
  const struct {
    const char *problem;
    rvvk_status got, wanted;
  } calls[] = {
      {"no corners", interpolate(1, 1, NULL, 0, x, y, 1, post), RVVK_INVALID_ARGUMENT},
      {"no weights", interpolate(1, 1, in, 0, NULL, y, 1, post), RVVK_INVALID_ARGUMENT},
      {"no output", interpolate(1, 1, in, 0, x, NULL, 1, post), RVVK_INVALID_ARGUMENT},
      {"pixels that overlap", interpolate(2, 2, in, 0, x, y, 1, post), RVVK_INVALID_ARGUMENT},
      {"too many pixels", interpolate(huge, 2, in, 0, x, y, 2, post), RVVK_TOO_LARGE},
      {"too many channels", interpolate(1, huge, in, 0, x, y, 0, post), RVVK_TOO_LARGE},
      {"a stride that overflows", interpolate(2, 1, in, 0, x, y, huge, post), RVVK_TOO_LARGE},
      {"an offset that overflows", interpolate(1, 1, in, huge, x, y, 1, post), RVVK_TOO_LARGE},
      {"countless empty pixels", interpolate(huge, 0, NULL, 0, NULL, NULL, 0, post), RVVK_OK},
  };
  for (size_t i = 0; i < sizeof calls / sizeof *calls; i++) {
    expect_status(calls[i].problem, calls[i].got, calls[i].wanted, y);
  }
  const size_t pixels = job_effort() == QUICK ? 60 : 6000;
  for (enum magnitudes magnitudes = HIGHEST; magnitudes < MAGNITUDES; magnitudes++) {
    check_among(magnitudes, pixels, 1, false);
  }
}

static bool refuses(const rvvk_postops *post) {
  const element x[2] = {0};
  const element *corners[] = {x, x, x, x};
  element y = element_of(7);
  return interpolate(1, 1, corners, 0, x, &y, 1, post) == RVVK_BAD_POSTOPS && value_of(y) == 7;
}

void check(any_function *kernel) {
  interpolate = (kernel_function *)kernel;
  const enum effort effort = job_effort();
  if (effort == GIVEN) {
    check_case(job_size("pixels"), job_size("channels"), false);
    return;
  }
  check_bad_chains(refuses);
  if (conventions_apply()) {
    check_conventions();
  }
  check_case(0, 3, true);
  check_case(3, 0, true);
  check_case(9, 1, true);
  check_case(9, 3, true);
  const size_t lanes = job_value("axis_lmul", 2) * vector_bytes() / sizeof(element);
  for (size_t strips = 1; strips <= 4; strips++) {
    check_case(2, (strips * lanes) + 1, false);
    check_case(2, (strips * lanes) - (strips % 2 == 0), strips == 1);
  }
  const uint64_t rounds = effort == QUICK ? 0 : effort == THOROUGH ? 80 : 8000;
  for (uint64_t round = 0; round < rounds; round++) {
    if (job_takes(round)) {
      const bool deep = round % 10 == 0;
      check_case(deep ? 2 : 1 + random_below(30), deep ? 1030 : 1 + random_below(100), true);
    }
  }
}

static struct {
  size_t pixels, channels;
  const element **corners;
  element *weights, *y;
  const rvvk_postops *post;
} workload;

// One output row of a doubling.
void prepare(void) {
  const size_t pixels = workload.pixels = job_size("pixels");
  const size_t channels = workload.channels = job_size("channels");
  const size_t width = (pixels / 2) + 2;
  const element *x = workload_elements(2 * width * channels, -4, 4);
  workload.corners = (const element **)guarded(4 * pixels * sizeof *workload.corners);
  for (size_t i = 0; i < 4 * pixels; i++) {
    workload.corners[i] = x + (((i / 8) + (i % 2) + (i / 2 % 2 * width)) * channels);
  }
  workload.weights = workload_elements(2 * pixels, 0, 1);
  workload.y = workload_elements(pixels * channels, 0, 0);
  workload.post = make_chain(pixels * channels, channels, false);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(workload.pixels, workload.channels, workload.corners, 0,
                              workload.weights, workload.y, workload.channels, workload.post);
}
