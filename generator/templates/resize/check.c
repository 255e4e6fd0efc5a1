// Checks resizing against double precision.

#include "resize/judge.h"

struct problem {
  const rvvk_resizing *resizing;
  const element *x;
  element *y;
  const rvvk_postops *post;
  const rvvk_work *work;
};

#include "parts.h"
#include "postops/refusals.h"

static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(p->resizing, p->x, p->y, p->post, p->work);
}

struct point {
  size_t low, high;
  double weight;
};

static struct point locate(rvvk_coordinates coordinates, size_t input, size_t output, double factor,
                           size_t o) {
  const double in = (double)input;
  const double out = (double)output;
  double position = (double)o * in / out;
  if (coordinates == RVVK_HALF_PIXEL) {
    position = (((double)o + 0.5) * in / out) - 0.5;
  } else if (coordinates == RVVK_ALIGN_CORNERS) {
    position = output > 1 ? (double)o * (in - 1) / (out - 1) : 0;
  } else if (coordinates == RVVK_HALF_PIXEL_BY_FACTOR) {
    position = (((double)o + 0.5) / factor) - 0.5;
  } else if (coordinates == RVVK_ASYMMETRIC_BY_FACTOR) {
    position = (double)o / factor;
  }
  position = fmin(fmax(position, 0), in - 1);
  const size_t low = (size_t)position;
  return (struct point){low, low + 1 < input ? low + 1 : low, position - (double)low};
}

static void judge(const rvvk_resizing_by_factor *whole, const element *x, const element *y,
                  const rvvk_postops *post) {
  const rvvk_resizing *r = &whole->resizing;
  const size_t depth = r->layout == RVVK_NHWC ? r->channels : 1;
  const size_t count = r->batch * r->channels * r->output_height * r->output_width;
  for (size_t index = 0, pixel = 0; index < count; pixel++) {
    const size_t row = pixel / r->output_width;
    const size_t image = row / r->output_height;
    const struct point h = locate(r->coordinates, r->input_height, r->output_height,
                                  whole->height_factor, row % r->output_height);
    const struct point w = locate(r->coordinates, r->input_width, r->output_width,
                                  whole->width_factor, pixel % r->output_width);
    const element *top = x + (((image * r->input_height) + h.low) * r->input_width * depth);
    const element *bottom = top + ((h.high - h.low) * r->input_width * depth);
    for (size_t c = 0; c < depth; c++, index++) {
      const size_t left = (w.low * depth) + c;
      const size_t right = (w.high * depth) + c;
      const double corners[] = {value_of(top[left]), value_of(top[right]), value_of(bottom[left]),
                                value_of(bottom[right])};
      expect_blend(post, corners, w.weight, h.weight,
                   (struct output){.old = old_value(index),
                                   .got = value_of(y[index]),
                                   .index = index,
                                   .channel = r->layout == RVVK_NHWC ? c : image % r->channels});
    }
  }
  count_cases(count);
}

static void check_among(enum magnitudes magnitudes, rvvk_resizing_by_factor whole,
                        bool may_invent) {
  const rvvk_resizing r = whole.resizing;
  // Without factors a caller has nothing after the struct, so nothing may be read there.
  const size_t size = r.coordinates < RVVK_HALF_PIXEL_BY_FACTOR ? sizeof r : sizeof whole;
  guard_starts(false);
  const rvvk_resizing *given = memcpy(guarded(size), &whole, size);
  guard_either_end();
  const size_t planes = r.batch * r.channels;
  const element *x = inputs_among(magnitudes, planes * r.input_height * r.input_width);
  const size_t count = planes * r.output_height * r.output_width;
  element *y = old_output(count);
  const rvvk_postops *post =
      make_chain_for(order_of(r.layout == RVVK_NHWC), count, r.channels, may_invent);
  run_in_random_parts((struct problem){given, x, y, post, NULL});
  judge(&whole, x, y, post);
  release_buffers();
}

// Any factor that rounds down to the output's size.
static double factor_for(size_t input, size_t output) {
  return ((double)output + random_between(0.01, 1)) / (double)input;
}

static rvvk_resizing_by_factor with_factors(rvvk_resizing r) {
  return (rvvk_resizing_by_factor){r, factor_for(r.input_height, r.output_height),
                                   factor_for(r.input_width, r.output_width)};
}

static void check_case(rvvk_resizing r, bool may_invent) {
  check_among(ORDINARY, with_factors(r), may_invent);
}

// Without the conventions, a function need know only the coordinates that take no factor.
static size_t known_coordinates(void) { return conventions_apply() ? 5 : 3; }

static rvvk_resizing image(size_t channels, size_t input_height, size_t input_width,
                           size_t output_height, size_t output_width) {
  return (rvvk_resizing){(rvvk_coordinates)random_below(known_coordinates()),
                         RVVK_NHWC,
                         1,
                         channels,
                         input_height,
                         input_width,
                         output_height,
                         output_width};
}

static void check_random(size_t channels, size_t height, size_t width) {
  rvvk_resizing r =
      image(1 + random_below(channels), 1 + random_below(height), 1 + random_below(width),
            1 + random_below(height), 1 + random_below(width));
  r.batch = 1 + random_below(2);
  r.layout = random_below(3) ? RVVK_NHWC : RVVK_NCHW;
  check_case(r, true);
}

static const rvvk_resizing tiny = {RVVK_HALF_PIXEL, RVVK_NHWC, 1, 1, 1, 1, 1, 1};

