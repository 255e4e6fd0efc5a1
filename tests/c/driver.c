// Runs the driver on seeded random plans: any order of loops, any blocks, and any split into parts.
// The tile is scalar and the values are small integers, so each output has one right value.

#include "expect.h"
#include "rvvk_driver.h"
#include "rvvk_format_float.h"

enum { MOST = 24, ITEMS = 2, ROWS = 3, LANES = 4, PLANS = 1500 };

static float a[MOST][MOST], b[MOST][MOST], c[ITEMS][MOST][MOST];
static _Alignas(64) float packed[2 * MOST * MOST];
static rvvk_loop loops[RVVK_MOST_LOOPS];
static size_t loop_count, copied_steps;
static bool has_epilogue;

static size_t draw(size_t least, size_t most) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1442695040888963407U;
  return least + (size_t)(state >> 33U) % (most - least + 1);
}

// Adds to the output, so that one which is computed twice is wrong.
static void tile(const rvvk_block *block, size_t row, size_t column, const void *weights) {
  for (size_t i = row; i < RVVK_MIN(row + ROWS, block->rows); i++) {
    for (size_t j = 0; j < block->vl; j++) {
      const size_t waiting = i * block->width + column + j;
      float sum = block->first ? 0 : ((float *)block->sums)[waiting];
      for (size_t step = 0; step < block->depth; step++) {
        sum += ((const float *)block->a)[i * block->a_stride + step] *
               ((const float *)weights)[step * block->w_stride + j];
      }
      if (block->last) {
        float *out = (float *)block->c + i * block->c_stride + column + j;
        *out = has_epilogue ? sum : *out + sum;
      } else {
        ((float *)block->sums)[waiting] = sum;
      }
    }
  }
}

static size_t copy_a(rvvk_plan *plan, rvvk_block *block) {
  const size_t steps = RVVK_MIN(copied_steps, plan->weights.k - block->step);
  float *copy = (void *)(plan->scratch + plan->a_at);
  for (size_t i = 0; i < block->rows; i++) {
    memcpy(copy + i * steps, &a[block->row + i][block->step], steps * sizeof *copy);
  }
  block->a = copy;
  block->a_stride = steps;
  return block->step + steps;
}

static void add_values(rvvk_plan *plan, rvvk_block *block) {
  for (size_t i = 0; i < block->rows; i++) {
    for (size_t j = 0; j < block->width; j++) {
      c[plan->rectangle.item][block->row + i][block->channel + j] +=
          ((const float *)block->c)[i * block->width + j];
    }
  }
}

static void plan_rectangle(rvvk_plan *plan) {
  for (size_t i = 0; i < loop_count; i++) {
    rvvk_add_loop(plan, loops[i].over, loops[i].size);
  }
  plan->c = (char *)c[plan->rectangle.item];
  plan->values_at = rvvk_waiting_bytes(plan);
  plan->a_at = plan->values_at + sizeof c[0];
  plan->scratch_size = plan->a_at + sizeof a;
}

// One loop over each dimension and up to two more, in any order.
static void draw_loops(size_t k) {
  loop_count = draw(3, RVVK_MOST_LOOPS);
  size_t kc = k;
  for (size_t i = 0; i < loop_count; i++) {
    const size_t place = draw(0, i);
    loops[i] = loops[place];
    loops[place] = (rvvk_loop){(rvvk_dimension)(i < 3 ? i : draw(0, 2)), draw(1, MOST)};
    kc = loops[place].over == RVVK_K ? RVVK_MIN(kc, loops[place].size) : kc;
  }
  copied_steps = kc < k ? draw(1, k) : k;
  has_epilogue = draw(0, 1);
}

static void pack(size_t n, size_t k, size_t panel) {
  const rvvk_packed_header header = {
      .matrix = {RVVK_MATRIX_VERSION, RVVK_F32_WEIGHTS.kind, n, k, panel}};
  rvvk_begin_packing(packed, &RVVK_F32_WEIGHTS, n, k, &header);
  float *out = (float *)((char *)packed + rvvk_panels_offset(&RVVK_F32_WEIGHTS, n));
  for (size_t start = 0; start < n; start += panel) {
    for (size_t step = 0; step < k; step++) {
      for (size_t j = start; j < RVVK_MIN(start + panel, n); j++) {
        *out++ = b[step][j];
      }
    }
  }
}

static void expect_product(size_t items, size_t m, size_t n, size_t k) {
  for (size_t index = 0; index < ITEMS * MOST * MOST; index++) {
    const size_t item = index / MOST / MOST, i = index / MOST % MOST, j = index % MOST;
    float want = 0;
    for (size_t step = 0; step < k && item < items && i < m && j < n; step++) {
      want += a[i][step] * b[step][j];
    }
    EXPECT(c[item][i][j] == want);
  }
}

int main(void) {
  for (size_t i = 0; i < MOST * MOST; i++) {
    a[i / MOST][i % MOST] = (float)draw(1, 9);
    b[i / MOST][i % MOST] = (float)draw(1, 9);
  }
  const rvvk_tiling tiling = {
      .whole = tile, .edge = tile, .rows = ROWS, .edge_rows = ROWS, .vectors = 1, .lanes = LANES};
  for (size_t i = 0; i < PLANS; i++) {
    const size_t items = draw(1, ITEMS), m = draw(1, MOST), n = draw(1, MOST), k = draw(0, MOST);
    pack(n, k, draw(1, n));
    draw_loops(k);
    memset(c, 0, sizeof c);
    rvvk_work work = {.parts = draw(1, 5)};
    rvvk_plan plan = {.format = &RVVK_F32_FORMAT,
                      .tiling = &tiling,
                      .work = &work,
                      .split = {items, m, n, draw(1, m), draw(1, n)},
                      .weights = rvvk_open_weights(packed, &RVVK_F32_WEIGHTS, n, k),
                      .prepare_a = copy_a,
                      .a_steps = 1,
                      .a_bytes = sizeof(float),
                      .epilogue = has_epilogue ? add_values : NULL,
                      .c_stride = MOST};
    for (; work.part < work.parts; work.part++) {
      rvvk_drive(&plan, plan_rectangle);
    }
    expect_product(items, m, n, k);
  }
}
