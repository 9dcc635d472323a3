// ONNX's recurrent operators take the usual cases. A mask or an unusual activation needs a Scan.
#include "import/keras/layers/Cell.h"

#include "import/keras/layers/Activation.h"
#include "import/keras/layers/Core.h"

#include <cstring>

namespace tenon::keras {
namespace {

/// A layer holds its cell, and so the cell's weights.
std::string holderIn(const Layer &layer) { return layer.className.ends_with("Cell") ? "" : "cell"; }

class Cell {
public:
  explicit Cell(Call &call)
      : call(call), graph(call.graph), isLstm(call.layer.className.starts_with("LSTM")),
        isGru(call.layer.className.starts_with("GRU")), units(call.config.count("units")),
        resetsAfter(isGru && call.config.flag("reset_after")) {
    call.config.ignore({"use_bias", "unit_forget_bias", "dropout", "recurrent_dropout", "implementation"});
  }

  Expected<Swept> run(const Sweep &sweep) {
    const int64_t width = units * std::ssize(gateOrder());
    const std::string prefix = holderIn(call.layer).empty() ? "" : "cell/";
    kernel = TENON_TRY(call.shapedWeight(prefix + "kernel", {Call::any, width}));
    recurrentKernel = TENON_TRY(call.shapedWeight(prefix + "recurrent_kernel", {units, width}));
    bias = TENON_TRY(call.shapedWeight(prefix + "bias", resetsAfter ? Extents{2, width} : Extents{width}));
    if (!sweep.initialStates.empty() && sweep.initialStates.size() != stateCount())
      return badInput("it is given {} initial states, but has {}", sweep.initialStates.size(), stateCount());
    if (llvm::any_of(sweep.initialStates, [](const Value &state) { return state.rank != 2; }))
      return badInput("an initial state must have rank 2");
    const std::vector<std::string> activations = operatorActivations();
    if (sweep.mask || activations.empty())
      return scan(sweep);
    return asOperator(sweep, activations);
  }

private:
  size_t stateCount() const { return isLstm ? 2 : 1; }

  /// For each of ONNX's gates, Keras's.
  Extents gateOrder() const { return isLstm ? Extents{0, 3, 1, 2} : axisRange(0, isGru ? 3 : 1); }

  /// Empty unless the operators have them all.
  std::vector<std::string> operatorActivations() {
    std::vector<const char *> keys{"activation"};
    if (isLstm || isGru)
      keys.insert(keys.begin(), "recurrent_activation");
    if (isLstm)
      keys.push_back("activation");
    std::vector<std::string> names;
    for (const char *key : keys) {
      std::string name = activationName(call.config.raw(key));
      if (!llvm::is_contained({"relu", "sigmoid", "tanh"}, name))
        return {};
      name.front() = llvm::toUpper(name.front());
      names.push_back(name);
    }
    return names;
  }

  /// Puts the gates in ONNX's order, within each `rowSize` elements of a constant.
  Value reordered(const Value &weight, int64_t rowSize, llvm::ArrayRef<int64_t> shape) {
    const Tensor &from = *graph.constantOf(weight);
    const Extents order = gateOrder();
    const size_t gateBytes = rowSize / order.size() * byteSizeOf(from.type());
    Tensor to(from.type(), shape);
    for (size_t gate = 0; gate < from.byteSize() / gateBytes; ++gate)
      std::memcpy(to.mutableBytes() + gate * gateBytes,
                  from.bytes() + (gate - gate % order.size() + order[gate % order.size()]) * gateBytes,
                  gateBytes);
    return graph.constant(to, "weights");
  }

  Value operatorMatrix(const Value &matrix) {
    const Value rows = graph.transpose(matrix, {1, 0});
    const Tensor &known = *graph.constantOf(rows);
    return reordered(rows, known.size(), {1, known.shape()[0], known.shape()[1]});
  }

  Swept asOperator(const Sweep &sweep, const std::vector<std::string> &activations) {
    const int64_t width = units * std::ssize(gateOrder());
    // The state's biases follow the input's, and stay zero unless Keras has them.
    const Value biases = bias ? reordered(bias, width, {1, 2 * width}) : Value();
    Values inputs{graph.transpose(sweep.sequence, {1, 0, 2}), operatorMatrix(kernel),
                  operatorMatrix(recurrentKernel), biases, Value()};
    for (const Value &state : sweep.initialStates)
      inputs.push_back(graph.unsqueeze(state, 0));
    Builder::Attributes attributes{{"hidden_size", units},
                                   {"activations", activations},
                                   {"direction", std::string(sweep.isBackwards ? "reverse" : "forward")}};
    if (isGru)
      attributes["linear_before_reset"] = int64_t{resetsAfter};
    const Values results = graph.node(isLstm  ? "LSTM"
                                      : isGru ? "GRU"
                                              : "RNN",
                                      inputs, attributes, 1 + stateCount());
    Swept swept{graph.transpose(graph.squeeze(results.front().withRank(4), 1), {1, 0, 2})};
    for (const Value &state : llvm::drop_begin(results))
      swept.states.push_back(graph.squeeze(state, 0));
    swept.lastOutput = swept.states.front();
    return swept;
  }

  Value gates(const Value &all, int64_t first, int64_t count = 1) {
    return graph.slice(all, all.rank - 1, first * units, (first + count) * units);
  }

