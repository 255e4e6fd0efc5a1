// Runs one problem, in both layouts, in oneDNN and in the references that the kernels are checked
// against.
//
//   onednn_compare KIND MB G IC OC DIMS {I O K S P D RIGHT}... {TEXT OP ALPHA BETA
//   BROADCAST}...
//
// KIND is conv, max, average or padded. D counts gaps, as in descriptors and in oneDNN. TEXT is a
// post-op as benchdnn spells it, which alone picks oneDNN's algorithm; the rest is our reading of
// it. Prints the count of outputs compared.

#include <cfloat>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <oneapi/dnnl/dnnl.hpp>
#include <random>
#include <string>
#include <vector>

#include "conv/reference.h"
#include "pool/reference.h"
#include "postops/meaning.h"

using dnnl::algorithm;
using dnnl::memory;
using dnnl::prop_kind;
using Values = std::vector<double>;

#define ELTWISE(name) {#name, algorithm::eltwise_##name}
#define BINARY(name) {#name, algorithm::binary_##name}
static const std::map<std::string, algorithm> ELTWISE_OPS = {
    ELTWISE(relu),   ELTWISE(square),   ELTWISE(abs),       ELTWISE(sqrt),
    ELTWISE(linear), ELTWISE(clip),     ELTWISE(hardswish), ELTWISE(hardsigmoid),
    ELTWISE(exp),    ELTWISE(log),      ELTWISE(tanh),      ELTWISE(logistic),
    ELTWISE(elu),    ELTWISE(gelu_erf), ELTWISE(gelu_tanh), {"silu", algorithm::eltwise_swish}};
static const std::map<std::string, algorithm> BINARY_OPS = {
    BINARY(add), BINARY(sub), BINARY(mul), BINARY(div), BINARY(max), BINARY(min),   BINARY(ge),
    BINARY(gt),  BINARY(le),  BINARY(lt),  BINARY(eq),  BINARY(ne),  BINARY(select)};

static char **next_word;
static std::string word() { return *next_word++; }
static long number() { return std::stol(word()); }

static const dnnl::engine engine(dnnl::engine::kind::cpu, 0);
static bool channels_last;

// Quarters but never 0: sums of their products are exact, and comparisons meet equal values.
static Values draw(size_t count) {
  static std::mt19937 random;
  Values values(count);
  for (double &value : values) {
    const int quarter = static_cast<int>(random() % 16);
    value = (quarter < 8 ? quarter - 8 : quarter - 7) / 4.0;
  }
  return values;
}

struct Tensor {
  Values values;
  memory stored;

  // `channel` is the dimension that goes last in a channels-last layout.
  explicit Tensor(const memory::dims &dims, size_t channel = 1, bool is_condition = false) {
    memory::dims strides(dims.size());
    const bool moved = channels_last && channel < dims.size();
    memory::dim size = moved ? dims[channel] : 1;
    for (size_t i = dims.size(); i-- > 0;) {
      strides[i] = moved && i == channel ? 1 : size;
      size *= moved && i == channel ? 1 : dims[i];
    }
    values = draw(size);
    const auto type = is_condition ? memory::data_type::s8 : memory::data_type::f32;
    stored = memory({dims, type, strides}, engine);
    for (size_t i = 0; i < values.size(); i++) {
      if (is_condition) {
        values[i] = std::trunc(values[i]);
        static_cast<int8_t *>(stored.get_data_handle())[i] = static_cast<int8_t>(values[i]);
      } else {
        floats()[i] = static_cast<float>(values[i]);
      }
    }
  }
  float *floats() const { return static_cast<float *>(stored.get_data_handle()); }
  memory::desc desc() const { return stored.get_desc(); }
};

struct Step {
  rvvk_op op;
  float alpha, beta;
  long broadcast;
  Values operand, condition;
};

struct Chain {
  std::vector<Step> steps;
  dnnl::post_ops theirs;
  std::unordered_map<int, memory> arguments;

  void read_step(const memory::dims &output) {
    const std::string text = word(), name = text.substr(0, text.find(':'));
    Step step = {
        static_cast<rvvk_op>(number()), std::stof(word()), std::stof(word()), number(), {}, {}};
    const int place = DNNL_ARG_ATTR_MULTIPLE_POST_OP(theirs.len());
    if (text == "sum") {
      theirs.append_sum();
    } else if (name == "sum") {
      theirs.append_sum(step.alpha);
    } else if (ELTWISE_OPS.count(name)) {
      theirs.append_eltwise(ELTWISE_OPS.at(name), name == "silu" ? 1 : step.alpha, step.beta);
    } else {
      memory::dims dims(output.size(), 1);
      dims[1] = text.find("per_oc") != text.npos ? output[1] : 1;
      const Tensor operand(text.find("per_tensor") != text.npos ? output : dims);
      step.operand = operand.values;
      arguments[place | DNNL_ARG_SRC_1] = operand.stored;
      if (name == "select") {
        const Tensor condition(output, 1, true);
        step.condition = condition.values;
        arguments[place | DNNL_ARG_SRC_2] = condition.stored;
        theirs.append_binary(BINARY_OPS.at(name), operand.desc(), condition.desc());
      } else {
        theirs.append_binary(BINARY_OPS.at(name), operand.desc());
      }
    }
    steps.push_back(step);
  }

