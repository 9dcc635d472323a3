// RNN, GRU and LSTM. One product handles the inputs of all the steps, so that the loop has only the state's.
#include "import/onnx/operators/Recurrent.h"

namespace tenon::onnx {
namespace {

using Values = Emitter::Values;

struct Activation {
  Name name;
  Result (*apply)(Emitter &emit, Value x, double alpha, double beta);
  /// Only the activations that have a parameter take one from the node's list.
  std::optional<double> alpha, beta;
};

template <tn::UnaryKind Kind>
Result plain(Emitter &emit, Value x, double, double) {
  return emit.unary(Kind, x);
}

Result affine(Emitter &emit, Value x, double alpha, double beta) {
  return emit.add(emit.mul(x, alpha), beta);
}

constexpr std::array<Activation, 11> knownActivations{{
    {"Sigmoid", plain<tn::UnaryKind::Sigmoid>},
    {"Tanh", plain<tn::UnaryKind::Tanh>},
    {"Softplus", plain<tn::UnaryKind::Softplus>},
    {"Relu", [](Emitter &emit, Value x, double, double) { return emit.max(x, 0.0); }},
    {"Affine", affine, 1, 0},
    {"LeakyRelu",
     [](Emitter &emit, Value x, double alpha, double) {
       return emit.select(emit.less(x, 0.0), emit.mul(x, alpha), x);
     },
     0.01},
    {"ThresholdedRelu",
     [](Emitter &emit, Value x, double alpha, double) { return emit.select(emit.less(x, alpha), 0.0, x); },
     1},
    {"ScaledTanh",
     [](Emitter &emit, Value x, double alpha, double beta) {
       return emit.mul(emit.unary(tn::UnaryKind::Tanh, emit.mul(x, beta)), alpha);
     },
     1, 1},
    {"HardSigmoid",
     [](Emitter &emit, Value x, double alpha, double beta) {
       return emit.min(emit.max(affine(emit, x, alpha, beta), 0.0), 1.0);
     },
     0.2, 0.5},
    {"Elu",
     [](Emitter &emit, Value x, double alpha, double) {
       return emit.select(emit.less(x, 0.0),
                          emit.mul(emit.sub(emit.unary(tn::UnaryKind::Exp, x), 1.0), alpha), x);
     },
     1},
    {"Softsign", [](Emitter &emit, Value x, double,
                    double) { return emit.div(x, emit.add(emit.unary(tn::UnaryKind::Abs, x), 1.0)); }},
}};

/// `defaults` are those of one direction.
Expected<std::vector<Activation>> readActivations(Node &node, llvm::ArrayRef<Name> defaults,
                                                  int64_t directions) {
  std::vector<Name> names = node.texts("activations");
  if (names.empty())
    for (int64_t direction = 0; direction < directions; ++direction)
      llvm::append_range(names, defaults);
  // RNN's documented default lists two, whatever the direction.
  if (names.size() != defaults.size() * directions && (defaults.size() != 1 || names.size() != 2))
    return badInput("needs {} activations, not {}", defaults.size() * directions, names.size());
  const std::vector<double> alphas = node.reals("activation_alpha"), betas = node.reals("activation_beta");
  std::vector<Activation> activations;
  size_t nextAlpha = 0, nextBeta = 0;
  for (Name name : names) {
    const auto *known = llvm::find_if(knownActivations, [&](const Activation &row) {
      return llvm::StringRef(name).equals_insensitive(row.name);
    });
    if (known == knownActivations.end())
      return badInput("there is no activation '{}'", name);
    Activation &activation = activations.emplace_back(*known);
    if (activation.alpha && nextAlpha < alphas.size())
      activation.alpha = alphas[nextAlpha++];
    if (activation.beta && nextBeta < betas.size())
      activation.beta = betas[nextBeta++];
  }
  return activations;
}

/// What the three operators share: everything but the formulas of a step.
class Layer {
public:
  /// The next states, from the step's share of the input's product and the last states.
  using Step = llvm::function_ref<Expected<Values>(Value input, llvm::ArrayRef<Value> states)>;

