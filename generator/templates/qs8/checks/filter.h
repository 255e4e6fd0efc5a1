// A convolution's layer, whose rows of weights are in the order of OHWI.

#include "conv/checks/cases.h"
#include "qs8/checks/layer.h"

static inline size_t steps_of(const rvvk_convolution *conv) {
  return conv->height.kernel * conv->width.kernel * (conv->in_channels / conv->groups);
}

// As the packer takes them, in the convolution's layout.
static inline const int8_t *given_weights(const struct layer *l, const rvvk_convolution *conv) {
  if (conv->layout == RVVK_NHWC || l->weights == NULL) {
    return l->weights;
  }
  const size_t inputs = conv->in_channels / conv->groups;
  const size_t taps = conv->height.kernel * conv->width.kernel;
  int8_t *oihw = guarded(l->n * l->k);
  for (size_t i = 0; i < l->n * l->k; i++) {
    oihw[(i / l->k * l->k) + (i % inputs * taps) + (i % l->k / inputs)] = l->weights[i];
  }
  return oihw;
}
