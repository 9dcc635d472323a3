#include "targets/nvdla/recognise/Translator.h"

#include "ir/Constants.h"
#include "ir/Symbols.h"
#include "ir/Types.h"

#include <llvm/ADT/TypeSwitch.h>

namespace tenon::nvdla::compiler {
namespace {

using namespace tn;

/// Each image takes operations of its own.
constexpr int64_t maxImages = 4096;
constexpr int64_t maxMapBytes = int64_t{1} << 30;

Status checkStatic(mlir::Operation *op) {
  auto isStatic = [](mlir::Type type) { return mlir::cast<mlir::RankedTensorType>(type).hasStaticShape(); };
  NVDLA_REQUIRE(llvm::all_of(op->getOperandTypes(), isStatic) &&
                    llvm::all_of(op->getResultTypes(), isStatic) && hasStaticAttributes(op),
                "its shapes are not known until the model runs; --shape can fix those of the inputs");
  return {};
}

} // namespace

Result<Extent> extentOf(mlir::Value value) {
  const ElementType type = elementTypeOf(value);
  NVDLA_REQUIRE(type == ElementType::Float32 || type == ElementType::Float16,
                "it works on {}, and NVDLA stands in only for float32 and float16", describe(value));
  NVDLA_REQUIRE(staticExtents(shapeOf(value)), "the shape {} is not fixed; use --shape", describe(value));
  const llvm::ArrayRef<int64_t> shape = extentsOf(value);
  NVDLA_REQUIRE(elementCount(shape) > 0, "the tensor {} is empty", describe(value));
  Extent extent{1, elementCount(shape)};
  if (shape.size() >= 2)
    extent = {shape[0], shape[1]};
  if (shape.size() >= 3) {
    extent.h = elementCount(shape.drop_front(2).drop_back());
    extent.w = shape.back();
  }
  NVDLA_REQUIRE(std::max(extent.h, extent.w) <= maxExtent, "the tensor {} is more than {} high or wide",
                describe(value), maxExtent);
  NVDLA_REQUIRE(extent.n <= maxImages, "the tensor {} is a batch of more than {}", describe(value),
                maxImages);
  NVDLA_REQUIRE(divideUp(extent.c, nvFull.channelsPerAtom(Precision::Fp16)) <=
                    maxMapBytes / nvFull.atomBytes / (extent.n * extent.plane()),
                "the tensor {} needs more than 1 GiB", describe(value));
  return extent;
}

std::vector<float> floatsOf(mlir::Value constant) {
  const Tensor tensor = constantValue(constant)->aligned();
  if (tensor.type() == ElementType::Float32)
    return {tensor.elements<float>().begin(), tensor.elements<float>().end()};
  std::vector<float> values(tensor.size());
  for (int64_t place = 0; place < tensor.size(); ++place)
    values[place] = static_cast<float>(tensor.getDouble(place));
  return values;
}

Result<MapId> Translator::mapOf(mlir::Value value) {
  if (const auto found = maps.find(value); found != maps.end())
    return found->second;
  const Extent extent = NVDLA_TRY(extentOf(value));
  const MapId map = isConstant(value) ? NVDLA_TRY(addConstant(builder, extent, floatsOf(value)))
                                      : builder.network.addMap(extent, "an input");
  return maps[value] = map;
}

Result<MapId> Translator::translate(const Group &group) {
  NVDLA_REQUIRE(group.root()->getNumResults() == 1 && group.root()->getNumRegions() == 0, "NVDLA has no {}",
                displayName(group.root()));
  builder.nodes.clear();
  for (mlir::Operation *op : group.operations) {
    NVDLA_CHECK(checkStatic(op));
    for (const std::string &node : sourceNodes(op->getLoc()))
      if (!llvm::is_contained(builder.nodes, node))
        builder.nodes.push_back(node);
  }
  builder.source = "the result of " + describeSource(group.root());
  NVDLA_REQUIRE(group.kind != Group::Conversion,
                "NVDLA takes a quantisation only together with the dequantisation that undoes it");
  NVDLA_TRY(extentOf(group.result()));
  const MapId map = NVDLA_TRY(translateWhole(group));
  return maps[group.result()] = map;
}

Result<MapId> Translator::translateWhole(const Group &group) {
  switch (group.kind) {
  case Group::QuantisedPair:
    return quantisedPair(group);
  case Group::ResponseNorm:
    return responseNorm(group);
  case Group::Leak:
    return leak(group);
  case Group::Formula:
    return formula(group);
  case Group::Chain:
    return chain(group);
  case Group::Product:
    return product(group);
  default:
    return translateSingle(group.root());
  }
}

Result<MapId> Translator::translateSingle(mlir::Operation *op) {
  return llvm::TypeSwitch<mlir::Operation *, Result<MapId>>(op)
      .Case([&](UnaryOp typed) { return unary(typed); })
      .Case([&](BinaryOp typed) { return binary(typed); })
      .Case([&](CastOp typed) { return mapOf(typed.getInput()); })
      .Case([&](BatchNormOp typed) { return batchNorm(typed); })
      .Case([&](ConvOp typed) { return convolution(typed); })
      .Case([&](PoolOp typed) { return pool(typed); })
      .Case([&](ReduceOp typed) { return reduce(typed); })
      .Case([&](SoftmaxOp typed) { return softmax(typed); })
      .Case([&](PadOp typed) { return padWithNumber(typed); })
      .Case([&](ConcatOp typed) { return concatenation(typed); })
      .Case([](MatMulOp) { return problem("its right operand is not constant, and CONV's weights must be"); })
      .Case([](GatherOp) { return problem("its indices are not constant"); })
      .Default([](mlir::Operation *other) { return problem("NVDLA has no {}", displayName(other)); });
}

} // namespace tenon::nvdla::compiler