  Layer(Emitter &emit, Node &node, int64_t gates, Dim hidden)
      : emit(emit), node(node), gates(gates), hidden(std::move(hidden)) {}

  Error read(llvm::ArrayRef<Name> defaultActivations) {
    directions = TENON_TRY(directionCount(node));
    activations = TENON_TRY(readActivations(node, defaultActivations, directions));
    activationsEach = std::ssize(defaultActivations);
    if (node.has("clip"))
      clip = node.real("clip", 0);
    if (clip && !(*clip >= 0))
      return badInput("clip must not be negative, but is {}", *clip);
    batchFirst = node.flag("layout");
    const Value given = node.input(0);
    TENON_CHECK(checkFloat(given));
    if (rankOf(given) != 3)
      return badInput("the input must have 3 axes, not {}", tn::describe(given));
    x = TENON_TRY(emit.widen(given));
    length = shapeOf(x)[batchFirst ? 1 : 0];
    batch = shapeOf(x)[batchFirst ? 0 : 1];
    return readLengths();
  }

  /// One direction's row of an input of shape [directions, parts * hidden]; null if it is left out.
  Result row(size_t input, int64_t parts, int64_t direction, std::string_view rule) {
    if (!node.hasInput(input))
      return Value();
    const Value all = TENON_TRY(emit.requireShape(node.input(input), {directions, hidden * parts}, rule));
    return emit.widen(TENON_TRY(emit.slice(all, 0, direction, 1)));
  }

  /// The input's biases and then the state's.
  Result biases(int64_t direction) { return row(3, 2 * gates, direction, "each gate needs two biases"); }

  Result summedBiases(int64_t direction) {
    const Value both = TENON_TRY(biases(direction));
    return both ? emit.add(gate(both, 0, gates), gate(both, gates, gates)) : Result(Value());
  }

  Result gate(Value all, int64_t first, int64_t count = 1) {
    return emit.slice(all, 1, hidden * first, hidden * count);
  }

  Result activate(int64_t direction, int64_t index, const Term &input, bool clipped = true) {
    const Activation &activation = activations[direction * activationsEach + index];
    const Value value =
        TENON_TRY(clip && clipped ? emit.min(emit.max(input, -*clip), *clip) : emit.valueOf(input));
    return activation.apply(emit, value, activation.alpha.value_or(0), activation.beta.value_or(0));
  }

  /// Runs one direction. `bias` may be null.
  Error run(int64_t direction, size_t stateCount, RecurrentWeights::Product timesInput, Value bias,
            Step step) {
    const Shape shape = shapeOf(x);
    Value inputs =
        TENON_TRY(timesInput(TENON_TRY(emit.reshape(x, {shape[0] * shape[1], shape[2]})), direction));
    if (bias)
      inputs = TENON_TRY(emit.add(inputs, bias));
    Values states;
    for (size_t index = 0; index < stateCount; ++index)
      states.push_back(TENON_TRY(initialState(5 + index, direction)));

    const bool backwards = direction == 1 || node.text("direction", "") == "reverse";
    const Values results = TENON_TRY(runSteps(inputs, states, backwards, step));
    outputs.resize(1 + stateCount);
    if (node.hasOutput(0))
      outputs[0].emplace_back(emit.reshape(results.back(), {length, 1, batch, hidden}));
    for (size_t index = 0; index < stateCount; ++index)
      outputs[1 + index].emplace_back(
          emit.reshape(results[index], batchFirst ? Shape{batch, 1, hidden} : Shape{1, batch, hidden}));
    return Error::success();
  }

