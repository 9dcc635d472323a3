// Operators that move elements, or make tensors from shapes.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

void anyReshape(Sketch &s, const std::string & /*op*/, const Value &x) {
  const int64_t kept = s.flag() ? s.between(0, x.rank() - 1) : 0;
  Ints shape =
      joined(Ints(kept, 0), factorise(s, elementCount(partOf(x.shape(), kept)), s.between(1, 5 - kept)));
  if (s.flag())
    shape[s.between(0, std::ssize(shape) - 1)] = -1;
  reshape(s, x, shape);
}

void flatten(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"axis", s.between(s.style.opset >= 11 ? -x.rank() : 0, x.rank())}}));
}

void unsqueeze(Sketch &s, const std::string &op, const Value &x) {
  const int64_t count = s.between(1, 2), rank = x.rank() + count;
  addWithAxes(s, op, x, spelled(s, partOf(s.permutation(rank), 0, count), rank));
}

void squeeze(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = drawAxis(s, x);
  // Without axes, the rank is certain only if the shape is static.
  if (s.chance(0.2))
    s.add(op, {s.runTime(s.draw(x.type(), narrowed(s, x.shape())))});
  else
    addWithAxes(s, op, x.extent(axis) == 1 ? x : slice(s, x, axis, 1, 2), {spelled(s, axis, x.rank())});
}

void anyTranspose(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, s.chance(0.9) ? Attributes{{"perm", s.permutation(x.rank())}} : Attributes());
}

void expand(Sketch &s, const std::string &op, const Value &x) {
  Ints shape = x.shape();
  for (int64_t &extent : shape)
    extent = extent == 1 ? edgeSize(s, 9) : s.oneOf({extent, int64_t{1}});
  s.add(op, {x, s.list(joined(s.several(x.rank() == 0 ? 1 : s.flag(), 1, 3), shape))});
}

void tile(Sketch &s, const std::string &op, const Value &x) {
  Ints repeats(x.rank(), 1);
  for (int64_t count = 0; count < 2; ++count)
    repeats[drawAxis(s, x)] = s.between(1, 3);
  s.add(op, {x, s.list(repeats)});
}

void concat(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = drawAxis(s, x);
  Values inputs{x};
  for (int64_t more = s.oneOf({0, 1, 1, 1, 2, 3}); more > 0; --more) {
    const int64_t extent = s.chance(0.05) ? 0 : s.oneOf({x.extent(axis), edgeSize(s, x.extent(axis) + 4)});
    const Value other = partner(s, x.type(), replaced(x.shape(), axis, extent));
    inputs.insert(s.flag() ? inputs.begin() : inputs.end(), other);
  }
  s.add(op, inputs, {{"axis", spelled(s, axis, x.rank())}});
}

void anySplit(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axis = drawAxis(s, x), extent = x.extent(axis);
  const int64_t count = std::min(extent, s.between(2, 3));
  if (s.style.opset >= 18 && s.flag() && (extent + count - 1) / count * (count - 1) < extent) {
    s.addWithOutputs(count, op, {x}, {{"axis", spelled(s, axis, x.rank())}, {"num_outputs", count}});
    return;
  }
  Ints sizes;
  int64_t left = extent;
  for (int64_t later = count - 1; later > 0; --later) {
    sizes.push_back(edgeSize(s, left - later));
    left -= sizes.back();
  }
  split(s, x, spelled(s, axis, x.rank()), joined(sizes, {left}));
}

void anySlice(Sketch &s, const std::string &op, const Value &x) {
  const Ints axes = drawAxes(s, x.rank());
  const bool stepped = s.style.opset >= 10 && s.flag();
  Ints starts, ends, steps;
  for (const int64_t axis : axes) {
    const int64_t extent = x.extent(axis), low = s.between(0, extent / 2), high = s.between(low, extent - 1);
    steps.push_back(stepped ? s.oneOf({1, 2, 2, 3, -1, -1, -2}) : 1);
    const bool forwards = steps.back() > 0;
    starts.push_back((forwards ? low : high) - (s.chance(0.3) ? extent : 0));
    if (s.chance(0.3))
      ends.push_back(forwards ? s.oneOf({extent + 1, INT64_MAX}) : s.oneOf({-extent - 1, INT64_MIN}));
    else
      ends.push_back(forwards ? high + 1 : low - 1 - extent);
  }
  if (s.style.opset < 10)
    s.add(op, {x}, {{"starts", starts}, {"ends", ends}, {"axes", axes}});
  else
    s.add(op, {x, s.list(starts), s.list(ends), s.list(spelled(s, axes, x.rank())),
               stepped ? s.list(steps) : Value()});
}

void anyPad(Sketch &s, const std::string &op, const Value &x) {
  const std::string mode =
      s.oneOf({"constant", "constant", "reflect", "edge", s.style.opset >= 19 ? "wrap" : "edge"});
  const Ints axes = drawAxes(s, x.rank());
  Ints all(2 * x.rank()), chosen;
  for (const int64_t side : {int64_t{0}, x.rank()})
    for (const int64_t axis : axes) {
      const int64_t most = mode == "reflect" || mode == "wrap" ? std::min<int64_t>(3, x.extent(axis) - 1) : 3;
      chosen.push_back(all[side + axis] = s.between(mode == "constant" && x.extent(axis) > 2 ? -1 : 0, most));
    }
  if (s.style.opset >= 18 && s.chance(0.3))
    s.add(op, {x, s.list(chosen), {}, s.list(spelled(s, axes, x.rank()))}, {{"mode", mode}});
  else
    pad(s, x, all, mode, s.oneOf({0.0F, 1.0F}));
}

