// Checks interpolation through pointers against double precision.

#include "resize/judge.h"

struct problem {
  size_t pixels, channels;
  const element **corners;
  size_t offset;
  const element *weights;
  element *y;
  size_t stride;
  const rvvk_postops *post;
};

#include "postops/refusals.h"

static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->pixels, p->channels, p->corners, p->offset, p->weights, p->y, p->stride,
                 p->post);
}

enum { SOURCES = 5 };

static void check_among(enum magnitudes magnitudes, size_t pixels, size_t channels,
                        bool may_invent) {
  guard_either_end();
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
  const rvvk_postops *post = make_chain_for(CHANNELS_LAST, pixels * channels, channels, may_invent);
  expect_success(&(struct problem){pixels, channels, corners, offset, weights, y, stride, post});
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

static void check_conventions(struct problem good) {
  const size_t huge = SIZE_MAX / 2;
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.corners = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.weights = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.pixels = it.channels = 2, it.stride = 1);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.pixels = huge, it.channels = it.stride = 2);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.channels = huge, it.stride = 0);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.pixels = 2, it.stride = huge);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.offset = huge);
  EXPECT_WITH(good, RVVK_OK, it = (struct problem){.pixels = huge, .post = good.post});
  const size_t pixels = job_effort() == QUICK ? 60 : 6000;
  for (enum magnitudes magnitudes = HIGHEST; magnitudes < MAGNITUDES; magnitudes++) {
    check_among(magnitudes, pixels, 1, false);
  }
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_case(job_size("pixels"), job_size("channels"), false);
    return;
  }
  const element x[4] = {0};
  const element *corners[] = {x, x, x, x, x, x, x, x};
  const struct problem good = {1, 1, corners, 0, x, unmapped(), 1, make_chain(4, 2, false)};
  expect_bad_chains_refused(good);
  if (conventions_apply()) {
    check_conventions(good);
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
  for (struct rounds at = long_rounds(80); next_round(&at);) {
    const bool deep = at.round % 10 == 0;
    check_case(deep ? 2 : 1 + random_below(30), deep ? 1030 : 1 + random_below(100), true);
  }
}

static struct problem workload;

// One output row of a doubling.
void prepare(void) {
  const size_t pixels = workload.pixels = job_size("pixels");
  const size_t channels = workload.stride = workload.channels = job_size("channels");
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
  subject = (kernel_function *)kernel;
  expect_success(&workload);
}
