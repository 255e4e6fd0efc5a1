// Checks int8 pooling, bit for bit.

#include "pool/cases.h"
#include "pool/reference.h"
#include "qs8/checks/levels.h"

struct problem {
  rvvk_pooling pooling;
  const int8_t *x;
  rvvk_quantization input;
  int8_t *y;
  rvvk_qs8_output output;
  const rvvk_work *work;
};

#include "parts.h"

static kernel_function *subject;

static rvvk_status invoke(const struct problem *p) {
  return subject(&p->pooling, p->x, p->input, p->y, p->output, p->work);
}

// Of the average for one of the outputs' pixels.
static size_t pool_divisor(const rvvk_pooling *pooling, size_t pixel) {
  size_t divisor = 1;
  for (size_t i = 3; i-- > 0;) {
    const rvvk_pool_axis axis = pool_axis(pooling, i);
    size_t inside = 0;
    for (size_t tap = 0; tap < axis.kernel; tap++) {
      inside += pool_tap(&axis, pixel % axis.output, tap) < axis.input;
    }
    const size_t counted = pool_counted(pooling->mode, &axis, pixel % axis.output);
    divisor *= pooling->mode == RVVK_POOL_AVERAGE ? inside : counted;
    pixel /= axis.output;
  }
  return divisor > 0 ? divisor : 1;
}

static void check_pooling(rvvk_pooling pooling, rvvk_pool_mode mode, enum values values) {
  guard_either_end();
  pooling.layout = RVVK_NHWC;
  pooling.mode = mode;
  rvvk_quantization input = random_input(values);
  const rvvk_qs8_output output = random_output(values);
  input = random_below(2) ? input : (rvvk_quantization){output.scale, output.zero_point};
  const size_t inputs = pool_inputs(&pooling);
  const size_t count = pool_outputs(&pooling);
  const int8_t *x = random_levels(inputs, values == TIES ? SPREAD : values, 0, INT8_MIN);
  int8_t *y = guarded(count);
  run_parts((struct problem){pooling, x, input, y, output, NULL},
            (rvvk_work){.parts = 1 + random_below(3)});
  double *steps = guarded(inputs * sizeof(double));
  for (size_t i = 0; i < inputs; i++) {
    steps[i] = x[i] - input.zero_point;
  }
  double *exact = guarded(count * sizeof(double));
  pool_reference(&pooling, steps, exact, INT8_MIN - input.zero_point);
  for (size_t i = 0; i < count; i++) {
    const size_t pixel = i / pooling.channels;
    const double divisor = mode == RVVK_POOL_MAX ? 1 : (double)pool_divisor(&pooling, pixel);
    const float scale = input.scale / (output.scale * (float)divisor);
    expect_level(y[i], level_of((float)round(exact[i] * divisor) * scale, output), i);
  }
  count_cases(count);
  release_buffers();
}

static void check_every_mode(rvvk_pooling pooling) {
  for (rvvk_pool_mode mode = RVVK_POOL_MAX; mode <= RVVK_POOL_AVERAGE_PADDED_EVENLY; mode++) {
    check_pooling(pooling, mode, random_values());
  }
}

static struct problem good;

static rvvk_status pool_between(rvvk_quantization input, rvvk_qs8_output output) {
  return invoke(&(struct problem){good.pooling, good.x, input, good.y, output, NULL});
}

static void check_refusals(void) {
  good = (struct problem){one_dimension(1, (rvvk_pool_axis){1, 1, 1, 1, 1, 0}),
                          unmapped(),
                          PLAIN_INPUT,
                          unmapped(),
                          PLAIN_OUTPUT,
                          NULL};
  good.pooling.layout = RVVK_NHWC;
  check_bad_levels(pool_between, true);
  expect_bad_work_refused(good);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.x = NULL);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.pooling.dimensions = 4);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.pooling.axes[0].stride = 0);
  EXPECT_WITH(good, RVVK_INVALID_ARGUMENT, it.pooling.layout = RVVK_NCHW);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.pooling.axes[0].kernel = (1 << 23) + 1);
  EXPECT_WITH(good, RVVK_TOO_LARGE, it.pooling.batch = it.pooling.channels = SIZE_MAX / 2);
}

void check(any_function *kernel) {
  subject = (kernel_function *)kernel;
  if (job_effort() == GIVEN) {
    check_every_mode(job_pooling());
    return;
  }
  check_refusals();
  const size_t bytes = (size_t)job_value("axis_lmul", 1) * vector_bytes();
  const size_t widths[] = {0, (bytes / 4) + 1, (bytes / 2) - 1, bytes + 1, (2 * bytes) - 1};
  for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
    const rvvk_pooling pooling = one_dimension(widths[i], (rvvk_pool_axis){4, 2, 3, 2, 1, 1});
    check_pooling(pooling, RVVK_POOL_MAX, SPREAD);
    check_pooling(pooling, RVVK_POOL_AVERAGE, SPREAD);
  }
  // Several pixels at a time, and enough channels for parts to divide.
  check_every_mode(one_dimension(67, (rvvk_pool_axis){13, 7, 3, 2, 1, 1}));
  check_every_mode(one_dimension(2, (rvvk_pool_axis){4, 8, 3, 1, 1, 3}));
  check_every_mode(one_dimension(2, (rvvk_pool_axis){0, 2, 1, 1, 1, 0}));
  check_every_mode(one_dimension(2, (rvvk_pool_axis){30, 3, 17, 40, 2, 9}));
  // Too long a row to sum in 16 bits.
  check_pooling(one_dimension(2, (rvvk_pool_axis){700, 1, 700, 1, 1, 0}), RVVK_POOL_AVERAGE,
                EXTREME);
  for (size_t round = 0; round < (job_effort() == QUICK ? 24 : 300); round++) {
    check_pooling(random_pooling(round % 2 ? 12 : 5, 3), (rvvk_pool_mode)random_below(4),
                  random_values());
  }
}

static struct problem timed;

void prepare(void) {
  timed = (struct problem){job_pooling(), .input = PLAIN_INPUT, .output = PLAIN_OUTPUT};
  timed.x = workload_levels(pool_inputs(&timed.pooling));
  timed.y = workload_levels(pool_outputs(&timed.pooling));
}

void call(any_function *kernel) {
  subject = (kernel_function *)kernel;
  expect_success(&timed);
}