static void check_refusals(struct problem good) {
  const rvvk_resizing nothing = {RVVK_HALF_PIXEL, RVVK_NHWC, 1, 1, 0, 1, 1, 1};
  const rvvk_resizing wide = {RVVK_ALIGN_CORNERS, RVVK_NHWC, 1, 1, 1, 1 << 24, 1, 1};
  const rvvk_resizing deep = {RVVK_ASYMMETRIC, RVVK_NHWC, 1, SIZE_MAX / 2, 2, 2, 1, 1};
  expect_bad_chains_refused(good);
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.resizing = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.resizing = &nothing);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.resizing = &wide);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.resizing = &deep);
}

static void check_conventions(struct problem good) {
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.y = NULL);
  const rvvk_resizing empty = {RVVK_HALF_PIXEL, RVVK_NCHW, SIZE_MAX, SIZE_MAX, 1, 1, 1, 0};
  EXPECT_WITH(good, RVVK_OK, it.resizing = &empty, it.x = it.y = NULL);
  static const double bad[] = {0, -1, INFINITY, NAN};
  for (size_t i = 0; i < 8; i++) {
    rvvk_resizing_by_factor bad_factor = {tiny, i % 2 ? bad[i / 2] : 1, i % 2 ? 1 : bad[i / 2]};
    bad_factor.resizing.coordinates = i % 3 ? RVVK_HALF_PIXEL_BY_FACTOR : RVVK_ASYMMETRIC_BY_FACTOR;
    EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.resizing = &bad_factor.resizing);
  }
  rvvk_resizing_by_factor far = {image(1, 2, 2, 2, 2), 0x1p-1074, 1e308};
  far.resizing.coordinates = RVVK_HALF_PIXEL_BY_FACTOR;
  check_among(ORDINARY, far, false);
  const size_t width = job_effort() == QUICK ? 7 : 301;
  for (enum magnitudes magnitudes = HIGHEST; magnitudes < MAGNITUDES; magnitudes++) {
    check_among(magnitudes, with_factors(image(magnitudes % 2 ? 9 : 1, 2, 3, 3, width)), false);
  }
}

static rvvk_resizing_by_factor job_resizing(void) {
  const size_t height = job_size("ih");
  const size_t width = job_size("iw");
  const size_t percent = job_size("percent");
  rvvk_resizing r =
      image(job_size("c"), height, width, height * percent / 100, width * percent / 100);
  r.coordinates = (rvvk_coordinates)job_size("coordinates");
  r.layout = (rvvk_layout)job_size("layout");
  return (rvvk_resizing_by_factor){r, (double)percent / 100, (double)percent / 100};
}

static void check_given(void) {
  rvvk_resizing_by_factor whole = job_resizing();
  for (size_t way = 0; way < 2 * known_coordinates(); way++) {
    whole.resizing.layout = way % 2 ? RVVK_NHWC : RVVK_NCHW;
    whole.resizing.coordinates = (rvvk_coordinates)(way / 2);
    check_among(ORDINARY, whole, false);
  }
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_given();
    return;
  }
  const struct problem good = {&tiny, unmapped(), unmapped(), make_chain(1, 1, false), NULL};
  check_refusals(good);
  rvvk_resizing planar = tiny;
  planar.layout = RVVK_NCHW;
  expect_rows_refused((struct problem){&planar, good.x, good.y, NULL, NULL});
  if (conventions_apply()) {
    check_conventions(good);
  }
  check_case(image(0, 2, 2, 2, 2), true);
  check_case(image(2, 2, 2, 0, 2), true);
  check_case(image(2, 2, 2, 2, 0), true);
  // Many outputs lie right on an input.
  for (size_t i = 0; i < 4; i++) {
    check_case(image(i % 2 ? 9 : 2, 3, 4, i / 2 ? 9 : 3, i / 2 ? 12 : 4), false);
  }
  const size_t lanes = job_value("axis_lmul", 2) * vector_bytes() / sizeof(element);
  const size_t counts[] = {lanes + 1, (2 * lanes) - 1, (job_value("axis_unroll", 1) * lanes) + 9};
  for (size_t i = 0; i < 3; i++) {
    check_case(image(counts[i], 3, 2, 3, 1), false);
    check_case(image(1, 2, 9, 2, counts[i]), false);
  }
  // More than one band of rows, tile of columns, and block of channels.
  check_case(image(9, 7, 2, 19, 2), true);
  check_case(image(3, 2, 50, 1, 131), true);
  check_case(image(130, 2, 2, 2, 1), true);
  // More planes than share the plan of a band, from one image into the next.
  rvvk_resizing planes = image(9, 3, 2, 17, 2);
  planes.layout = RVVK_NCHW;
  planes.batch = 2;
  check_case(planes, true);
  for (int round = 0; round < 12; round++) {
    check_random(round % 2 ? 3 : 12, 4, 4);
  }
  for (struct rounds at = long_rounds(90); next_round(&at);) {
    static const size_t limits[][3] = {{4, 40, 12}, {12, 2, 500}, {300, 5, 3}};
    check_random(limits[at.round % 3][0], limits[at.round % 3][1], limits[at.round % 3][2]);
  }
}

static struct {
  rvvk_resizing_by_factor whole;
  element *x, *y;
  const rvvk_postops *post;
} workload;

void prepare(void) {
  workload.whole = job_resizing();
  const rvvk_resizing r = workload.whole.resizing;
  const size_t outputs = r.channels * r.output_height * r.output_width;
  workload.x = workload_elements(r.channels * r.input_height * r.input_width, -4, 4);
  workload.y = workload_elements(outputs, 0, 0);
  workload.post = make_chain(outputs, r.channels, false);
}

void call(any_function *kernel) {
  ((kernel_function *)kernel)(&workload.whole.resizing, workload.x, workload.y, workload.post,
                              NULL);
}
