// Dense layers, embeddings, masking, and the layers that only act in training.
#include "import/keras/layers/Core.h"

#include "import/keras/LayerKind.h"
#include "import/keras/layers/Activation.h"

namespace tenon::keras {
namespace {

Expected<Results> dense(Call &call) {
  ignoreWeightSettings(call);
  const int64_t units = call.config.count("units");
  const Value x = TENON_TRY(call.floats(1));
  const Value kernel = TENON_TRY(call.shapedWeight("kernel", {Call::any, units}));
  return activate(call, project(call.graph, x, kernel, TENON_TRY(call.shapedWeight("bias", {units}))));
}

Expected<Results> einsumDense(Call &call) {
  ignoreWeightSettings(call);
  // The weights' shapes follow from these.
  call.config.ignore({"output_shape", "bias_axes", "equation"});
  const Value x = TENON_TRY(call.floats());
  const Value sums =
      TENON_TRY(einsum(call.graph, textOf(call.layer.config, "equation"), {x, call.weight("kernel")}));
  const Value bias = call.weight("bias");
  return activate(call, bias ? call.graph.apply("Add", {sums, bias}) : sums);
}

Slots einsumDenseSlots(const Layer &layer) {
  return member(layer.config, "bias_axes").is_null() ? Slots{{"kernel"}} : Slots{{"kernel"}, {"bias"}};
}

Expected<Results> embedding(Call &call) {
  ignoreWeightSettings(call);
  call.config.ignore({"input_length"});
  call.arguments.ignore({"mask"});
  Builder &graph = call.graph;
  // Casting to a 16-bit policy first would round the indices.
  const Value given = graph.plain(TENON_TRY(call.valueOf(call.arguments.raw("inputs"))));
  const Value table = TENON_TRY(
      call.shapedWeight("embeddings", {call.config.count("input_dim"), call.config.count("output_dim")}));
  const Value indices = given.type == ElementType::Int64 ? given : graph.cast(given, ElementType::Int32);
  Value mask;
  if (call.config.flag("mask_zero"))
    mask = graph.cast(given, ElementType::Bool);
  return graph.node("Gather", {table, indices}).withRank(given.rank + 1).withMask(mask);
}

Expected<Results> masking(Call &call) {
  Builder &graph = call.graph;
  call.arguments.ignore({"mask"});
  const Value x = TENON_TRY(call.floats(1));
  const Value isPadding = graph.test("Equal", x, graph.scalar(x.type, call.config.real("mask_value", 0)));
  const Value kept = graph.reduce("ReduceMax", graph.node("Not", {isPadding}), x.rank - 1, true);
  return graph.select(kept, x, graph.scalar(x.type, 0)).withMask(graph.squeeze(kept, x.rank - 1));
}

Expected<Results> identity(Call &call) { return call.inputs(); }

Expected<Results> regularization(Call &call) {
  call.config.ignore({"rate", "noise_shape", "stddev", "data_format", "l1", "l2", "drop_path_rate"});
  return call.input();
}

Expected<Results> layerScale(Call &call) {
  call.config.ignore({"init_values"});
  const Value scale = TENON_TRY(call.shapedWeight("gamma", {call.config.count("projection_dim")}));
  return call.graph.apply("Mul", {TENON_TRY(call.floats(1)), scale});
}

Expected<Results> scaledSum(Call &call) {
  const Values inputs = TENON_TRY(call.inputs());
  if (inputs.size() != 2)
    return badInput("it needs 2 inputs, not {}", inputs.size());
  return call.graph.apply("Add",
                          {inputs[0], call.graph.apply("Mul", inputs[1], call.config.real("scale", 1))});
}

} // namespace

Value project(Builder &graph, const Value &x, const Value &matrix, const Value &bias) {
  if (x.rank == 2 && bias && bias.rank == 1)
    return graph.node("Gemm", {x, matrix, bias});
  const Value product = graph.node("MatMul", {graph.plain(x), matrix});
  return bias ? graph.apply("Add", {product, bias}) : product;
}

Expected<Value> einsum(Builder &graph, const std::string &equation, Values operands) {
  const auto letters = [](llvm::StringRef term) { return llvm::count_if(term, llvm::isAlpha); };
  const auto [left, output] = llvm::StringRef(equation).split("->");
  const auto terms = llvm::to_vector(llvm::split(left, ','));
  if (left.size() == equation.size() || terms.size() != operands.size())
    return badInput("the equation '{}' must have {} operands, and then '->' and the result", equation,
                    operands.size());
  int64_t elided = 0;
  for (auto [term, operand] : llvm::zip(terms, operands)) {
    if (term.contains("...") ? operand.rank < letters(term) : operand.rank != letters(term))
      return badInput("'{}' in the equation '{}' does not suit a tensor of rank {}", term.str(), equation,
                      operand.rank);
    elided = std::max(elided, operand.rank - letters(term));
    operand = graph.plain(operand);
  }
  return graph.node("Einsum", operands, {{"equation", equation}})
      .withRank(letters(output) + (output.contains("...") ? elided : 0));
}

void ignoreWeightSettings(Call &call) { call.config.ignore({"use_bias", "lora_rank", "lora_alpha"}); }

LayerKinds coreKinds() {
  return {
      {"Dense", dense, Masks::Kept, kernelAndBias, "inputs training"},
      {"EinsumDense", einsumDense, Masks::Dropped, einsumDenseSlots, "inputs training"},
      {"Embedding", embedding, Masks::Set, [](const Layer &) { return Slots{{"embeddings"}}; }},
      {"Masking", masking, Masks::Set},
      {"Identity", identity, Masks::Set},
      {"ActivityRegularization AlphaDropout Dropout GaussianDropout GaussianNoise SpatialDropout1D "
       "SpatialDropout2D SpatialDropout3D",
       regularization, Masks::Kept, nullptr, "inputs training"},
  };
}

LayerKinds applicationKinds() {
  constexpr Layer::Origin origin = Layer::Origin::Application;
  return {
      {"CustomScaleLayer", scaledSum, Masks::Dropped, nullptr, "inputs", origin},
      {"LayerScale", layerScale, Masks::Dropped, [](const Layer &) { return Slots{{"gamma"}}; }, "x", origin},
      {"StochasticDepth", regularization, Masks::Dropped, nullptr, "x training", origin},
  };
}

} // namespace tenon::keras