void centerCropPad(Sketch &s, const std::string &op, const Value &x) {
  const Ints axes = drawAxes(s, x.rank());
  Ints shape;
  for (const int64_t axis : axes)
    shape.push_back(std::max<int64_t>(1, x.extent(axis) + s.between(-3, 3)));
  s.add(op, {x, s.list(shape)}, {{"axes", spelled(s, axes, x.rank())}});
}

void depthToSpace(Sketch &s, const std::string &op, const Value &x) {
  const int64_t block = s.oneOf({2, 2, 3});
  const Value deep = x.extent(1) % (block * block) == 0
                         ? x
                         : s.input(x.type(), {s.between(1, 2), block * block * edgeSize(s, 17),
                                              s.between(1, 5), edgeSize(s, 9)});
  const Attributes mode = s.style.opset >= 11 ? someOf(s, {{"mode", s.oneOf({"DCR", "CRD"})}}) : Attributes();
  s.add(op, {deep}, mode | Attributes{{"blocksize", block}});
}

void spaceToDepth(Sketch &s, const std::string &op, const Value &x) {
  const int64_t block = s.oneOf({2, 2, 3});
  const Value wide = x.extent(2) % block == 0 && x.extent(3) % block == 0
                         ? x
                         : s.input(x.type(), {s.between(1, 2), edgeSize(s, 17), block * s.between(1, 3),
                                              block * edgeSize(s, 9)});
  s.add(op, {wide}, {{"blocksize", block}});
}

void trilu(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x, perhaps(s, s.weights(Int64, {}, Range{-3, 3}))}, someOf(s, {{"upper", s.flag()}}));
}

void shapeOrSize(Sketch &s, const std::string &op, const Value &x) {
  const bool partial = op == "Shape" && s.style.opset >= 15;
  s.add(op, {x},
        partial ? someOf(s, {{"start", s.between(-x.rank(), x.rank() - 1)}, {"end", x.rank()}})
                : Attributes());
}

void constant(Sketch &s, const std::string &op, const Value &x) {
  s.add("Add", {x, s.add(op, {}, {{"value", s.draw(x.type(), narrowed(s, x.shape()))}})});
}

void constantOfShape(Sketch &s, const std::string &op, const Value &x) {
  const Value shape = s.flag() ? s.add("Shape", {x}) : s.list(x.shape());
  s.add("Mul", {x, s.add(op, {shape}, {{"value", s.draw(x.type(), {1})}})});
}

void eyeLike(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x}, someOf(s, {{"k", s.between(-2, 2)}, {"dtype", static_cast<int64_t>(drawType(s, anyType))}}));
}

void range(Sketch &s, const std::string &op, const Value &x) {
  const double start = s.oneOf({-3, 0, 0, 2}), step = s.oneOf({1, 1, 2, -1, -3});
  auto number = [&](double value) { return s.weights(Tensor::fromDoubles(x.type(), {}, {value})); };
  s.add(op, {number(start), number(start + (step * static_cast<double>(edgeSize(s, 40)))), number(step)});
}

void oneHot(Sketch &s, const std::string &op, const Value &x) {
  const int64_t depth = edgeSize(s, 17);
  const Ints shape = s.several(s.between(1, 3), 1, 6);
  s.add(op, {indices(s, shape, depth), s.scalar(Int64, static_cast<double>(depth)), s.weights(x.type(), {2})},
        someOf(s, {{"axis", s.between(-1, std::ssize(shape))}}));
}

} // namespace

Recipes movementRecipes() {
  return {
      {"CenterCropPad", centerCropPad, anyType, 1, 5, 18},
      {"Concat", concat, anyType, 1, 5, 1, 8},
      {"Constant", constant, numbers},
      {"ConstantOfShape", constantOfShape, numbers, 1},
      {"DepthToSpace", depthToSpace, anyType, 4, 4, 1, 2},
      {"Expand", expand, anyType, 0, 4, 1, 3},
      {"EyeLike", eyeLike, anyType, 2, 2},
      {"Flatten", flatten, anyType, 1, 5, 1, 2},
      {"OneHot", oneHot, ieeeFloats | integers},
      {"Pad", anyPad, numbers, 1, 5, 1, 6},
      {"Range", range, typesOf(Float32, Float64, Int16, Int32, Int64), 0, 5, 11},
      {"Reshape", anyReshape, anyType, 0, 5, 1, 10},
      {"Shape", shapeOrSize, anyType, 1},
      {"Size", shapeOrSize, anyType},
      {"Slice", anySlice, anyType, 1, 5, 1, 8},
      {"SpaceToDepth", spaceToDepth, anyType, 4, 4},
      {"Split", anySplit, anyType, 1, 5, 1, 3},
      {"Squeeze", squeeze, anyType, 1, 5, 1, 2},
      {"Tile", tile, anyType, 1, 5, 1, 2},
      {"Transpose", anyTranspose, anyType, 1, 5, 1, 12},
      {"Trilu", trilu, anyType, 2, 5, 14},
      {"Unsqueeze", unsqueeze, anyType, 0, 4, 1, 2},
  };
}

} // namespace tenon::fuzz
