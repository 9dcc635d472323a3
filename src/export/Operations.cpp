// The operations that become one ONNX node, or a few.
#include "export/GraphWriter.h"
#include "ir/Constants.h"
#include "ir/Types.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/TypeSwitch.h>

#include <cmath>

namespace tenon::exporting {
namespace {

using namespace tn;
using mlir::Value;
using Result = Expected<std::string>;

std::string capitalised(llvm::StringRef word) {
  return llvm::toUpper(word.front()) + word.drop_front().str();
}

class OperationWriter {
public:
  OperationWriter(GraphWriter &writer, mlir::Operation *op) : writer(writer), op(op) {
    for (const Value operand : op->getOperands())
      operands.push_back(writer.nameOf(operand));
  }

  Result run() {
    return llvm::TypeSwitch<mlir::Operation *, Result>(op)
        .Case<UnaryOp, BinaryOp, CompareOp, CastOp, ReshapeOp, SliceOp, PadOp, PoolOp, ReduceOp, IotaOp,
              ScatterOp, CumulateOp, ArgSortOp>([&](auto typed) { return write(typed); })
        .Case([&](SelectOp) { return node("Where"); })
        .Case([&](DimsOp dims) { return writer.vector(dims.getValues().getValues()); })
        .Case([&](BroadcastOp) { return node("Expand", {}, {writer.vector(shape())}); })
        .Case([&](TransposeOp transpose) {
          return node("Transpose", {{"perm", transpose.getPermutation().vec()}});
        })
        .Case([&](ConcatOp concat) { return node("Concat", axis(concat.getAxis())); })
        .Case([&](GatherOp gather) { return node("Gather", axis(gather.getAxis())); })
        .Case([&](SoftmaxOp softmax) {
          return node(softmax.getLog() ? "LogSoftmax" : "Softmax", axis(softmax.getAxis()));
        })
        .Case([&](BatchNormOp norm) {
          return node("BatchNormalization",
                      {{"epsilon", static_cast<float>(norm.getEpsilon().convertToDouble())}});
        })
        .Default([&](mlir::Operation *) { return refuse(); });
  }

private:
  static Attributes axis(uint64_t number) { return {{"axis", static_cast<int64_t>(number)}}; }
  Shape shape() const { return shapeOf(op->getResult(0)); }
  ElementType type() const { return elementTypeOf(op->getResult(0)); }
  Error refuse() const { return badInput("{} of {}", displayName(op), nameOf(type())); }

  std::string scalar(ElementType of, double value) {
    return writer.constant(Tensor::fromDoubles(of, {}, {value}));
  }

  /// On the operation's own operands, and then `more`.
  std::string node(std::string name, Attributes attributes = {}, std::vector<std::string> more = {}) {
    more.insert(more.begin(), operands.begin(), operands.end());
    return writer.node(std::move(name), std::move(more), std::move(attributes));
  }

  Result write(UnaryOp unary) {
    if (unary.getKind() == UnaryKind::Not && type() != ElementType::Bool)
      return node("BitwiseNot");
    return node(capitalised(stringifyEnum(unary.getKind())));
  }

  /// The number that a float `max` or `min` compares with.
  static std::optional<double> boundOf(BinaryOp binary, BinaryKind kind) {
    if (!binary || binary.getKind() != kind || !isFloat(elementTypeOf(binary)) ||
        binary.getLhs().getType() != binary.getType())
      return std::nullopt;
    return scalarValue(binary.getRhs());
  }

  Result write(BinaryOp binary) {
    using enum BinaryKind;
    if (boundOf(binary, Max) == 0.0)
      return writer.node("Relu", {operands.front()});
    auto inner = binary.getLhs().getDefiningOp<BinaryOp>();
    if (const auto low = boundOf(inner, Max), high = boundOf(binary, Min); low && high && *low <= *high)
      return writer.node("Clip",
                         {writer.nameOf(inner.getLhs()), scalar(type(), *low), scalar(type(), *high)});
    if (binary.getKind() == Rem)
      return node("Mod", {{"fmod", int64_t{1}}});
    if (binary.getKind() == Shl || binary.getKind() == Shr)
      return refuse();
    if (llvm::is_contained({And, Or, Xor}, binary.getKind()) && type() != ElementType::Bool)
      return node("Bitwise" + capitalised(stringifyEnum(binary.getKind())));
    return node(capitalised(stringifyEnum(binary.getKind())));
  }