  /// Sets the node's outputs, and gives the first.
  Result finish() {
    const ElementType type = elementTypeOf(node.input(0));
    for (size_t index = 1; index < outputs.size(); ++index)
      node.setOutput(index, TENON_TRY(emit.cast(emit.concat(outputs[index], batchFirst ? 1 : 0), type)));
    if (!node.hasOutput(0))
      return Value();
    const Term steps = emit.concat(outputs[0], 1);
    return emit.cast(batchFirst ? Term(emit.transpose(steps, {2, 0, 1, 3})) : steps, type);
  }

private:
  Error readLengths() {
    if (!node.hasInput(4))
      return Error::success();
    const Value given = TENON_TRY(emit.requireShape(node.input(4), {batch}, "each sequence needs a length"));
    if (isFloat(elementTypeOf(given)))
      return badInput("sequence_lens must be integers, not {}", tn::describe(given));
    if (const auto known = emit.elementsOf(given); known && llvm::count(*known, length) == std::ssize(*known))
      return Error::success();
    lengths = TENON_TRY(emit.reshape(emit.cast(given, ElementType::Int64), {batch, 1}));
    const Term clamped = emit.min(emit.max(lengths, 0.0), emit.scalarOf(length));
    return emit.requireAll(emit.compare(tn::CompareKind::Eq, clamped, lengths),
                           "sequence_lens must lie between 0 and the input's length");
  }

  Result initialState(size_t input, int64_t direction) {
    if (!node.hasInput(input))
      return emit.broadcast(emit.scalar(elementTypeOf(x), 0), {batch, hidden});
    const Shape shape = batchFirst ? Shape{batch, directions, hidden} : Shape{directions, batch, hidden};
    const Value all =
        TENON_TRY(emit.requireShape(node.input(input), shape, "an initial state must suit the layer"));
    const Value state = TENON_TRY(emit.widen(
        TENON_TRY(emit.reshape(emit.slice(all, batchFirst ? 1 : 0, direction, 1), {batch, hidden}))));
    // An empty sequence ends in a state of zeros.
    return lengths ? emit.select(emit.less(0.0, lengths), state, 0.0) : Result(state);
  }

  /// The next states, and then the output if it is needed. A sequence past its end keeps its states.
  Expected<Values> advance(const Term &time, Value input, llvm::ArrayRef<Value> states, Step step) {
    Values next = TENON_TRY(step(input, states));
    Value output = next.front();
    if (lengths) {
      const Value isLive = TENON_TRY(emit.less(time, lengths));
      output = TENON_TRY(emit.select(isLive, output, 0.0));
      for (auto [state, last] : llvm::zip(next, states))
        state = TENON_TRY(emit.select(isLive, state, last));
    }
    if (node.hasOutput(0))
      next.push_back(output);
    return next;
  }

  Expected<Values> runSteps(Value inputRows, llvm::ArrayRef<Value> states, bool backwards, Step step) {
    if (length == 1)
      return advance(0.0, inputRows, states, step);
    const Value inputs = TENON_TRY(emit.reshape(inputRows, {shapeOf(x)[0], shapeOf(x)[1], hidden * gates}));
    auto fromEnd = [&](const Term &index) { return emit.sub(emit.scalarOf(length - 1), index); };
    Values results = TENON_TRY(emit.loop(
        length, false, states, [&](Value iteration, llvm::ArrayRef<Value> last) -> Expected<Values> {
          const Value time = backwards ? TENON_TRY(fromEnd(iteration)) : iteration;
          return advance(time, TENON_TRY(emit.gather(inputs, time, batchFirst ? 1 : 0)), last, step);
        }));
    if (backwards && node.hasOutput(0))
      results.back() = TENON_TRY(emit.gather(results.back(), fromEnd(emit.iota({length}, 0)), 0));
    return results;
  }

