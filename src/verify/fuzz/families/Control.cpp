// Branches, loops, sequences and optionals.
#include "verify/fuzz/Layers.h"

#include <llvm/ADT/STLExtras.h>

namespace tenon::fuzz {
namespace {

/// A layer or two that keep the shape and are defined for any values, since a body is drawn while knowing
/// only those of its first pass.
Value sameShape(Sketch &s, Value x) {
  for (int64_t layers = s.between(1, 2); layers > 0; --layers) {
    const int64_t choice = s.between(0, 5);
    if (choice == 0 && x.rank() >= 1 && x.extent(-1) <= 70)
      x = linear(s, x, x.extent(-1));
    else if (choice == 1 && x.rank() == 4 && x.extent(1) <= 33)
      x = convolve(s, x, {{x.extent(1), x.extent(1), 3, 3}, {{"pads", Ints{1, 1, 1, 1}}}});
    else if (choice == 2)
      x = activation(s, x);
    else
      x = s.add(s.oneOf({"Add", "Mul", "Sub", "Max"}), {x, partner(s, x.type(), narrowed(s, x.shape()))});
  }
  return x;
}

Value drawCondition(Sketch &s, const Value &x) {
  if (s.flag())
    return s.runTime(s.draw(Bool, {}));
  if (s.chance(0.2))
    return s.constant(s.draw(Bool, {}));
  return withNumber(s, "Greater", s.add("ReduceMax", {x}, {{"keepdims", 0}}), s.real(0, 3));
}

Value branchOn(Sketch &s, const Value &x, bool shapesMayDiffer) {
  const Value condition = drawCondition(s, x);
  auto branch = [&](const Values &) -> Values {
    const Value result = s.chance(0.15) ? s.add("Neg", {x}) : sameShape(s, x);
    if (!shapesMayDiffer || s.flag())
      return {result};
    return {s.add("Concat", {result, x}, {{"axis", drawAxis(s, x)}})};
  };
  return s.add("If", {condition},
               {{"then_branch", s.subgraph({}, branch)}, {"else_branch", s.subgraph({}, branch)}});
}

void branch(Sketch &s, const std::string & /*op*/, const Value &x) { branchOn(s, x, s.flag()); }

void loop(Sketch &s, const std::string &op, const Value &x) {
  const bool stacks = s.flag(), grows = !stacks && s.chance(0.3), stopsItself = s.chance(0.3),
             swaps = !grows && s.chance(0.3);
  const Value trips = s.weights(Int64, {}, Range{stacks ? 1.0 : 0.0, 4}), always = s.scalar(Bool, 1);
  Values inputs{trips, always, x};
  if (swaps)
    inputs.push_back(partner(s, x.type(), x.shape()));
  const auto body = s.subgraph(inputs, [&](const Values &given) {
    Value next = s.chance(0.15) ? branchOn(s, given[2], false) : s.add("Tanh", {given[2]});
    if (grows)
      next = s.add("Concat", {s.add("Neg", {given[2]}), x}, {{"axis", drawAxis(s, x)}});
    else
      next = s.flag() ? sameShape(s, next) : s.add("Add", {next, cast(s, given[0], x.type())});
    Values results{stopsItself ? withNumber(s, "Less", given[0], s.oneOf({0, 1, 2})) : given[1], next};
    if (swaps)
      results.insert(results.begin() + 1, given[3]);
    if (stacks)
      results.push_back(s.flag() ? next : activation(s, next));
    return results;
  });
  s.addWithOutputs(std::ssize(body->outputs) - 1, op, inputs, {{"body", body}});
}

void scan(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = llvm::min_element(x.tensor.shape()) - x.tensor.shape().begin();
  const Ints shape = joined(partOf(x.shape(), 0, axis), partOf(x.shape(), axis + 1));
  const Value first = partner(s, x.type(), shape);
  const auto body = s.subgraph({first, {"", s.draw(x.type(), shape)}}, [&](const Values &given) -> Values {
    const Value next = s.add("Tanh", {sameShape(s, s.add("Add", given))});
    return {next, s.add("Mul", {next, given[1]})};
  });
  s.addWithOutputs(2, op, {first, x},
                   someOf(s, {{"scan_input_directions", Ints{s.flag()}},
                              {"scan_output_directions", Ints{s.flag()}},
                              {"scan_output_axes", Ints{drawAxis(s, x)}}}) |
                       Attributes{{"body", body}, {"num_scan_inputs", 1}, {"scan_input_axes", Ints{axis}}});
}

/// Makes a sequence of tensors like `x`, edits it and reads it, and does so with `op` at one of those points.
void sequence(Sketch &s, const std::string &op, const Value &x) {
  auto uses = [&](const char *type, double chance) { return op == type || s.chance(chance); };
  auto other = [&] { return partner(s, x.type(), x.shape()); };
  int64_t count = s.between(2, 3);
  auto position = [&] {
    return s.weights(Int64, {}, Range{static_cast<double>(-count), static_cast<double>(count - 1)});
  };
  Value items;
  if (op == "SplitToSequence") {
    const int64_t axis = drawAxis(s, x);
    const Value whole = s.add("Concat", {x, other()}, {{"axis", axis}});
    items = s.addContainer(op,
                           {whole, s.flag() ? s.list({x.extent(axis), x.extent(axis)})
                                            : s.scalar(Int64, static_cast<double>(x.extent(axis)))},
                           {{"axis", axis}});
    count = 2;
  } else if (uses("SequenceEmpty", 0.1) && op != "SequenceConstruct") {
    items = s.addContainer("SequenceEmpty", {}, {{"dtype", static_cast<int64_t>(x.type())}});
    for (int64_t item = 0; item < count; ++item)
      items = s.addContainer("SequenceInsert", {items, item == 0 ? x : other()});
  } else {
    items = s.addContainer("SequenceConstruct", {x, other(), count == 3 ? other() : Value()});
  }
  if (uses("SequenceInsert", 0.2)) {
    items = s.addContainer("SequenceInsert", {items, other(), perhaps(s, position())});
    ++count;
  }
  if (uses("SequenceErase", 0.2)) {
    items = s.addContainer("SequenceErase", {items, perhaps(s, position())});
    --count;
  }
  if (s.style.opset >= 17 && isFloat(x.type()) && uses("SequenceMap", 0.1))
    items = s.addContainer(
        "SequenceMap", {items},
        {{"body", s.subgraph({x}, [&](const Values &given) { return Values{sameShape(s, given[0])}; })}});
  if (op == "SequenceLength")
    s.add(op, {items});
  if (op != "ConcatFromSequence" && uses("SequenceAt", 0.5))
    s.add("SequenceAt", {items, position()});
  else
    s.add("ConcatFromSequence", {items}, {{"axis", drawAxis(s, x)}, {"new_axis", s.flag()}});
}

void optional(Sketch &s, const std::string &op, const Value &x) {
  const Value held = s.addContainer("Optional", {x});
  if (op == "OptionalHasElement")
    s.add(op, {held});
  s.add("OptionalGetElement", {held});
}

} // namespace

Recipes controlRecipes() {
  constexpr Types itemTypes = anyType & ~typesOf(BFloat16);
  return {
      {"ConcatFromSequence", sequence, itemTypes, 1, 4, 11},
      {"If", branch, floats, 1, 4, 11, 4},
      {"Loop", loop, floats, 1, 4, 11, 4},
      {"Optional", optional, itemTypes, 0, 5, 15},
      {"OptionalGetElement", optional, itemTypes, 0, 5, 15},
      {"OptionalHasElement", optional, itemTypes, 0, 5, 15},
      {"Scan", scan, floats, 2, 4, 11, 2},
      {"SequenceAt", sequence, itemTypes, 1, 4, 11},
      {"SequenceConstruct", sequence, itemTypes, 1, 4, 11},
      {"SequenceEmpty", sequence, itemTypes, 1, 4, 11},
      {"SequenceErase", sequence, itemTypes, 1, 4, 11},
      {"SequenceInsert", sequence, itemTypes, 1, 4, 11},
      {"SequenceLength", sequence, itemTypes, 1, 4, 11},
      {"SequenceMap", sequence, ieeeFloats, 1, 4, 17},
      {"SplitToSequence", sequence, itemTypes, 1, 4, 11},
  };
}

} // namespace tenon::fuzz