  Result write(CompareOp compare) {
    constexpr std::array names{"Equal", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"};
    const std::string result = node(names[static_cast<size_t>(compare.getKind())]);
    return compare.getKind() == CompareKind::Ne ? writer.node("Not", {result}) : result;
  }

  Result write(CastOp cast) {
    const ElementType from = elementTypeOf(cast.getInput());
    if (isStorageOnly(from) || isStorageOnly(type()))
      return badInput("a cast from {} to {}", nameOf(from), nameOf(type()));
    // ONNX does not promise to saturate, which quantisation needs.
    if (isFloat(from) && !isFloat(type()) && type() != ElementType::Bool && bitWidthOf(type()) <= 16) {
      const Tensor ends = Tensor::fromDoubles(type(), {2}, {-HUGE_VAL, HUGE_VAL});
      operands = {node("Clip", {}, {scalar(from, ends.getDouble(0)), scalar(from, ends.getDouble(1))})};
    }
    return node("Cast", {{"to", static_cast<int64_t>(type())}});
  }

  Result write(ReshapeOp /*reshape*/) {
    Shape target = shape();
    auto isOpen = [](const Dim &dim) { return !dim.isStatic(); };
    if (llvm::count_if(target, isOpen) == 1 && !llvm::is_contained(target, Dim(0)))
      *llvm::find_if(target, isOpen) = -1;
    if (staticExtents(target) && !llvm::is_contained(target, Dim(0)))
      return node("Reshape", {}, {writer.vector(target)});
    return node("Reshape", {{"allowzero", int64_t{1}}}, {writer.vector(target)});
  }

  Result write(SliceOp slice) {
    Shape starts, ends, axes, steps;
    for (const auto [number, extent, start, size, step] : llvm::enumerate(
             shapeOf(slice.getInput()), slice.getStarts().getValues(), shape(), slice.getSteps())) {
      if (step == 1 && size == extent)
        continue;
      starts.push_back(start);
      // Going down, the end may lie before element 0, so it is counted from the back.
      ends.push_back(start + size * step - (step < 0 ? extent : 0));
      axes.emplace_back(static_cast<int64_t>(number));
      steps.emplace_back(step);
    }
    if (axes.empty())
      return operands.front();
    return node("Slice", {},
                {writer.vector(starts), writer.vector(ends), writer.vector(axes), writer.vector(steps)});
  }

  Result write(PadOp pad) {
    Shape pads = pad.getLow().getValues();
    pads.append(pad.getHigh().getValues());
    return writer.node("Pad", {operands[0], writer.vector(pads), operands[1]},
                       {{"mode", stringifyEnum(pad.getKind()).str()}});
  }

  Result write(PoolOp pool) {
    Shape pads = pool.getPadLow().getValues();
    pads.append(pool.getPadHigh().getValues());
    const auto fixed = staticExtents(pads);
    if (!fixed)
      return badInput("a pool whose padding depends on the input's size; fix that with --shape");
    const bool isMax = pool.getKind() == PoolKind::Max;
    if (shape().size() != pool.getWindow().size() + 2)
      return badInput("a pool in the blocked layout");
    Attributes attributes{{"kernel_shape", pool.getWindow().vec()},
                          {"strides", pool.getStrides().vec()},
                          {"dilations", pool.getDilations().vec()},
                          {"pads", llvm::ArrayRef(*fixed).vec()},
                          {"ceil_mode", int64_t{pool.getCeilMode()}}};
    if (!isMax)
      attributes["count_include_pad"] = int64_t{pool.getCountPadding()};
    return node(isMax ? "MaxPool" : "AveragePool", std::move(attributes));
  }

  Result write(ReduceOp reduce) {
    const int64_t rank = std::ssize(shape());
    if (type() == ElementType::Bool)
      return refuse();
    if (reduce.getAxes().empty())
      return operands.front();
    if (reduce.getKind() == ReduceKind::Mean && type() == ElementType::Float32 && rank > 3 &&
        llvm::equal(reduce.getAxes(), llvm::seq(int64_t{2}, rank)))
      return node("GlobalAveragePool");
    return node("Reduce" + capitalised(stringifyEnum(reduce.getKind())), {},
                {writer.vector(toShape(reduce.getAxes()))});
  }

  Result write(IotaOp iota) {
    Shape line(shape().size(), 1);
    const Dim extent = line[iota.getAxis()] = shape()[iota.getAxis()];
    const std::string limit = writer.node("Squeeze", {writer.vector(extent)});
    const std::string counts = writer.node("Range", {scalar(type(), 0), limit, scalar(type(), 1)});
    return writer.node("Expand",
                       {writer.node("Reshape", {counts, writer.vector(line)}, {{"allowzero", int64_t{1}}}),
                        writer.vector(shape())});
  }

  Result write(ScatterOp scatter) {
    operands[1] = writer.node("Unsqueeze", {operands[1], writer.vector(Dim(1))});
    const bool replaces = scatter.getKind() == ScatterKind::Replace;
    return node("ScatterND", {{"reduction", replaces ? "none" : stringifyEnum(scatter.getKind()).str()}});
  }

  Result write(CumulateOp cumulate) {
    if (cumulate.getKind() != ReduceKind::Sum)
      return refuse();
    return node("CumSum", {}, {scalar(ElementType::Int64, static_cast<double>(cumulate.getAxis()))});
  }

  Result write(ArgSortOp sort) {
    return writer.node("TopK", {operands.front(), writer.vector(shape().back())},
                       {{"largest", int64_t{sort.getDescending()}}}, /*results=*/2);
  }

  GraphWriter &writer;
  mlir::Operation *op;
  std::vector<std::string> operands;
};

} // namespace

Expected<std::string> writeOperation(GraphWriter &writer, mlir::Operation *op) {
  if (mlir::isa<IfOp, LoopOp, BindOp>(op))
    return badInput("{}", mlir::isa<BindOp>(op) ? "a size that depends on data" : "a loop or a branch");
  std::string name = TENON_TRY(writeLayer(writer, op));
  if (!name.empty())
    return name;
  return OperationWriter(writer, op).run();
}

} // namespace tenon::exporting
