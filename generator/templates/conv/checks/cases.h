// The convolutions that the checks try.

#include "conv/reference.h"
#include "mechanics.h"

static inline rvvk_conv_axis given_axis(char letter) {
  int64_t values[6];
  for (size_t i = 0; i < 6; i++) {
    values[i] = job_value((char[]){"ioksdp"[i], letter, '\0'}, 0);
  }
  // benchdnn's dilation counts the gaps.
  return (rvvk_conv_axis){(size_t)values[0], (size_t)values[1],     (size_t)values[2],
                          (size_t)values[3], (size_t)values[4] + 1, (ptrdiff_t)values[5]};
}

static inline rvvk_convolution given_convolution(rvvk_layout layout) {
  const size_t groups = job_size("g");
  return (rvvk_convolution){layout,
                            job_size("mb"),
                            groups,
                            DEPTHWISE ? groups : job_size("ic"),
                            DEPTHWISE ? groups : job_size("oc"),
                            given_axis('h'),
                            given_axis('w')};
}

static inline rvvk_layout timed_layout(void) {
  return job_value("nhwc", 1) ? RVVK_NHWC : RVVK_NCHW;
}

// Either padding may be negative, or so wide that a window lies wholly in it.
static inline rvvk_conv_axis random_axis(size_t output, size_t longest_kernel) {
  rvvk_conv_axis axis = {.output = output, .kernel = 1 + random_below(longest_kernel)};
  axis.stride = 1 + (random_below(5) / 3) + (random_below(8) / 7);
  axis.dilation = 1 + (random_below(4) / 3);
  axis.padding = (ptrdiff_t)random_below(5) - 1;
  axis.input = (output * axis.stride) + random_below(4);
  axis.input -= random_below(axis.input < 3 ? axis.input + 1 : 4);
  return axis;
}

// An axis as a network has it, or with one more or fewer inputs at either end.
static inline rvvk_conv_axis usual_axis(size_t output, size_t kernel, size_t stride) {
  const size_t padding = (kernel / 2) - (random_below(3) == 0);
  const size_t covered = ((output - 1) * stride) + kernel - padding;
  const size_t input = covered - random_below((kernel / 2) + 1) + (random_below(6) == 0);
  return (rvvk_conv_axis){input, output, kernel, stride, 1, (ptrdiff_t)padding};
}

// Depthwise, `outputs` gives the channels.
static inline rvvk_convolution random_convolution(rvvk_layout layout, size_t groups, size_t inputs,
                                                  size_t outputs, size_t height, size_t width) {
  groups = DEPTHWISE ? outputs : groups;
  return (rvvk_convolution){layout,
                            1,
                            groups,
                            groups * (DEPTHWISE ? 1 : inputs),
                            groups * (DEPTHWISE ? 1 : outputs),
                            random_axis(height, 3),
                            random_axis(width, 3)};
}

// One that reaches a variant's whole tile and its edges, and a full pass of their loops.
static inline rvvk_convolution tiled_convolution(size_t output_size) {
  const size_t panel = 4 * vector_bytes() / output_size;
  const size_t pixels = (size_t)job_value("axis_rows", 1) + 1;
  return (rvvk_convolution){RVVK_NHWC,
                            1,
                            1,
                            (size_t)job_value("axis_unroll", 1) + 9,
                            (panel * (size_t)job_value("axis_vectors", 1)) + 1,
                            {1, 1, 1, 1, 1, 0},
                            {pixels, pixels, 1, 1, 1, 0}};
}

// One whose pixels fall in one set of L1, and so are copied.
static inline rvvk_convolution crowded_convolution(size_t input_size) {
  rvvk_convolution conv = tiled_convolution(sizeof(float));
  conv.in_channels = (8192 / input_size) - 3;
  conv.out_channels = 2;
  return conv;
}

enum { GROUPED_CASES = 6 };

// Small groups, which are merged: into lanes or strips, from a band or not, and with a short last
// item.
static inline rvvk_convolution grouped_convolution(rvvk_layout layout, size_t number) {
  // Groups, and the inputs and outputs of each.
  static const size_t sizes[GROUPED_CASES][3] = {{70, 1, 1}, {35, 1, 2}, {3, 1, 9},
                                                 {19, 2, 4}, {64, 4, 1}, {5, 3, 2}};
  const size_t *s = sizes[number % GROUPED_CASES];
  rvvk_convolution conv = random_convolution(layout, s[0], s[1], s[2], 2, 4);
  conv.width.kernel += 3 * (number % 2);
  return conv;
}

static inline struct conv_axis reference_axis(rvvk_conv_axis a) {
  return (struct conv_axis){a.input, a.output, a.kernel, a.stride, a.dilation, a.padding};
}

static inline struct conv_problem reference_problem(const rvvk_convolution *conv) {
  return (struct conv_problem){
      conv->layout == RVVK_NHWC,  conv->batch,        conv->groups,
      conv->in_channels,          conv->out_channels, reference_axis(conv->height),
      reference_axis(conv->width)};
}

struct filter_header {
  uint32_t version, kind, n, inputs, height, width, groups, panel;
};

static inline struct filter_header filter_header_for(const rvvk_convolution *conv, uint32_t kind,
                                                     uint32_t panel) {
  return (struct filter_header){2,
                                kind,
                                (uint32_t)(conv->out_channels / conv->groups),
                                (uint32_t)(conv->in_channels / conv->groups),
                                (uint32_t)conv->height.kernel,
                                (uint32_t)conv->width.kernel,
                                (uint32_t)conv->groups,
                                panel};
}

static inline size_t weight_count(const rvvk_convolution *conv) {
  const size_t taps = conv->height.kernel * conv->width.kernel;
  return conv->out_channels * (conv->in_channels / conv->groups) * taps;
}

static inline size_t input_count(const rvvk_convolution *conv) {
  return conv->batch * conv->in_channels * conv->height.input * conv->width.input;
}

static inline size_t output_count(const rvvk_convolution *conv) {
  return conv->batch * conv->out_channels * conv->height.output * conv->width.output;
}

#if ELEMENT_BITS == 16
#define CONV_FUNCTION(name) rvvk_f16_conv_##name
#else
#define CONV_FUNCTION(name) rvvk_f32_conv_##name
#endif
