// Recurrent layers, and the wrappers Bidirectional and TimeDistributed.
#include "import/keras/layers/Cell.h"

namespace tenon::keras {
namespace {

/// Runs `work` on a call of a part that has no arguments of its own, and checks the part's settings.
Error withPart(Call &holder, std::string_view role, llvm::function_ref<Error(Call &)> work) {
  const Layer *part = holder.layer.part(role);
  if (!part)
    return badInput("its setting '{}' holds no layer", role);
  Call call(holder.graph, holder.version, *part, part->pathIn(holder.path), Json::object(), {});
  const auto translate = [&](Call &) -> Expected<Results> {
    TENON_CHECK(work(call));
    return Results();
  };
  return call.run(translate).takeError();
}

bool isOneOf(const Layer &layer, std::initializer_list<std::string_view> classNames) {
  return llvm::is_contained(classNames, layer.className);
}

Expected<Swept> sweepLayer(Call &call, Sweep sweep) {
  sweep.sequence = call.graph.cast(sweep.sequence, call.type);
  for (Value &state : sweep.initialStates)
    state = call.graph.cast(state, call.type);
  if (isOneOf(call.layer, {"SimpleRNN", "GRU", "LSTM", "SimpleRNNCell", "GRUCell", "LSTMCell"}))
    return sweepCell(call, sweep);
  if (call.layer.className != "RNN")
    return badInput("it must be a recurrent layer or cell");
  Swept swept;
  TENON_CHECK(withPart(call, "cell", [&](Call &cell) { return sweepLayer(cell, sweep).moveInto(swept); }));
  return swept;
}

/// The output, and then any states. `isWrapped` is for a half of a Bidirectional, which zeroes masked steps
/// of a sequence. `isReversed` gives the sequence in the opposite order to the layer's own.
Expected<Values> recur(Call &call, Sweep sweep, bool isWrapped, bool isReversed) {
  Settings &config = call.config;
  config.ignore({"stateful", "use_cudnn"});
  if (config.flag("time_major"))
    config.reject("time_major", "false");
  const bool givesSequence = config.flag("return_sequences"),
             givesZeros = config.flag("zero_output_for_mask");
  // The JAX back end alone gives no zeros when it unrolls, which is not followed.
  const bool startsFromZeros = config.flag("unroll") || call.version.isKeras2();
  sweep.isBackwards = config.flag("go_backwards");
  sweep.gap = (isWrapped ? givesSequence : givesZeros) ? Sweep::Gap::Zeros
              : startsFromZeros                        ? Sweep::Gap::Previous
                                                       : Sweep::Gap::PreviousOrInitial;
  const Swept swept = TENON_TRY(sweepLayer(call, sweep));
  // A layer gives its outputs in the order in which it made them.
  Values results{!givesSequence                    ? swept.lastOutput
                 : sweep.isBackwards != isReversed ? call.graph.reverse(swept.outputs, 1)
                                                   : swept.outputs};
  if (config.flag("return_state"))
    llvm::append_range(results, swept.states);
  return results;
}

/// Keras 2 lists the initial states after the sequence.
Expected<Sweep> sweepOf(Call &call) {
  Values inputs = TENON_TRY(call.inputs());
  if (inputs.empty() || inputs.front().rank != 3)
    return badInput("the input must have rank 3: the batch, the steps and the features");
  Sweep sweep{inputs.front(), TENON_TRY(call.mask(inputs.front())), TENON_TRY(call.inputs("initial_state"))};
  // Keras 3 hands a layer its input's mask only if the input is the one argument with tensors.
  if (!call.version.isKeras2() && !sweep.initialStates.empty())
    sweep.mask = TENON_TRY(call.mask({}));
  if (sweep.initialStates.empty())
    sweep.initialStates.assign(inputs.begin() + 1, inputs.end());
  if (sweep.mask && sweep.mask.rank != 2)
    return badInput("the mask has rank {}, but must have 2", sweep.mask.rank);
  return sweep;
}

/// Only a sequence has a mask, and states have none.
Value withSequenceMask(const Call &call, const Value &output, const Sweep &sweep) {
  const Value mask = sweep.mask ? sweep.mask : sweep.sequence.maskOrNone();
  return output.withMask(output.rank == 3 && call.version.sequencesKeepMasks() ? mask : Value());
}

Expected<Results> recurrent(Call &call) {
  const Sweep sweep = TENON_TRY(sweepOf(call));
  Values results = TENON_TRY(recur(call, sweep, false, false));
  results.front() = withSequenceMask(call, results.front(), sweep);
  return results;
}

Expected<Values> mergeDirections(Call &call, Value forward, Value backward) {
  Builder &graph = call.graph;
  if (forward.rank != backward.rank)
    return badInput("only one of its directions returns sequences");
  forward = graph.cast(forward, call.type);
  backward = graph.cast(backward, call.type);
  if (!call.config.has("merge_mode"))
    return Values{forward, backward};
  const std::string_view mode = call.config.choice("merge_mode", {"concat", "sum", "mul", "ave"});
  if (mode == "concat")
    return Values{graph.concat({forward, backward}, forward.rank - 1)};
  const Value merged = graph.apply(mode == "mul" ? "Mul" : "Add", {forward, backward});
  return Values{mode == "ave" ? graph.apply("Mul", merged, 0.5) : merged};
}

Expected<Results> bidirectional(Call &call) {
  const Sweep whole = TENON_TRY(sweepOf(call));
  const auto middle = whole.initialStates.begin() + std::ssize(whole.initialStates) / 2;
  std::array<Values, 2> halves;
  for (const bool isSecond : {false, true}) {
    Sweep sweep = whole;
    sweep.initialStates =
        isSecond ? Values(middle, whole.initialStates.end()) : Values(whole.initialStates.begin(), middle);
    TENON_CHECK(withPart(call, isSecond ? "backward_layer" : "forward_layer", [&](Call &half) {
      return recur(half, sweep, true, isSecond).moveInto(halves[isSecond]);
    }));
  }
  Values results = TENON_TRY(mergeDirections(call, halves[0].front(), halves[1].front()));
  for (Value &output : results)
    output = withSequenceMask(call, output, whole);
  for (const Values &half : halves)
    llvm::append_range(results, llvm::drop_begin(half));
  return results;
}

/// The steps join the batch for the inner layer.
Expected<Results> timeDistributed(Call &call) {
  Builder &graph = call.graph;
  const Layer *inner = call.layer.part("layer");
  Values inputs = TENON_TRY(call.inputs());
  if (!inner || inputs.empty() || llvm::any_of(inputs, [](const Value &x) { return x.rank < 2; }))
    return badInput("it needs a layer, and inputs with a batch and steps");
  const Value first = inputs.front(), mask = TENON_TRY(call.mask(first));
  const Value count = graph.apply("Mul", {graph.extents(first, 0, 1), graph.extents(first, 1, 2)});
  const auto joined = [&](const Value &x) {
    return graph.reshape(x, x.rank == 2 ? Values{count} : Values{count, graph.extents(x, 2, x.rank)},
                         x.rank - 1);
  };
  const auto parted = [&](const Value &x) {
    const Value front = graph.extents(first, 0, 2);
    return graph.reshape(x, x.rank == 1 ? Values{front} : Values{front, graph.extents(x, 1, x.rank)},
                         x.rank + 1);
  };
  for (Value &x : inputs)
    x = joined(x);
  if (mask && mask.rank > 2)
    inputs.front() = inputs.front().withMask(joined(mask));
  Values results = TENON_TRY(call.callPart(*inner, inputs));
  for (Value &result : results) {
    if (result.rank == 0)
      return badInput("its layer gives a result without a batch");
    // Keras 2 asks the inner layer for the mask, and Keras 3 keeps the input's.
    Value own = call.version.sequencesKeepMasks() ? mask : Value();
    if (call.version.isKeras2() && result.mask && result.mask->rank > 0)
      own = parted(*result.mask);
    else if (call.version.isKeras2() && mask && mask.rank > 2)
      own = graph.reduce("ReduceMax", mask, axisRange(2, mask.rank), false);
    result = parted(result).withMask(own);
  }
  return results;
}

} // namespace

LayerKinds recurrentKinds() {
  constexpr std::string_view parameters = "sequences initial_state mask training";
  return {
      {"SimpleRNN GRU LSTM", recurrent, Masks::Set, cellSlots, parameters},
      {"SimpleRNNCell GRUCell LSTMCell", nullptr, Masks::Set, cellSlots},
      {"RNN", recurrent, Masks::Set, nullptr, parameters},
      {"Bidirectional", bidirectional, Masks::Set, nullptr, parameters},
      {"TimeDistributed", timeDistributed, Masks::Set, nullptr, "inputs training mask"},
  };
}

} // namespace tenon::keras
