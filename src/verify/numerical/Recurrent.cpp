// RNN, GRU and LSTM.
#include "verify/numerical/Families.h"

namespace tenon::numerical {
namespace {

struct Cell {
  const char *type;
  int64_t gates, activations, states;
};

void chooseActivations(Choices &choose, int64_t count, Attributes &attributes) {
  const Names withBoth{"Affine", "ScaledTanh", "HardSigmoid"};
  const Names withAlpha{"LeakyRelu", "ThresholdedRelu", "Elu"};
  Names all{"Tanh", "Sigmoid", "Relu", "Softsign", "Softplus"};
  all.insert(all.end(), withAlpha.begin(), withAlpha.end());
  all.insert(all.end(), withBoth.begin(), withBoth.end());
  Names names;
  std::vector<float> alphas, betas;
  for (int64_t index = 0; index < count; ++index) {
    names.push_back(choose.word(fmt::format("activation{}", index), all));
    const bool takesBeta = llvm::is_contained(withBoth, names.back());
    // Each gets other values, so that taking the wrong one shows.
    if (takesBeta || llvm::is_contained(withAlpha, names.back()))
      alphas.push_back(0.25F + 0.05F * static_cast<float>(index));
    if (takesBeta)
      betas.push_back(0.55F - 0.05F * static_cast<float>(index));
  }
  attributes["activations"] = names;
  if (!alphas.empty())
    attributes["activation_alpha"] = alphas;
  if (!betas.empty())
    attributes["activation_beta"] = betas;
}

/// Sets the attribute to 1, or leaves it out.
bool chooseSwitch(Choices &choose, const std::string &name, int64_t oneIn, Attributes &attributes) {
  if (choose.flag(name, oneIn))
    attributes[name] = int64_t{1};
  return attributes.contains(name);
}

std::vector<bool> chooseOutputs(Choices &choose, int64_t states) {
  std::vector<bool> wanted{true};
  for (int64_t state = 0; state < states; ++state)
    wanted.push_back(choose.flag(state == 0 ? "last_h" : "last_c"));
  if (llvm::count(wanted, true) > 1 && choose.flag("no_sequence", 3))
    wanted[0] = false;
  return wanted;
}

void addLayer(Sketch &sketch, const Cell &cell, Attributes attributes) {
  Choices &choose = sketch.choose;
  sketch.chooseFloatType();
  const std::string direction = choose.word("direction", {"forward", "reverse", "bidirectional"});
  const int64_t directions = direction == "bidirectional" ? 2 : 1;
  const int64_t hidden = choose.size("hidden", 1, choose.flag("wide", 3) ? 132 : 36);
  attributes.insert({{"direction", direction}, {"hidden_size", hidden}});
  const bool batchFirst = chooseSwitch(choose, "layout", 4, attributes);
  if (choose.flag("clip", 4))
    attributes["clip"] = 0.6F;
  const bool ownActivations = choose.flag("activations", 3);
  if (ownActivations)
    chooseActivations(choose, cell.activations * directions, attributes);

  // Gates that are not bounded make the state grow with each step.
  const Size steps = sketch.extent("steps", 1, ownActivations ? 4 : 12);
  const Size batch = sketch.extent("batch", 1, hidden > 36 ? 5 : 17),
             features = sketch.width("features", 1, 40);
  const int64_t rows = cell.gates * hidden;
  Names inputs{sketch.input("x", batchFirst ? Sizes{batch, steps, features} : Sizes{steps, batch, features}),
               sketch.weights("w", {directions, rows, features}, Spread::forSumOf(features.value)),
               sketch.weights("r", {directions, rows, hidden}, Spread::forSumOf(hidden)),
               choose.flag("bias") ? sketch.weights("b", {directions, 2 * rows}, {.radius = 0.5}) : "", ""};
  if (choose.flag("sequence_lens", 3))
    inputs.back() = sketch.input("lengths", {batch},
                                 sketch.counts("lengths", ElementType::Int32, {batch}, 0, steps.value));
  const Sizes stateShape = batchFirst ? Sizes{batch, directions, hidden} : Sizes{directions, batch, hidden};
  for (int64_t state = 0; state < cell.states; ++state) {
    const std::string name = state == 0 ? "initial_h" : "initial_c";
    inputs.push_back(choose.flag(name) ? sketch.weights(name, stateShape) : "");
  }
  if (cell.states == 2 && choose.flag("peepholes", 3))
    inputs.push_back(sketch.weights("p", {directions, 3 * hidden}, {.radius = 0.5}));
  sketch.output(sketch.node(cell.type, inputs, std::move(attributes), chooseOutputs(choose, cell.states)));
}

void rnn(Sketch &sketch) { addLayer(sketch, {.type = "RNN", .gates = 1, .activations = 1, .states = 1}, {}); }

void gru(Sketch &sketch) {
  Attributes attributes;
  chooseSwitch(sketch.choose, "linear_before_reset", 2, attributes);
  addLayer(sketch, {.type = "GRU", .gates = 3, .activations = 2, .states = 1}, attributes);
}

void lstm(Sketch &sketch) {
  Attributes attributes;
  chooseSwitch(sketch.choose, "input_forget", 5, attributes);
  addLayer(sketch, {.type = "LSTM", .gates = 4, .activations = 3, .states = 2}, attributes);
}

} // namespace

std::vector<Family> recurrentFamilies() { return {{"rnn", rnn, 2}, {"gru", gru, 2}, {"lstm", lstm, 2}}; }

} // namespace tenon::numerical