  Expected<Value> gate(const Value &sums) { return activate(call, sums, "recurrent_activation"); }

  Expected<Values> stepLstm(const Value &input, const Values &last) {
    const Value sums = graph.apply("Add", {project(graph, last[0], recurrentKernel, {}), input});
    const Value admit = TENON_TRY(gate(gates(sums, 0))), keep = TENON_TRY(gate(gates(sums, 1)));
    const Value candidate = TENON_TRY(activate(call, gates(sums, 2))), show = TENON_TRY(gate(gates(sums, 3)));
    const Value carry =
        graph.apply("Add", {graph.apply("Mul", {keep, last[1]}), graph.apply("Mul", {admit, candidate})});
    const Value shown = TENON_TRY(activate(call, carry));
    return Values{graph.apply("Mul", {show, shown}), carry};
  }

  Expected<Values> stepGru(const Value &input, const Value &last) {
    const Value products =
        resetsAfter ? project(graph, last, recurrentKernel, bias ? graph.slice(bias, 0, 1, 2) : Value())
                    : project(graph, last, gates(recurrentKernel, 0, 2), {});
    const Value update = TENON_TRY(gate(graph.apply("Add", {gates(input, 0), gates(products, 0)})));
    const Value reset = TENON_TRY(gate(graph.apply("Add", {gates(input, 1), gates(products, 1)})));
    const Value memory =
        resetsAfter ? graph.apply("Mul", {reset, gates(products, 2)})
                    : project(graph, graph.apply("Mul", {reset, last}), gates(recurrentKernel, 2), {});
    const Value candidate = TENON_TRY(activate(call, graph.apply("Add", {gates(input, 2), memory})));
    const Value rest = graph.apply("Sub", {graph.scalar(update.type, 1), update});
    return Values{
        graph.apply("Add", {graph.apply("Mul", {update, last}), graph.apply("Mul", {rest, candidate})})};
  }

  /// The next states, from the step's share of the input's product.
  Expected<Values> step(const Value &input, const Values &last) {
    if (isLstm)
      return stepLstm(input, last);
    if (isGru)
      return stepGru(input, last[0]);
    return Values{
        TENON_TRY(activate(call, graph.apply("Add", {project(graph, last[0], recurrentKernel, {}), input})))};
  }

  /// `given` has the states, the last output, the input and any mask. The new output comes twice: to be
  /// carried, and to be stacked.
  Expected<Values> scanBody(const Sweep &sweep, const Values &given) {
    const size_t count = stateCount();
    Values next = TENON_TRY(step(given[count + 1], Values(given.begin(), given.begin() + count)));
    Value output = next.front();
    if (sweep.mask) {
      const Value &isLive = given.back();
      output = graph.select(isLive, output,
                            sweep.gap == Sweep::Gap::Zeros ? graph.scalar(output.type, 0) : given[count]);
      for (auto [state, last] : llvm::zip(next, given))
        state = graph.select(isLive, state, last);
    }
    next.insert(next.end(), 2, output);
    return next;
  }

  Expected<Swept> scan(const Sweep &sweep) {
    const Value size = graph.concat({graph.extents(sweep.sequence, 0, 1), graph.integers(units)}, 0);
    const Value zeros = graph.node("Expand", {graph.scalar(call.type, 0), size}).withRank(2);
    Values inputs = sweep.initialStates.empty() ? Values(stateCount(), zeros) : sweep.initialStates;
    inputs.push_back(sweep.gap == Sweep::Gap::PreviousOrInitial ? inputs.front() : zeros);
    inputs.push_back(
        project(graph, sweep.sequence, kernel, resetsAfter && bias ? graph.slice(bias, 0, 0, 1) : bias));
    if (sweep.mask)
      inputs.push_back(graph.unsqueeze(sweep.mask, 2));
    Values slices;
    for (const Value &input : inputs)
      slices.push_back(input.withRank(2));
    const auto body =
        TENON_TRY(graph.subgraph(slices, [&](const Values &given) { return scanBody(sweep, given); }));
    using List = std::vector<int64_t>;
    const int64_t scanned = sweep.mask ? 2 : 1, direction = sweep.isBackwards ? 1 : 0;
    const Values results = graph.node("Scan", inputs,
                                      {{"body", body},
                                       {"num_scan_inputs", scanned},
                                       {"scan_input_axes", List(scanned, 1)},
                                       {"scan_input_directions", List(scanned, direction)},
                                       {"scan_output_axes", List{1}},
                                       {"scan_output_directions", List{direction}}},
                                      stateCount() + 2);
    return Swept{results.back().withRank(3), results[stateCount()], {results.begin(), results.end() - 2}};
  }

  Call &call;
  Builder &graph;
  bool isLstm, isGru;
  int64_t units;
  /// Whether a GRU's reset gate scales the state's product, and not the state.
  bool resetsAfter;
  Value kernel, recurrentKernel, bias;
};

} // namespace

Expected<Swept> sweepCell(Call &cell, const Sweep &sweep) { return Cell(cell).run(sweep); }

Slots cellSlots(const Layer &layer) {
  Slots slots = kernelAndBias(layer);
  slots.insert(slots.begin() + 1, {"recurrent_kernel"});
  for (Slot &slot : slots)
    slot.holder = holderIn(layer);
  return slots;
}

} // namespace tenon::keras
