// NonMaxSuppression. For each image and class, the boxes that pass the score threshold are sorted, and
// each round of a loop keeps the best one left and strikes out, in one vector pass, those that overlap it.
#include "import/onnx/operators/Indices.h"

namespace tenon::onnx {
namespace {

using enum ElementType;
using enum tn::CompareKind;
using Values = Emitter::Values;

/// The edges of some boxes, on each of the two axes.
struct Boxes {
  std::array<Value, 2> low, high;
};

class Suppression {
public:
  Suppression(Emitter &emit, Node &node) : emit(emit), node(node) {}

  Result convert() {
    TENON_CHECK(readInputs());
    const Value none = TENON_TRY(emit.constant(Tensor(Int64, {0, 3})));
    auto appendGroup = [&](Value group, llvm::ArrayRef<Value> earlier) -> Expected<Values> {
      const Term classes = emit.scalarOf(shapeOf(scores)[1]);
      const Term image = emit.div(group, classes), label = emit.binary(tn::BinaryKind::Rem, group, classes);
      return Values{TENON_TRY(emit.concat({earlier[0], selectIn(image, label)}, 0))};
    };
    return TENON_TRY(emit.loop(shapeOf(scores)[0] * shapeOf(scores)[1], false, {none}, appendGroup)).front();
  }

private:
  /// An optional input of one element, or 0.
  Result setting(size_t index, ElementType type) {
    if (!node.hasInput(index))
      return emit.scalar(type, 0);
    if (elementTypeOf(node.input(index)) != type)
      return badInput("input {} must be {}, not {}", index, nameOf(type), tn::describe(node.input(index)));
    return emit.reshape(node.input(index), {});
  }

  Error readInputs() {
    scores = node.input(1);
    TENON_CHECK(checkFloat(node.input(0)));
    TENON_CHECK(checkFloat(scores));
    if (rankOf(scores) != 3)
      return badInput("the scores must have 3 axes, not {}", tn::describe(scores));
    const Dim count = shapeOf(scores)[2];
    boxes =
        TENON_TRY(emit.requireShape(node.input(0), {shapeOf(scores)[0], count, 4}, "each score needs a box"));
    const int64_t format = node.integer("center_point_box", 0);
    if (format != 0 && format != 1)
      return badInput("center_point_box must be 0 or 1, not {}", format);
    centred = format == 1;
    const Term most = emit.min(emit.max(setting(2, Int64), 0.0), emit.scalarOf(count));
    limit = TENON_TRY(emit.bindExtents(most, 1, "there are too many boxes")).front();
    overlapThreshold = TENON_TRY(setting(3, elementTypeOf(boxes)));
    if (node.hasInput(4))
      scoreThreshold = TENON_TRY(setting(4, elementTypeOf(scores)));
    return emit.requireAll(emit.binary(tn::BinaryKind::And, emit.compare(Ge, overlapThreshold, 0.0),
                                       emit.compare(Le, overlapThreshold, 1.0)),
                           "iou_threshold must be between 0 and 1");
  }

  /// The numbers of the boxes that are good enough, best first.
  Result candidatesOf(Value row) {
    if (!scoreThreshold)
      return emit.make<tn::ArgSortOp>(row, true);
    const Value passing = TENON_TRY(truePositions(emit, TENON_TRY(emit.compare(Gt, row, scoreThreshold))));
    return emit.gather(passing, emit.make<tn::ArgSortOp>(TENON_TRY(emit.gather(row, passing, 0)), true), 0);
  }

  Expected<Boxes> edgesOf(const Term &rows) {
    Boxes edges;
    for (int axis = 0; axis < 2; ++axis) {
      const Term a = emit.gather(rows, emit.scalar(Int64, axis), 1);
      const Term b = emit.gather(rows, emit.scalar(Int64, axis + 2), 1);
      edges.low[axis] = TENON_TRY(centred ? emit.sub(a, emit.mul(b, 0.5)) : emit.min(a, b));
      edges.high[axis] = TENON_TRY(centred ? emit.add(a, emit.mul(b, 0.5)) : emit.max(a, b));
    }
    return edges;
  }

  /// Whether each box's intersection over union with box `chosen` exceeds the threshold.
  Result overlaps(const Boxes &all, Value chosen) {
    Values shared, own, other;
    for (auto [low, high] : llvm::zip(all.low, all.high)) {
      const Term chosenLow = emit.gather(low, chosen, 0), chosenHigh = emit.gather(high, chosen, 0);
      shared.push_back(
          TENON_TRY(emit.max(emit.sub(emit.min(high, chosenHigh), emit.max(low, chosenLow)), 0.0)));
      own.push_back(TENON_TRY(emit.sub(high, low)));
      other.push_back(TENON_TRY(emit.sub(chosenHigh, chosenLow)));
    }
    auto area = [&](const Values &sides) -> Term { return emit.mul(sides[0], sides[1]); };
    const Term intersection = area(shared);
    const Term either = emit.sub(emit.add(area(own), area(other)), intersection);
    return emit.compare(Gt, emit.div(intersection, either), overlapThreshold);
  }

  /// The places in `edges` of the boxes that are kept.
  Result survivorsOf(const Boxes &edges) {
    const Dim count = shapeOf(edges.low[0])[0];
    // A box that is kept or struck out has its place replaced by this.
    constexpr double gone = INT32_MAX;
    TENON_CHECK(emit.requireAtLeast(INT32_MAX, count, "there are too many boxes"));
    auto keepBest = [&](Value, llvm::ArrayRef<Value> carried) -> Expected<Values> {
      const Value best = carried[1], places = carried[2];
      const Term goes =
          emit.binary(tn::BinaryKind::Or, overlaps(edges, best), emit.compare(Eq, places, best));
      const Value left = TENON_TRY(emit.select(goes, gone, places));
      const Value next = TENON_TRY(emit.reshape(emit.reduce(tn::ReduceKind::Min, left, {0}), {}));
      return Values{TENON_TRY(emit.less(next, gone)), next, left, best};
    };
    const Values initial{emit.scalar(Bool, 1), emit.scalar(Int32, 0),
                         TENON_TRY(emit.cast(emit.iota({count}, 0), Int32))};
    if (count == 0)
      return initial.back();
    return TENON_TRY(emit.loop(min(limit, count), true, initial, keepBest)).back();
  }

  /// The rows of the result for one image and class.
  Result selectIn(const Term &image, const Term &label) {
    const Value candidates =
        TENON_TRY(candidatesOf(TENON_TRY(emit.gather(emit.gather(scores, image, 0), label, 0))));
    const Boxes edges = TENON_TRY(edgesOf(emit.gather(emit.gather(boxes, image, 0), candidates, 0)));
    const Value kept = TENON_TRY(emit.gather(candidates, survivorsOf(edges), 0));
    const Shape column{shapeOf(kept)[0], 1};
    return emit.concat(
        {emit.broadcast(image, column), emit.broadcast(label, column), emit.reshape(kept, column)}, 1);
  }

  Emitter &emit;
  Node &node;
  Value boxes, scores, overlapThreshold, scoreThreshold;
  Dim limit;
  bool centred = false;
};

Result nonMaxSuppression(Emitter &emit, Node &node) { return Suppression(emit, node).convert(); }

} // namespace

Converters suppressionConverters() { return {{"NonMaxSuppression", 10, 2, nonMaxSuppression}}; }

} // namespace tenon::onnx
