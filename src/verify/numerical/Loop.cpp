// Loop: each way of ending, carried values that keep or change their shape, scanned outputs, and control flow
// inside the body.
#include "verify/numerical/Families.h"

namespace tenon::numerical {
namespace {

using enum ElementType;
using Declarations = std::vector<draft::Declaration>;

draft::Declaration scalarNamed(const std::string &name, ElementType type) {
  return {name, type, std::vector<draft::Extent>{}};
}

/// Builds a recurrent layer, whose body reads the steps and the weights from outside.
class LoopBuilder {
public:
  explicit LoopBuilder(Sketch &sketch)
      : sketch(sketch), choose(sketch.choose), type(sketch.chooseType({Float64})),
        ending(choose.word("ending", {"count", "length", "condition", "both"})), scans(choose.flag("scan")),
        grows(choose.flag("growing_state", 3)) {}

  void build() {
    const Size steps = sketch.extent("steps", 1, 9), batch = sketch.extent("batch", 1, 9);
    const Size hidden = sketch.width("hidden", 1, 36);
    sequence = sketch.input("x", {steps, batch, hidden});
    matrix = sketch.weights("w", {hidden, hidden}, Spread::forSumOf(hidden.value));
    length = sketch.node("Gather", {sketch.node("Shape", {sequence}), sketch.integer(0)});
    const std::string start = sketch.input("start", {batch, hidden});
    // ONNX does not say what shape a scanned output has after no iteration.
    const int64_t fewest = scans ? 1 : 0;
    Names inputs{ending == "length" ? length : "", "", start};
    if (ending == "count" || ending == "both")
      inputs[0] = addCount("count", fewest);
    if (ending == "condition" || ending == "both") {
      stop = addCount("stop", fewest);
      inputs[1] = sketch.node("Less", {sketch.integer(0), stop});
    }
    Declarations arguments{scalarNamed("i", Int64), scalarNamed("going", Bool), matrixNamed("state")};
    if (grows) {
      inputs.push_back(start);
      arguments.push_back(matrixNamed("history"));
    }
    const Attributes attributes{{"body", sketch.subgraph(arguments, [&] { return body(); })}};
    sketch.output(
        sketch.node("Loop", inputs, attributes, std::vector(inputs.size() - (scans ? 1 : 2), true)));
  }

private:
  draft::Declaration matrixNamed(const std::string &name) const {
    return {name, type, std::vector<draft::Extent>(2, std::string())};
  }

  std::string addCount(const std::string &name, int64_t fewest) {
    return sketch.weights(name, {}, Tensor::fromIntegers(Int64, {}, {choose.integer(name, fewest, 8)}));
  }

  std::string mix(const std::string &state) { return sketch.node("MatMul", {state, matrix}); }

  Declarations body() {
    const std::string step = sketch.node("Gather", {sequence, sketch.node("Mod", {"i", length})});
    const std::string inner = choose.word("inner", {"none", "If", "Loop"});
    const std::string mixed = inner == "If"     ? mixEveryOther()
                              : inner == "Loop" ? mixRepeatedly()
                                                : mix("state");
    const std::string next = sketch.node("Tanh", {sketch.node("Add", {mixed, step})});
    const std::string goesOn =
        stop.empty() ? sketch.node("Identity", {"going"})
                     : sketch.node("Less", {sketch.node("Add", {"i", sketch.integer(1)}), stop});
    Declarations results{scalarNamed(goesOn, Bool), matrixNamed(next)};
    if (grows)
      results.push_back(matrixNamed(
          sketch.node("Concat", {"history", next}, {{"axis", choose.integer("growing_axis", 0, 1)}})));
    if (scans)
      results.push_back(matrixNamed(sketch.node("Sub", {next, "state"})));
    return results;
  }

  std::string mixEveryOther() {
    const std::string isEven =
        sketch.node("Equal", {sketch.node("Mod", {"i", sketch.integer(2)}), sketch.integer(0)});
    return sketch.node(
        "If", {isEven},
        {{"then_branch", sketch.subgraph({}, [&] { return Declarations{matrixNamed(mix("state"))}; })},
         {"else_branch",
          sketch.subgraph({}, [&] { return Declarations{matrixNamed(sketch.node("Neg", {"state"}))}; })}});
  }

  /// Runs 0, 1 and 2 times by turns.
  std::string mixRepeatedly() {
    const std::string count = sketch.node("Mod", {"i", sketch.integer(3)});
    const draft::Attribute repeated = sketch.subgraph(
        {scalarNamed("j", Int64), scalarNamed("repeating", Bool), matrixNamed("partial")}, [&] {
          return Declarations{scalarNamed(sketch.node("Identity", {"repeating"}), Bool),
                              matrixNamed(mix("partial"))};
        });
    return sketch.node("Loop", {count, "", "state"}, {{"body", repeated}});
  }

  Sketch &sketch;
  Choices &choose;
  ElementType type;
  std::string ending;
  bool scans, grows;
  /// Values of the outer graph. `stop` is empty if the loop has no condition.
  std::string sequence, matrix, length, stop;
};

void loop(Sketch &sketch) { LoopBuilder(sketch).build(); }

} // namespace

std::vector<Family> loopFamilies() { return {{"loop", loop, 2}}; }

} // namespace tenon::numerical
