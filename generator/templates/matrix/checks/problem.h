// A matrix product of any format: its operands, and what a format's check says about it.
// It is included after the format's weights and the type `activation` are defined.

#include "kernel.h"

struct shape {
  size_t batch, m, n, k;
};

// The matrices of a batch follow one another, except in C, which has a stride for that.
struct problem {
  struct shape shape;
  activation *a;
  size_t a_stride;
  void *parameters;
  weight *b;  // k x n
  element *bias;
  float *scale;
  char *packed_a, *packed;
  element *y;
  size_t c_stride, c_batch_stride;
  const rvvk_postops *post;
  const rvvk_work *work;
};

#include "parts.h"
#include "postops/refusals.h"

static kernel_function *subject;

// With SMALL whole numbers every sum is exact, so that one lost term shows even in f16. EXTREME
// gives integers their largest products. The rest take sums to either end of the range.
enum values { ANY, SMALL, EXTREME, HUGE_SUMS, TINY_SUMS };

// An output is scale * sum((a - zero) b) + bias, to within so many roundings of the terms'
// magnitudes; or of the sum's, if that is exact.
struct meaning {
  double zero, scale, roundings;
  bool exact_sum;
};

// From the format's check, as `invoke` is.
static void draw_parameters(struct problem *p, enum values values);
static struct meaning meaning_of(const struct problem *p, size_t row, size_t column);
// A `panel` of 0 leaves the width to the library's packer.
static void pack_operands(struct problem *p, size_t panel, size_t panel_rows);

static inline struct operand weights_of(const struct problem *p, size_t item) {
  const struct shape s = p->shape;
  struct operand x = WEIGHTS;
  x.n = x.k_stride = s.n;
  x.k = s.k;
  x.n_stride = 1;
  x.data = p->b + (item * s.k * s.n);
  x.bias = p->bias ? p->bias + (item * s.n) : NULL;
  x.scale = p->scale;
  return x;
}

static inline char *pack_batch(const struct problem *p,
                               struct operand (*operand_of)(const struct problem *, size_t),
                               rvvk_status (*pack)(const struct operand *, void *), size_t panel) {
  const struct operand first = operand_of(p, 0);
  const size_t size = size_when_packed(&first);
  char *packed = guarded_aligned(p->shape.batch * size);
  for (size_t item = 0; item < p->shape.batch; item++) {
    const struct operand x = operand_of(p, item);
    if (panel) {
      pack_by_hand(&x, panel, packed + (item * size));
    } else if (pack(&x, packed + (item * size)) != RVVK_OK) {
      fail("packing is refused");
    }
  }
  return packed;
}
