// Normalisation layers, and softmax.
#include "verify/numerical/Axes.h"
#include "verify/numerical/Families.h"

namespace tenon::numerical {
namespace {

constexpr Spread positive{.centre = 1, .radius = 0.5};

Attributes chooseEpsilon(Choices &choose) {
  return choose.flag("epsilon") ? Attributes{{"epsilon", 0.02F}} : Attributes{};
}

/// A mean far from zero shows a variance that is computed in a way that cancels.
std::string addData(Sketch &sketch, const Sizes &shape) {
  const bool offset = sketch.type() == ElementType::Float32 && sketch.choose.flag("offset", 4);
  return sketch.input("x", shape, {.centre = offset ? 12.0 : 0.0});
}

/// Gives weights to an operator that has none.
std::string addShiftedData(Sketch &sketch, int64_t rank, Spread spread = {}) {
  if (sketch.choose.flag("unshifted", 3))
    return sketch.input("x", chooseShape(sketch, rank), spread);
  const Sizes shape = chooseShape(sketch, rank, std::max<int64_t>(rank - 1, 1), rank);
  return sketch.node("Add", {sketch.input("x", shape, spread), sketch.weights("shift", {shape.back()})});
}

int64_t chooseAxis(Choices &choose, int64_t rank, Attributes &attributes) {
  const int64_t axis = rank - 1 - choose.seldomAbove("after_axis", 0, rank - 1);
  attributes["axis"] = spellAxis(choose, axis, rank);
  return axis;
}

void batchNorm(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  const int64_t rank = choose.integer("rank", 2, 5);
  Sizes shape = chooseShape(sketch, rank, 1, 2);
  const Size &channels = shape[1];
  Attributes attributes = chooseEpsilon(choose);
  const bool training = choose.flag("training_mode", 4);
  if (training)
    attributes.insert({{"training_mode", int64_t{1}}, {"momentum", 0.8F}});
  std::string x = addData(sketch, shape);
  if (!training && rank > 2 && choose.flag("after_conv")) {
    Sizes kernel(rank, 1);
    kernel[0] = kernel[1] = channels;
    x = sketch.node("Conv", {x, sketch.weights("w", kernel, Spread::forSumOf(channels.value))});
  }
  const Names inputs{x, sketch.weights("scale", {channels}), sketch.weights("bias", {channels}),
                     sketch.weights("mean", {channels}), sketch.weights("variance", {channels}, positive)};
  sketch.output(sketch.node("BatchNormalization", inputs, attributes, {true, training, training}));
}

void layerNorm(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  sketch.chooseOpset({23});
  const std::string type =
      choose.word("operator", {"LayerNormalization", "LayerNormalization", "RMSNormalization"});
  const bool centred = type == "LayerNormalization";
  const int64_t rank = choose.integer("rank", 1, 4);
  Attributes attributes = chooseEpsilon(choose);
  const int64_t axis = chooseAxis(choose, rank, attributes);
  const Sizes shape = chooseShape(sketch, rank, axis, rank);
  Sizes entries(shape.begin() + axis, shape.end());
  if (choose.flag("broadcast_scale", 5))
    entries.front() = 1;
  const Names inputs{addData(sketch, shape), sketch.weights("scale", entries, positive),
                     centred && choose.flag("bias") ? sketch.weights("bias", entries) : ""};
  sketch.output(
      sketch.node(type, inputs, attributes,
                  {true, centred && choose.flag("mean", 4), centred && choose.flag("deviation", 4)}));
}

/// Instance normalisation has a group for each channel.
void groupNorm(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  const std::string type = choose.word("operator", {"InstanceNormalization", "GroupNormalization"});
  Attributes attributes = chooseEpsilon(choose);
  Sizes shape = chooseShape(sketch, choose.integer("rank", 3, 5), 1, 2);
  if (type == "GroupNormalization") {
    const int64_t groups = choose.integer("groups", 1, 4);
    attributes["num_groups"] = groups;
    shape[1] = shape[1] * groups;
  }
  const Names inputs{addData(sketch, shape), sketch.weights("scale", {shape[1]}),
                     sketch.weights("bias", {shape[1]})};
  sketch.output({sketch.node(type, inputs, attributes)});
}

void lpNorm(Sketch &sketch) {
  sketch.chooseFloatType();
  const int64_t rank = sketch.choose.integer("rank", 1, 4);
  Attributes attributes{{"p", sketch.choose.integer("p", 1, 2)}};
  chooseAxis(sketch.choose, rank, attributes);
  sketch.output({sketch.node("LpNormalization", {addShiftedData(sketch, rank)}, attributes)});
}

void localResponseNorm(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  Attributes attributes{{"size", choose.integer("window", 1, 7)}};
  // The default alpha is so small that a wrong sum would hardly show.
  if (!choose.flag("defaults", 5))
    attributes.insert({{"alpha", 0.7F},
                       {"beta", std::stof(choose.word("beta", {"0.75", "0.5", "1", "0.3"}))},
                       {"bias", 1.5F}});
  const int64_t rank = std::stol(choose.word("rank", {"3", "4", "4", "4", "5"}));
  sketch.output({sketch.node("LRN", {addShiftedData(sketch, rank, {.radius = 3})}, attributes)});
}

void softmax(Sketch &sketch) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  // Before opset 13 it spans all the axes from the one given.
  sketch.chooseOpset({13, 13, 11});
  const std::string type = choose.word("operator", {"Softmax", "Softmax", "LogSoftmax"});
  const int64_t rank = choose.integer("rank", 1, 4);
  Attributes attributes;
  chooseAxis(choose, rank, attributes);
  // The exponential of the last overflows unless the maximum is taken out.
  const double radius = std::stod(choose.word("spread", {"1", "10", "100"}));
  sketch.output({sketch.node(type, {addShiftedData(sketch, rank, {.radius = radius})}, attributes)});
}

} // namespace

std::vector<Family> normalisationFamilies() {
  return {{"norm-batch", batchNorm, 2}, {"norm-layer", layerNorm, 3},       {"norm-group", groupNorm, 2},
          {"norm-lp", lpNorm, 1},       {"norm-lrn", localResponseNorm, 1}, {"softmax", softmax, 2}};
}

} // namespace tenon::numerical
