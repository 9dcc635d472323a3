// If, Loop and Scan, and the optionals that they choose by.
#include "import/onnx/FlowNode.h"
#include "io/TensorProto.h"

namespace tenon::onnx {
namespace {

Result scalarOfType(Emitter &emit, const Operand &given, ElementType type, std::string_view what) {
  if (!given.isTensor() || given.type() != type ||
      llvm::any_of(shapeOf(given.tensor), [](const Dim &extent) { return extent.isStatic() && extent != 1; }))
    return badInput("{} must be one {}, not {}", what, nameOf(type), given.describe());
  return emit.reshape(given.tensor, {});
}

Result conditionOf(Emitter &emit, const Operand &given) {
  return scalarOfType(emit, given, ElementType::Bool, "the condition");
}

Error checkOutputCount(const Graph &graph, size_t needed) {
  return graph.outputs.size() == needed
             ? Error::success()
             : badInput("the subgraph has {} outputs, but must have {}", graph.outputs.size(), needed);
}

Expected<Outcome> ifThenElse(Emitter &emit, FlowNode &node) {
  const Graph *ifTrue = TENON_TRY(node.graph("then_branch")), *ifFalse = TENON_TRY(node.graph("else_branch"));
  for (const Graph *branch : {ifTrue, ifFalse})
    TENON_CHECK(checkOutputCount(*branch, node.outputCount()));
  const Value condition = TENON_TRY(conditionOf(emit, TENON_TRY(node.operand(0))));
  auto side = [&](bool holds) { return node.build(holds ? *ifTrue : *ifFalse, {}); };
  if (const std::optional<double> known = tn::scalarValue(condition))
    return side(*known != 0);
  return Outcome::fork(emit, condition, side);
}

/// How many iterations there are at most: none unless `starts`.
Expected<Dim> tripLimit(Emitter &emit, FlowNode &node, Value starts) {
  if (!node.hasOperand(0))
    return Dim(tn::maxBoundValue);
  const Value given =
      TENON_TRY(scalarOfType(emit, TENON_TRY(node.operand(0)), ElementType::Int64, "the trip count"));
  const Term limit = emit.min(emit.max(given, 0.0), static_cast<double>(tn::maxBoundValue));
  return TENON_TRY(emit.bindExtents(emit.select(starts, limit, 0.0), 1, ""))[0];
}

Expected<Outcome> loop(Emitter &emit, FlowNode &node) {
  const Graph &body = *TENON_TRY(node.graph("body"));
  const Operands initial = TENON_TRY(node.operandsFrom(2));
  if (body.outputs.size() < 1 + std::max(initial.size(), node.outputCount()))
    return checkOutputCount(body, 1 + std::max(initial.size(), node.outputCount()));
  const Value yes = emit.scalar(ElementType::Bool, 1);
  // Without a condition among the inputs, the body's is ignored.
  const bool hasCondition = node.hasOperand(1);
  const Value starts = hasCondition ? TENON_TRY(conditionOf(emit, TENON_TRY(node.operand(1)))) : yes;
  const Dim trips = TENON_TRY(tripLimit(emit, node, starts));

  bool mayStop = false;
  Forms given;
  auto run = [&](bool conditional) {
    Operands start = initial;
    if (conditional)
      start.emplace(start.begin(), starts);
    return loopOver(emit, trips, conditional, start,
                    [&](Value iteration, Operands carried) -> Expected<Operands> {
                      // The body runs only while the condition holds, so one that it passes through is a
                      // constant.
                      carried.erase(carried.begin(), carried.begin() + (conditional ? 1 : 0));
                      carried.insert(carried.begin(), {iteration, yes});
                      Operands next = TENON_TRY(node.call(body, std::move(carried)));
                      given = formsOf(llvm::ArrayRef(next).drop_front());
                      next.front() = hasCondition ? TENON_TRY(conditionOf(emit, next.front())) : yes;
                      mayStop = tn::scalarValue(next.front().tensor) != 1.0;
                      if (conditional)
                        return next;
                      if (mayStop)
                        return badInput("the loop must be built again");
                      next.erase(next.begin());
                      return next;
                    });
  };
  Operands results;
  bool needsCondition = !node.hasOperand(0);
  if (Error error = needsCondition ? Error::success() : run(false).moveInto(results)) {
    if (!mayStop)
      return error;
    llvm::consumeError(std::move(error));
    needsCondition = true;
  }
  if (needsCondition) {
    results = TENON_TRY(run(true));
    results.erase(results.begin());
  }
  if (!node.hasOperand(0) && !mayStop && tn::scalarValue(starts) != 0.0)
    return badInput("the loop has no trip count, and no condition that can end it");
  // A carried value may start as an optional that the body fills.
  for (auto [result, form] : llvm::zip(results, given))
    if (!form.isOptional)
      result = TENON_TRY(unwrapOptional(emit, result));
  return Outcome(std::move(results));
}

/// The axis and direction in which each of some tensors is scanned.
struct ScanOrder {
  Extents axes, directions;
};

Expected<Extents> perTensor(Node &node, Name attribute, size_t count) {
  Extents values = node.integers(attribute, Extents(count, 0));
  if (values.size() != count)
    return badInput("'{}' has {} entries, but must have {}", attribute, values.size(), count);
  return values;
}

Expected<Extents> directionsOf(Node &node, Name attribute, size_t count) {
  Extents directions = TENON_TRY(perTensor(node, attribute, count));
  if (llvm::any_of(directions, [](int64_t direction) { return direction != 0 && direction != 1; }))
    return badInput("each entry of '{}' must be 0 or 1", attribute);
  return directions;
}

Result fromEnd(Emitter &emit, const Dim &length, const Term &index) {
  return emit.sub(emit.scalarOf(length - 1), index);
}

/// The last states, and then the stacks along axis 0. `inputs` are the states and then the scanned tensors.
Expected<Operands> scanSteps(Emitter &emit, FlowNode &node, const Graph &body, llvm::ArrayRef<Value> inputs,
                             const ScanOrder &order, const Dim &length) {
  const auto states = inputs.drop_back(order.axes.size()), scanned = inputs.take_back(order.axes.size());
  return loopOver(emit, length, false, Operands(states.begin(), states.end()),
                  [&](Value iteration, Operands arguments) -> Expected<Operands> {
                    for (auto [tensor, axis, backwards] : llvm::zip(scanned, order.axes, order.directions)) {
                      const Term index =
                          backwards != 0 ? fromEnd(emit, length, iteration) : Result(iteration);
                      arguments.emplace_back(TENON_TRY(emit.gather(tensor, index, axis)));
                    }
                    return node.call(body, std::move(arguments));
                  });
}

/// Makes `axes` non-negative, and gives the extent that the tensors share on them.
Expected<Dim> sharedExtent(Emitter &emit, llvm::ArrayRef<Value> tensors, Extents &axes,
                           std::string_view rule) {
  std::optional<Dim> shared;
  for (auto [tensor, axis] : llvm::zip(tensors, axes)) {
    axis = TENON_TRY(resolveAxis(axis, rankOf(tensor)));
    const Dim extent = shapeOf(tensor)[axis];
    TENON_CHECK(emit.requireEqual(extent, shared.value_or(extent), rule));
    if (!shared || extent.isStatic())
      shared = extent;
  }
  return *shared;
}

constexpr std::string_view sameLength = "the scanned inputs must have one length";

/// Opset 8 scans axis 1 of each entry of a batch, and pads the outputs of short entries.
Expected<Operands> scanBatches(Emitter &emit, FlowNode &node, const Graph &body, llvm::ArrayRef<Value> inputs,
                               size_t scanned) {
  const ScanOrder order{Extents(scanned, 0), TENON_TRY(directionsOf(node, "directions", scanned))};
  Extents batchAxes(inputs.size(), 0), timeAxes(scanned, 1);
  const Dim batch = TENON_TRY(sharedExtent(emit, inputs, batchAxes, "the inputs must have one batch size"));
  const Dim longest = TENON_TRY(sharedExtent(emit, inputs.take_back(scanned), timeAxes, sameLength));
  Value lengths;
  if (node.hasOperand(0))
    lengths =
        TENON_TRY(emit.requireShape(TENON_TRY(node.tensorInput(0)), {batch}, "each entry needs a length"));

  return loopOver(emit, batch, false, {}, [&](Value entry, const Operands &) -> Expected<Operands> {
    std::vector<Value> slices;
    for (Value input : inputs)
      slices.push_back(TENON_TRY(emit.gather(input, entry, 0)));
    if (!lengths)
      return scanSteps(emit, node, body, slices, order, longest);
    constexpr std::string_view rule = "sequence_lens must lie between 0 and the inputs' length";
    const Dim length = TENON_TRY(emit.bindExtents(emit.gather(lengths, entry, 0), 1, rule))[0];
    TENON_CHECK(emit.requireAtLeast(longest, length, rule));
    Operands results = TENON_TRY(scanSteps(emit, node, body, slices, order, length));
    for (Operand &stack : llvm::drop_begin(results, inputs.size() - scanned)) {
      Shape padding = shapeOf(stack.tensor);
      padding[0] = longest - length;
      stack =
          TENON_TRY(emit.concat({stack.tensor, emit.broadcast(emit.scalar(stack.type(), 0), padding)}, 0));
    }
    return results;
  });
}

/// Turns a stack along axis 0 into one along `axis`.
Result arrangeStack(Emitter &emit, Value stack, int64_t axis, bool backwards) {
  if (const Dim length = shapeOf(stack)[0]; backwards)
    stack = TENON_TRY(emit.gather(stack, fromEnd(emit, length, emit.iota({length}, 0)), 0));
  axis = TENON_TRY(resolveAxis(axis, rankOf(stack)));
  Extents permutation = axisRange(1, rankOf(stack));
  permutation.insert(permutation.begin() + axis, 0);
  return emit.transpose(stack, permutation);
}

Expected<Outcome> scan(Emitter &emit, FlowNode &node) {
  const Graph &body = *TENON_TRY(node.graph("body"));
  std::vector<Value> inputs;
  for (size_t index = node.opset() < 9 ? 1 : 0; index < node.inputCount(); ++index)
    inputs.push_back(TENON_TRY(node.tensorInput(index)));
  TENON_CHECK(node.require("num_scan_inputs"));
  const int64_t scanned = node.integer("num_scan_inputs", 0);
  if (scanned < 1 || scanned > std::ssize(inputs))
    return badInput("num_scan_inputs is {}, but must lie between 1 and {}", scanned, inputs.size());
  const size_t states = inputs.size() - scanned;
  TENON_CHECK(checkOutputCount(body, std::max(states, node.outputCount())));
  if (node.opset() < 9)
    return Outcome(TENON_TRY(scanBatches(emit, node, body, inputs, scanned)));

  const size_t stacks = body.outputs.size() - states;
  ScanOrder in{TENON_TRY(perTensor(node, "scan_input_axes", scanned)),
               TENON_TRY(directionsOf(node, "scan_input_directions", scanned))};
  const ScanOrder out{TENON_TRY(perTensor(node, "scan_output_axes", stacks)),
                      TENON_TRY(directionsOf(node, "scan_output_directions", stacks))};
  const Dim length =
      TENON_TRY(sharedExtent(emit, llvm::ArrayRef(inputs).take_back(scanned), in.axes, sameLength));
  Operands results = TENON_TRY(scanSteps(emit, node, body, inputs, in, length));
  for (auto [stack, axis, backwards] : llvm::zip(llvm::drop_begin(results, states), out.axes, out.directions))
    stack = TENON_TRY(arrangeStack(emit, stack.tensor, axis, backwards != 0));
  return Outcome(std::move(results));
}

Expected<Outcome> identity(Emitter &, FlowNode &node) { return Outcome(TENON_TRY(node.operand(0))); }

/// What an empty optional of the declared type carries in place of a value.
Expected<Operand> placeholder(Emitter &emit, const Attribute *declared) {
  if (!declared || declared->types.empty())
    return badInput("needs an input, or the attribute 'type'");
  const DeclaredValue &held = declared->types.back();
  if (held.isOptional || !(held.isTensor || held.isSequence))
    return badInput("the type must be a tensor or a sequence of tensors");
  const ElementType type = TENON_TRY(elementTypeFromOnnx(held.elementType));
  if (held.isSequence)
    return Operand(Sequence{type});
  return Operand(TENON_TRY(emit.constant(Tensor(type, Extents(held.shape ? held.shape->size() : 1, 0)))));
}

Expected<Outcome> optional(Emitter &emit, FlowNode &node) {
  const Attribute *type = node.find("type", Attribute::Kind::Type);
  Operand held = TENON_TRY(node.hasOperand(0) ? node.operand(0) : placeholder(emit, type));
  if (held.present)
    return badInput("an optional cannot hold another");
  held.present = emit.scalar(ElementType::Bool, node.hasOperand(0) ? 1 : 0);
  return Outcome(std::move(held));
}

Expected<Outcome> optionalHasElement(Emitter &emit, FlowNode &node) {
  const Operand given = node.hasOperand(0) ? TENON_TRY(node.operand(0)) : Operand();
  return Outcome(Operand(given.present ? given.present : emit.scalar(ElementType::Bool, given ? 1 : 0)));
}

Expected<Outcome> optionalGetElement(Emitter &emit, FlowNode &node) {
  return Outcome(TENON_TRY(unwrapOptional(emit, TENON_TRY(node.operand(0)))));
}

constexpr std::array<FlowConverter, 7> rows{{
    {"Identity", 1, identity},
    {"If", 1, ifThenElse},
    {"Loop", 1, loop},
    {"Optional", 15, optional},
    {"OptionalGetElement", 15, optionalGetElement},
    {"OptionalHasElement", 15, optionalHasElement},
    {"Scan", 8, scan},
}};

} // namespace

llvm::ArrayRef<FlowConverter> controlConverters() { return rows; }

} // namespace tenon::onnx
