// The layers that merge a list of tensors into one.
#include "import/keras/LayerKind.h"
#include "import/keras/layers/Core.h"
#include "import/keras/layers/Normalization.h"

namespace tenon::keras {
namespace {

bool hasMask(const Value &x) { return x.mask != nullptr; }

Expected<Values> mergedInputs(Call &call, bool takesTwo = false) {
  Values inputs = TENON_TRY(call.inputs());
  if (inputs.empty() || (takesTwo && inputs.size() != 2))
    return badInput("it cannot merge {} inputs", inputs.size());
  promote(call.graph, inputs);
  // Keras 3.0 to 3.3 did not look for masks in a list.
  if (!call.version.isKeras2() && !call.version.mergesAnyStep())
    for (Value &x : inputs)
      x = x.withMask({});
  return inputs;
}

/// An input of a lower rank gains axes after its batch.
Expected<Values> alignedInputs(Call &call, bool takesTwo = false) {
  Values inputs = TENON_TRY(mergedInputs(call, takesTwo));
  const int64_t rank = std::ranges::max(inputs, {}, &Value::rank).rank;
  for (Value &x : inputs)
    if (x.rank != rank && x.rank != 0)
      x = call.graph.unsqueeze(x, axisRange(1, 1 + rank - x.rank)).withMask(x.maskOrNone());
  return inputs;
}

Value fold(Builder &graph, const std::string &type, const Values &operands) {
  Value result = operands.front();
  for (const Value &next : llvm::drop_begin(operands))
    result = graph.apply(type, {result, next});
  return result;
}

/// The steps that any input has, or in Keras 2 those that every mask keeps.
Value mergedMask(Call &call, const Values &inputs) {
  Values masks;
  for (const Value &x : llvm::make_filter_range(inputs, hasMask))
    masks.push_back(*x.mask);
  if (masks.empty() || (call.version.mergesAnyStep() && masks.size() != inputs.size()))
    return {};
  return fold(call.graph, call.version.mergesAnyStep() ? "Or" : "And", masks);
}

Value perElement(Builder &graph, const Value &mask) { return graph.unsqueeze(mask, mask.rank); }

Expected<Results> sum(Call &call) {
  const bool subtracts = call.layer.className == "Subtract";
  const Values inputs = TENON_TRY(alignedInputs(call, subtracts));
  Value result = fold(call.graph, subtracts ? "Sub" : "Add", inputs);
  if (call.layer.className == "Average")
    result = call.graph.apply("Div", call.graph.cast(result, call.type), static_cast<double>(inputs.size()));
  return result.withMask(mergedMask(call, inputs));
}

/// A masked step counts as 1, unless every input masks it.
Expected<Results> multiply(Call &call) {
  Builder &graph = call.graph;
  Values inputs = TENON_TRY(alignedInputs(call));
  const Value mask = mergedMask(call, inputs);
  if (!call.version.mergesAnyStep())
    return fold(graph, "Mul", inputs).withMask(mask);
  for (Value &x : llvm::make_filter_range(inputs, hasMask))
    x = graph.select(perElement(graph, *x.mask), x, graph.scalar(x.type, 1));
  const Value product = fold(graph, "Mul", inputs);
  return (mask ? graph.select(perElement(graph, mask), product, graph.scalar(product.type, 0)) : product)
      .withMask(mask);
}

/// A masked step gives way to the other inputs.
Expected<Results> extreme(Call &call) {
  Builder &graph = call.graph;
  const std::string type = call.layer.className == "Maximum" ? "Max" : "Min";
  const Values inputs = TENON_TRY(alignedInputs(call));
  if (!call.version.mergesAnyStep())
    return fold(graph, type, inputs).withMask(mergedMask(call, inputs));
  Value result = inputs.front();
  for (const Value &x : llvm::drop_begin(inputs)) {
    const Value next = x.mask ? graph.select(perElement(graph, *x.mask), x, result) : x;
    const Value last = result.mask ? graph.select(perElement(graph, *result.mask), result, next) : result;
    result = graph.apply(type, {last, next}).withMask(mergedMask(call, {result, x}));
  }
  return result;
}

Expected<Results> concatenate(Call &call) {
  Builder &graph = call.graph;
  const Values inputs = TENON_TRY(mergedInputs(call));
  const int64_t rank = inputs.front().rank;
  const int64_t axis = TENON_TRY(resolveAxis(call.config.integer("axis", -1), rank));
  if (llvm::any_of(inputs, [&](const Value &x) { return x.rank != rank; }))
    return badInput("its inputs differ in rank");
  const Value result = graph.concat(inputs, axis);
  if (llvm::none_of(inputs, hasMask))
    return result;
  Values masks;
  for (const Value &x : inputs) {
    const Value own = !x.mask               ? graph.scalar(ElementType::Bool, 1)
                      : x.mask->rank < rank ? perElement(graph, *x.mask)
                                            : *x.mask;
    if (own.rank > rank)
      return badInput("a mask has rank {}, and its input only {}", own.rank, rank);
    masks.push_back(graph.broadcastLike(own, x));
  }
  return result.withMask(graph.reduce(call.version.mergesAnyStep() ? "ReduceMax" : "ReduceMin",
                                      graph.concat(masks, axis), rank - 1, false));
}

Expected<Results> dot(Call &call) {
  Values inputs = TENON_TRY(mergedInputs(call, /*takesTwo=*/true));
  const Extents axes = call.config.sizes("axes", 2, std::nullopt, INT32_MIN);
  std::array<std::string, 2> terms;
  std::string kept = "a";
  char letter = 'c';
  for (auto [x, given, term] : llvm::zip(inputs, axes, terms)) {
    const int64_t axis = TENON_TRY(resolveAxis(given, x.rank));
    if (axis == 0 || x.rank > 12)
      return badInput("it cannot multiply along axis {} of a tensor of rank {}", axis, x.rank);
    if (call.config.flag("normalize"))
      x = toUnitLength(call.graph, x, axis, call.version.isKeras2() ? 1e-12 : 1e-14);
    term = "a";
    for (int64_t other = 1; other < x.rank; ++other)
      if (other == axis) {
        term += 'b';
      } else {
        term += letter;
        kept += letter++;
      }
  }
  const Value product =
      TENON_TRY(einsum(call.graph, fmt::format("{},{}->{}", terms[0], terms[1], kept), inputs));
  return product.rank == 1 ? call.graph.unsqueeze(product, 1) : product;
}

} // namespace

LayerKinds mergingKinds() {
  return {
      {"Add Average Subtract", sum, Masks::Set}, {"Concatenate", concatenate, Masks::Set}, {"Dot", dot},
      {"Maximum Minimum", extreme, Masks::Set},  {"Multiply", multiply, Masks::Set},
  };
}

} // namespace tenon::keras