  double apply(double value, double old, size_t index, size_t channel) const {
    for (const Step &step : steps) {
      const size_t positions[] = {0, channel, index};
      const double operand =
          step.operand.empty() ? old : step.operand.at(positions[step.broadcast]);
      const bool condition = !step.condition.empty() && step.condition[index] != 0;
      value = postop_meaning(step.op, value, {step.alpha, step.beta, operand, condition});
    }
    return value;
  }
};

static bool agrees() {
  const std::string kind = word();
  const long batch = number(), groups = number(), in_channels = number(), channels = number();
  rvvk_pooling shape = {};
  shape.dimensions = number();
  memory::dims input = {batch, in_channels}, output = {batch, channels};
  memory::dims kernel, stride, left, gaps, right;
  for (size_t i = 0; i < shape.dimensions; i++) {
    for (memory::dims *sizes : {&input, &output, &kernel, &stride, &left, &gaps, &right}) {
      sizes->push_back(number());
    }
    shape.axes[i] = {size_t(input.back()), size_t(output.back()), size_t(kernel[i]),
                     size_t(stride[i]),    size_t(gaps[i] + 1),   left[i]};
  }
  Chain chain;
  while (*next_word) {
    chain.read_step(output);
  }
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(chain.theirs);

  const Tensor x(input), y(output);
  auto arguments = chain.arguments;
  arguments.insert({{DNNL_ARG_SRC, x.stored}, {DNNL_ARG_DST, y.stored}});
  Values ours(y.values.size());
  dnnl::primitive primitive;
  if (kind == "conv") {
    memory::dims dims = {groups, channels / groups, in_channels / groups};
    dims.insert(dims.end(), kernel.begin(), kernel.end());
    const Tensor weights(dims, 2), bias({channels});
    arguments.insert({{DNNL_ARG_WEIGHTS, weights.stored}, {DNNL_ARG_BIAS, bias.stored}});
    primitive = dnnl::convolution_forward(
        {engine, prop_kind::forward_inference, algorithm::convolution_direct, x.desc(),
         weights.desc(), bias.desc(), y.desc(), stride, gaps, left, right, attributes});
    const auto axis = [&](size_t index) {
      const rvvk_pool_axis a = pool_axis(&shape, index);
      return conv_axis{a.input, a.output, a.kernel, a.stride, a.dilation, a.padding};
    };
    const conv_problem problem = {
        channels_last,    size_t(batch), size_t(groups), size_t(in_channels),
        size_t(channels), axis(1),       axis(2)};
    conv_reference(&problem, x.values.data(), weights.values.data(), bias.values.data(),
                   ours.data(), nullptr);
  } else {
    const std::map<std::string, std::pair<rvvk_pool_mode, algorithm>> modes = {
        {"max", {RVVK_POOL_MAX, algorithm::pooling_max}},
        {"average", {RVVK_POOL_AVERAGE, algorithm::pooling_avg_exclude_padding}},
        {"padded", {RVVK_POOL_AVERAGE_PADDED, algorithm::pooling_avg_include_padding}}};
    primitive =
        dnnl::pooling_forward({engine, prop_kind::forward_inference, modes.at(kind).second,
                               x.desc(), y.desc(), stride, kernel, gaps, left, right, attributes});
    shape.mode = modes.at(kind).first;
    shape.layout = channels_last ? RVVK_NHWC : RVVK_NCHW;
    shape.batch = batch;
    shape.channels = channels;
    pool_reference(&shape, x.values.data(), ours.data(), -FLT_MAX);
  }
  dnnl::stream stream(engine);
  primitive.execute(stream, arguments);
  stream.wait();

  const size_t run = channels_last ? 1 : ours.size() / batch / channels;
  for (size_t i = 0; i < ours.size(); i++) {
    const double want = float(chain.apply(ours[i], y.values[i], i, i / run % channels));
    const double got = y.floats()[i];
    if (got != want && !(std::isnan(got) && std::isnan(want)) &&
        !(std::fabs(got - want) <= 1e-5 * (1 + std::fmin(std::fabs(want), FLT_MAX)))) {
      std::printf("output %zu: oneDNN gives %.9g, and ours %.9g from %.9g\n", i, got, want,
                  ours[i]);
      return false;
    }
  }
  std::printf("%zu\n", ours.size());
  return true;
}

int main(int, char **argv) try {
  for (const bool last : {false, true}) {
    channels_last = last;
    next_word = argv + 1;
    if (!agrees()) {
      return 1;
    }
  }
  return 0;
} catch (const dnnl::error &error) {
  std::printf("oneDNN refuses: %s\n", error.what());
  return 2;
}