  Emitter &emit;
  Node &node;
  int64_t gates, directions = 1, activationsEach = 1;
  Dim hidden, length, batch;
  bool batchFirst = false;
  std::optional<double> clip;
  std::vector<Activation> activations;
  /// `lengths` is [batch, 1], or null if every sequence has the full length.
  Value x, lengths;
  /// For each of the node's outputs, each direction's part.
  std::vector<std::vector<Term>> outputs;
};

/// The inputs W and R, as a matrix for each direction.
struct Matrices {
  Dim hidden;
  Values input, state;
};

Expected<Matrices> readMatrices(Emitter &emit, Node &node, int64_t gates) {
  const int64_t directions = TENON_TRY(directionCount(node));
  for (size_t index = 0; index < 3; ++index)
    if (rankOf(node.input(index)) != 3)
      return badInput("input {} must have 3 axes, not {}", index, tn::describe(node.input(index)));
  Matrices matrices{node.has("hidden_size") ? Dim(node.integer("hidden_size", 0))
                                            : shapeOf(node.input(2))[2]};
  TENON_CHECK(emit.requireAtLeast(matrices.hidden, 1, "the hidden size must be positive"));
  auto split = [&](Value all, const Dim &depth, Values &parts) -> Error {
    const Dim rows = matrices.hidden * gates;
    all = TENON_TRY(emit.requireShape(all, {directions, rows, depth}, "the weights must suit the layer"));
    all = TENON_TRY(emit.widen(all));
    for (int64_t direction = 0; direction < directions; ++direction)
      parts.push_back(TENON_TRY(emit.reshape(emit.slice(all, 0, direction, 1), {rows, depth})));
    return Error::success();
  };
  const Dim features = shapeOf(node.input(1))[2];
  TENON_CHECK(
      emit.requireEqual(shapeOf(node.input(0))[2], features, "the weights must suit the input's features"));
  TENON_CHECK(split(node.input(1), features, matrices.input));
  TENON_CHECK(split(node.input(2), matrices.hidden, matrices.state));
  return matrices;
}

Result timesTransposed(Emitter &emit, const Term &rows, Value matrix) {
  const Value lhs = TENON_TRY(emit.valueOf(rows));
  return emit.make<tn::MatMulOp>(TENON_TRY(emit.reshape(lhs, {shapeOf(lhs)[0], shapeOf(matrix)[1]})), matrix,
                                 true);
}

auto productWith(Emitter &emit, const Values &matrices) {
  return [&](Value rows, int64_t direction) { return timesTransposed(emit, rows, matrices[direction]); };
}

Result rnn(Emitter &emit, Node &node) {
  const Matrices weights = TENON_TRY(readMatrices(emit, node, 1));
  Layer layer(emit, node, 1, weights.hidden);
  TENON_CHECK(layer.read({"Tanh"}));
  for (int64_t direction = 0; direction < std::ssize(weights.input); ++direction) {
    auto step = [&](Value input, llvm::ArrayRef<Value> last) -> Expected<Values> {
      const Term sum = emit.add(timesTransposed(emit, last[0], weights.state[direction]), input);
      return Values{TENON_TRY(layer.activate(direction, 0, sum))};
    };
    const Value bias = TENON_TRY(layer.summedBiases(direction));
    TENON_CHECK(layer.run(direction, 1, productWith(emit, weights.input), bias, step));
  }
  return layer.finish();
}

/// The gates are update, reset and candidate.
Error gruDirection(Emitter &emit, Layer &layer, const Matrices &weights, int64_t direction,
                   bool linearFirst) {
  const Value matrix = weights.state[direction];
  const Value gateMatrix = linearFirst ? matrix : TENON_TRY(emit.slice(matrix, 0, 0, weights.hidden * 2));
  const Value candidateMatrix = TENON_TRY(emit.slice(matrix, 0, weights.hidden * 2, weights.hidden));
  // If the reset gate scales the state's product, it scales the state's bias with it.
  const Value biases = TENON_TRY(layer.biases(direction));
  const bool keepApart = biases && linearFirst;
  const Value inputBias = TENON_TRY(keepApart ? layer.gate(biases, 0, 3) : layer.summedBiases(direction));
  const Value stateBias = keepApart ? TENON_TRY(layer.gate(biases, 3, 3)) : Value();

  auto step = [&](Value input, llvm::ArrayRef<Value> last) -> Expected<Values> {
    Value products = TENON_TRY(timesTransposed(emit, last[0], gateMatrix));
    if (stateBias)
      products = TENON_TRY(emit.add(products, stateBias));
    auto gate = [&](int64_t index) {
      return layer.activate(direction, 0, emit.add(layer.gate(products, index), layer.gate(input, index)));
    };
    const Term update = gate(0), reset = gate(1);
    const Term memory = linearFirst ? emit.mul(reset, layer.gate(products, 2))
                                    : timesTransposed(emit, emit.mul(reset, last[0]), candidateMatrix);
    const Term candidate = layer.activate(direction, 1, emit.add(memory, layer.gate(input, 2)));
    return Values{TENON_TRY(emit.add(emit.mul(emit.sub(1.0, update), candidate), emit.mul(update, last[0])))};
  };
  return layer.run(direction, 1, productWith(emit, weights.input), inputBias, step);
}

Result gru(Emitter &emit, Node &node) {
  const Matrices weights = TENON_TRY(readMatrices(emit, node, 3));
  Layer layer(emit, node, 3, weights.hidden);
  TENON_CHECK(layer.read({"Sigmoid", "Tanh"}));
  for (int64_t direction = 0; direction < std::ssize(weights.input); ++direction)
    TENON_CHECK(gruDirection(emit, layer, weights, direction, node.flag("linear_before_reset")));
  return layer.finish();
}

Error lstmDirection(Emitter &emit, Layer &layer, const RecurrentWeights &weights, int64_t direction,
                    bool coupled) {
  constexpr int64_t inputGate = 0, outputGate = 1, forgetGate = 2, candidateGate = 3;
  const Value peepholes = TENON_TRY(layer.row(7, 3, direction, "three gates need peepholes"));
  auto step = [&](Value input, llvm::ArrayRef<Value> last) -> Expected<Values> {
    const Value sums = TENON_TRY(emit.add(weights.timesState(last[0], direction), input));
    auto gate = [&](int64_t index, Value cell) {
      const Term sum = layer.gate(sums, index);
      return layer.activate(
          direction, 0, peepholes ? Term(emit.add(sum, emit.mul(layer.gate(peepholes, index), cell))) : sum);
    };
    const Term admit = gate(inputGate, last[1]);
    const Term keep = coupled ? emit.sub(1.0, admit) : gate(forgetGate, last[1]);
    const Term candidate = layer.activate(direction, 1, layer.gate(sums, candidateGate));
    const Value cell = TENON_TRY(emit.add(emit.mul(keep, last[1]), emit.mul(admit, candidate)));
    // `clip` bounds the gates' sums, not the cell.
    const Term shown = layer.activate(direction, 2, cell, /*clipped=*/false);
    return Values{TENON_TRY(emit.mul(gate(outputGate, cell), shown)), cell};
  };
  return layer.run(direction, 2, weights.timesInput, TENON_TRY(layer.summedBiases(direction)), step);
}

Result lstm(Emitter &emit, Node &node) {
  const Matrices weights = TENON_TRY(readMatrices(emit, node, 4));
  return emitLstm(emit, node,
                  {weights.hidden, productWith(emit, weights.input), productWith(emit, weights.state)});
}

} // namespace

Expected<int64_t> directionCount(Node &node) {
  const std::string_view direction = node.text("direction", "forward");
  if (direction != "forward" && direction != "reverse" && direction != "bidirectional")
    return badInput("the direction must be forward, reverse or bidirectional, not '{}'", direction);
  return direction == "bidirectional" ? 2 : 1;
}

Result emitLstm(Emitter &emit, Node &node, const RecurrentWeights &weights) {
  Layer layer(emit, node, 4, weights.hidden);
  TENON_CHECK(layer.read({"Sigmoid", "Tanh", "Tanh"}));
  const int64_t directions = TENON_TRY(directionCount(node));
  for (int64_t direction = 0; direction < directions; ++direction)
    TENON_CHECK(lstmDirection(emit, layer, weights, direction, node.flag("input_forget")));
  return layer.finish();
}

Converters recurrentConverters() { return {{"GRU", 7, 3, gru}, {"LSTM", 7, 3, lstm}, {"RNN", 7, 3, rnn}}; }

} // namespace tenon::onnx
