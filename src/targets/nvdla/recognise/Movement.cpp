#include "ir/Constants.h"
#include "targets/nvdla/recognise/Translator.h"

namespace tenon::nvdla::compiler {
namespace {

using namespace tn;
using Picks = Arrangement::Picks;

constexpr int64_t maxElements = int64_t{1} << 28;

int64_t paddedPosition(PadKind kind, int64_t position, int64_t length) {
  auto wrapped = [&](int64_t period) { return (position % period + period) % period; };
  switch (kind) {
  case PadKind::Edge:
    return std::clamp<int64_t>(position, 0, length - 1);
  case PadKind::Wrap:
    return wrapped(length);
  case PadKind::Reflect:
    return length == 1 ? 0 : length - 1 - std::abs(wrapped(2 * length - 2) - (length - 1));
  default:
    return position;
  }
}

Result<Arrangement> gathered(const Arrangement &source, GatherOp op) {
  const Tensor indices = *constantValue(op.getIndices());
  const int64_t length = source.shape[op.getAxis()];
  Picks picks(indices.size());
  for (int64_t place = 0; place < indices.size(); ++place) {
    const int64_t index = indices.getInteger(place);
    NVDLA_REQUIRE(index >= -length && index < length, "its index {} is out of range", index);
    picks[place] = index < 0 ? index + length : index;
  }
  return source.pickedAlong(op.getAxis(), std::move(picks));
}

/// The result's shape is left to the caller.
Result<Arrangement> moved(Arrangement source, mlir::Operation *op) {
  const llvm::ArrayRef<int64_t> shape = extentsOf(op->getResult(0));
  if (auto transpose = mlir::dyn_cast<TransposeOp>(op))
    return source.transposed(transpose.getPermutation());
  if (auto gather = mlir::dyn_cast<GatherOp>(op))
    return gathered(source, gather);
  if (mlir::isa<BroadcastOp>(op))
    return source.broadcast(shape);
  if (mlir::isa<ReshapeOp>(op))
    return source;
  std::vector<Picks> axes;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    if (auto slice = mlir::dyn_cast<SliceOp>(op)) {
      axes.push_back(Arrangement::evenlySpaced(slice.getStarts().getValues()[axis].value(), shape[axis],
                                               slice.getSteps()[axis]));
    } else {
      auto pad = mlir::cast<PadOp>(op);
      axes.push_back(Arrangement::evenlySpaced(-pad.getLow().getValues()[axis].value(), shape[axis]));
      for (int64_t &position : axes.back())
        position = paddedPosition(pad.getKind(), position, source.shape[axis]);
    }
  return source.picked(axes);
}

} // namespace

Result<Arrangement> Translator::arrange(mlir::Value input, llvm::ArrayRef<mlir::Operation *> moves) {
  Arrangement arrangement = Arrangement::identity(extentsOf(input));
  for (mlir::Operation *op : moves) {
    const llvm::ArrayRef<int64_t> shape = extentsOf(op->getResult(0));
    NVDLA_REQUIRE(elementCount(shape) > 0 && elementCount(shape) <= maxElements,
                  "it moves {} elements, and must move from 1 to {}", elementCount(shape), maxElements);
    arrangement = NVDLA_TRY(moved(std::move(arrangement), op));
    arrangement.shape = shape;
  }
  return arrangement;
}

Result<MapId> Translator::chain(const Group &group) {
  const MapId input = NVDLA_TRY(mapOf(group.input));
  return addMove(builder, input, NVDLA_TRY(extentOf(group.result())),
                 NVDLA_TRY(arrange(group.input, group.operations)));
}

Result<MapId> Translator::padWithNumber(PadOp op) {
  const std::optional<double> number = scalarValue(op.getValue());
  NVDLA_REQUIRE(number, "the value that it pads with is not constant");
  const MapId input = NVDLA_TRY(mapOf(op.getInput()));
  const Arrangement arrangement = NVDLA_TRY(arrange(op.getInput(), op.getOperation()));
  Step border{Step::Add};
  for (const int32_t index : arrangement.indices)
    border.values.push_back(index < 0 ? static_cast<float>(*number) : 0);
  const MapId padded = NVDLA_TRY(addMove(builder, input, NVDLA_TRY(extentOf(op.getResult())), arrangement));
  return addStep(builder, padded, std::move(border));
}

Result<MapId> Translator::concatenation(ConcatOp op) {
  const llvm::ArrayRef<int64_t> shape = extentsOf(op.getResult());
  const size_t axis = op.getAxis();
  int mapAxis = shape.size() == 1 ? 1 : static_cast<int>(axis);
  if (axis >= 2) {
    mapAxis = axis + 1 == shape.size() ? 3 : 2;
    NVDLA_REQUIRE(mapAxis == 3 || elementCount(shape.slice(2, axis - 2)) == 1,
                  "it joins along axis {} of {}, which lies inside a feature map's rows", axis, shape.size());
  }
  std::vector<MapId> parts;
  for (const mlir::Value part : op.getInputs())
    if (extentsOf(part)[axis] > 0)
      parts.push_back(NVDLA_TRY(mapOf(part)));
  return addConcatenation(builder, parts, mapAxis);
}

} // namespace tenon::nvdla::compiler
