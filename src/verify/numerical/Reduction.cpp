// Reductions. Their axes count as weights, so they too come as constants and at run time.
#include "verify/numerical/Axes.h"
#include "verify/numerical/Families.h"

namespace tenon::numerical {
namespace {

using enum ElementType;

void chooseType(Sketch &sketch, const std::string &type) {
  if (type == "ReduceMax" || type == "ReduceMin")
    sketch.chooseType({Float64, Float16, BFloat16, Int32, Int64, Int8, UInt8});
  else if (type == "ReduceSum" || type == "ReduceL1" || type == "ReduceSumSquare")
    sketch.chooseType({Float64, Float16, BFloat16, Int32, Int64});
  else
    sketch.chooseFloatType();
}

/// Keeps the results finite in every type.
Spread spreadFor(const std::string &type) {
  if (type == "ReduceProd")
    return {.centre = 1, .radius = 0.02};
  if (type == "ReduceLogSum")
    return {.centre = 1, .radius = 0.9};
  return {.radius = type == "ReduceLogSumExp" ? 100.0 : 1.0};
}

Integers chooseAxes(Choices &choose, int64_t rank) {
  Integers axes;
  for (int64_t axis = 0; axis < rank; ++axis)
    if (choose.flag(onAxis("reduce", axis)))
      axes.push_back(spellAxis(choose, axis, rank));
  if (axes.size() > 1 && choose.flag("descending"))
    std::ranges::reverse(axes);
  return axes;
}

void reduce(Sketch &sketch) {
  Choices &choose = sketch.choose;
  const std::string type =
      choose.word("operator", {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd", "ReduceL1",
                               "ReduceL2", "ReduceSumSquare", "ReduceLogSum", "ReduceLogSumExp"});
  chooseType(sketch, type);
  const bool axesAreAnInput = sketch.chooseOpset({18, 18, 18, 12}) >= 18;
  const int64_t rank = choose.integer("rank", 1, 5);
  const Integers axes = chooseAxes(choose, rank);
  Names inputs{sketch.input("x", chooseShape(sketch, rank), spreadFor(type))};
  Attributes attributes;
  if (choose.flag("drop_axes"))
    attributes["keepdims"] = int64_t{0};
  if (!axesAreAnInput && !axes.empty())
    attributes["axes"] = axes;
  if (axesAreAnInput && (!axes.empty() || choose.flag("empty_axes")))
    inputs.push_back(sketch.weights("axes", {std::ssize(axes)}, int64Vector(axes)));
  if (axesAreAnInput && choose.flag("noop_with_empty_axes", 3))
    attributes["noop_with_empty_axes"] = int64_t{1};
  sketch.output({sketch.node(type, inputs, attributes)});
}

/// Small integers make ties, which select_last_index decides.
void indexOfExtreme(Sketch &sketch) {
  Choices &choose = sketch.choose;
  const ElementType type = sketch.chooseType({Float64, Float16, BFloat16, Int32, Int64, Int8, UInt8});
  const int64_t rank = choose.integer("rank", 1, 4);
  const Sizes shape = chooseShape(sketch, rank, std::max<int64_t>(rank - 1, 1), rank);
  auto values = [&](const std::string &name, const Sizes &sizes) {
    return choose.flag("ties") ? sketch.counts(name, type, sizes, 0, 3) : sketch.values(name, type, sizes);
  };
  const std::string x =
      sketch.node("Add", {sketch.input("x", shape, values("x", shape)),
                          sketch.weights("shift", {shape.back()}, values("shift", {shape.back()}))});
  const Attributes attributes{{"axis", choose.integer("axis", -rank, rank - 1)},
                              {"keepdims", choose.integer("keepdims", 0, 1)},
                              {"select_last_index", choose.integer("select_last_index", 0, 1)}};
  sketch.output({sketch.node(choose.word("operator", {"ArgMax", "ArgMin"}), {x}, attributes)});
}

} // namespace

std::vector<Family> reductionFamilies() {
  return {{"reduce", reduce, 5}, {"reduce-index", indexOfExtreme, 1}};
}

} // namespace tenon::numerical
