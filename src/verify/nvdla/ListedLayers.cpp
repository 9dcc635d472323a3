#include "verify/nvdla/ListedLayers.h"

#include "driver/NvdlaSetUp.h"
#include "driver/Sides.h"
#include "ir/Constants.h"
#include "ir/SourceNode.h"
#include "ir/Symbols.h"
#include "ir/Types.h"
#include "nvdla/format/Configuration.h"
#include "reference/Numbers.h"
#include "verify/nvdla/Noise.h"

#include <llvm/ADT/MapVector.h>

namespace tenon::nvdla_check {
namespace {

constexpr int64_t largestExtent = 8192, largestKernel = 32, largestConvStride = 8, largestDilation = 32;
constexpr int64_t largestKernelBytes = 1 << 18, largestPool = 8;
constexpr double largestHalf = 65504;

Extents extentsOf(mlir::Value value) { return staticExtents(tn::shapeOf(value)).value_or(Extents()); }

/// One source node's operations, and the values that cross its edge.
struct Node {
  std::vector<mlir::Operation *> operations;
  /// Those that depend on the model's inputs.
  llvm::SetVector<mlir::Value> data;
  std::vector<mlir::Value> results;
  /// What its operations read that does not.
  llvm::SetVector<mlir::Value> constants;

  template <typename Op>
  Op find() const {
    const auto found = llvm::find_if(operations, llvm::IsaPred<Op>);
    return found == operations.end() ? nullptr : mlir::cast<Op>(*found);
  }
  template <typename... Ops>
  bool hasOnly() const {
    return llvm::all_of(operations, llvm::IsaPred<tn::ReshapeOp, Ops...>);
  }
  Extents input() const { return extentsOf(data.front()); }
  Extents output() const { return extentsOf(results.front()); }
};

bool suitsDevice(mlir::Value value) {
  const ElementType type = tn::elementTypeOf(value);
  const Extents shape = extentsOf(value);
  return (type == ElementType::Float32 || type == ElementType::Float16) && shape.size() >= 2 &&
         shape.size() <= 4 &&
         llvm::all_of(shape, [](int64_t extent) { return extent >= 1 && extent <= largestExtent; });
}

bool within(llvm::ArrayRef<int64_t> values, int64_t most) {
  return llvm::all_of(values, [&](int64_t value) { return value <= most; });
}

template <typename Op>
bool padsBelow(Op op, llvm::ArrayRef<int64_t> window) {
  return llvm::all_of(
      llvm::zip(op.getPadLow().getValues(), op.getPadHigh().getValues(), window), [](auto axis) {
        const auto &[low, high, size] = axis;
        return std::min(low.value(), high.value()) >= 0 && std::max(low.value(), high.value()) < size;
      });
}

class Rules {
public:
  explicit Rules(const CompileOptions &options)
      : hardware(*nvdla::findConfiguration(nvdlaConfigurationOf(options))),
        precision(options.precision == "int8" ? nvdla::Precision::Int8 : nvdla::Precision::Fp16) {}

  bool isListed(llvm::StringRef type, const Node &node) const {
    if (node.results.size() != 1 || node.data.empty() || !suitsDevice(node.results.front()) ||
        !llvm::all_of(node.data, suitsDevice))
      return false;
    if (llvm::is_contained({"Add", "Sub", "Mul", "Sum", "Max", "Min"}, type))
      return isElementwise(node);
    if (type == "Concat")
      return node.constants.empty() && node.find<tn::ConcatOp>() && node.find<tn::ConcatOp>().getAxis() == 1;
    return node.data.size() == 1 && isListedOnOneInput(type, node);
  }

private:
  bool isListedOnOneInput(llvm::StringRef type, const Node &node) const {
    const Extents input = node.input();
    if (llvm::is_contained({"Relu", "Clip", "LeakyRelu", "Tanh", "Sigmoid"}, type))
      return true;
    if (type == "PRelu")
      return isElementwise(node);
    if (type == "BatchNormalization")
      return node.hasOnly<tn::BatchNormOp>();
    if (type == "Conv" || type == "ConvTranspose")
      return input.size() >= 3 && isConvolution(node);
    if (type == "Gemm" || type == "MatMul")
      return input.size() == 2 && isFullyConnected(node);
    if (type == "MaxPool" || type == "AveragePool")
      return node.hasOnly<tn::PoolOp>() && isPool(node.find<tn::PoolOp>());
    if (type == "GlobalMaxPool" || type == "GlobalAveragePool")
      return true;
    if (type == "Softmax")
      return elementCount(input) == input[0] * input[1] && node.operations.size() == 1 &&
             node.find<tn::SoftmaxOp>() && node.find<tn::SoftmaxOp>().getAxis() == 1;
    return input.size() == 4 && isListedOnImage(type, node);
  }

  static bool isListedOnImage(llvm::StringRef type, const Node &node) {
    const Extents input = node.input(), output = node.output();
    if (input.size() != output.size() || input[0] != output[0])
      return false;
    if (type == "LRN") {
      auto sum = node.find<tn::PoolOp>();
      return sum && llvm::is_contained({3, 5, 7, 9}, elementCount(sum.getWindow()));
    }
    if (auto pad = node.find<tn::PadOp>(); pad && type == "Pad")
      return node.operations.size() == 1 && pad.getKind() == tn::PadKind::Constant &&
             tn::scalarValue(pad.getValue()) == 0.0 && input[2] == output[2] && input[3] == output[3];
    if (auto slice = node.find<tn::SliceOp>(); slice && type == "Slice")
      return node.operations.size() == 1 && slice.getSteps()[1] == 1 &&
             llvm::all_of(slice.getSteps(), [](int64_t step) { return step >= 1 && step <= largestPool; });
    return (type == "Resize" || type == "Upsample") && repeatsPixels(node);
  }

  /// Tries the node on an image of distinct numbers.
  static bool repeatsPixels(const Node &node) {
    const Extents input = node.input(), output = node.output();
    const int64_t rows = output[2] / input[2], columns = output[3] / input[3];
    if (input[1] != output[1] || rows * input[2] != output[2] || columns * input[3] != output[3] ||
        std::max(rows, columns) > largestConvStride ||
        !llvm::all_of(node.operations, [](mlir::Operation *op) { return op->hasTrait<tn::Movement>(); }))
      return false;
    Tensor numbers(ElementType::Int64, input);
    for (int64_t index = 0; index < numbers.size(); ++index)
      numbers.setInteger(index, index);
    Values known{{node.data.front(), numbers}};
    const std::optional<Tensor> picked = llvm::expectedToOptional(compute(node.results.front(), known));
    for (int64_t index = 0; picked && index < picked->size(); ++index)
      if (picked->getInteger(index) != index / output[3] / rows * input[3] + index % output[3] / columns)
        return false;
    return picked.has_value();
  }

  /// Data of the result's shape, and constants that are one number or one for each channel.
  static bool isElementwise(const Node &node) {
    const Extents output = node.output();
    const auto isByChannel = [&](mlir::Value constant) {
      const Extents shape = extentsOf(constant);
      return elementCount(shape) == 1 ||
             (shape.size() + 1 >= output.size() && elementCount(shape) == output[1] &&
              shape[shape.size() + 1 - output.size()] == output[1]);
    };
    return llvm::all_of(node.data, [&](mlir::Value value) { return extentsOf(value) == output; }) &&
           llvm::all_of(node.constants, isByChannel);
  }

  /// The rows under one window, and one group of kernels, must fit the convolution buffer together.
  bool fitsBuffer(int64_t channels, int64_t width, int64_t rows, int64_t taps, int64_t kernels) const {
    const int64_t bytes = nvdla::bytesOf(precision), kernelBytes = channels * taps * bytes;
    const auto banksFor = [&](int64_t size) { return llvm::divideCeilSigned(size, hardware.bankBytes()); };
    const int64_t data =
        llvm::divideCeilSigned(channels * bytes, hardware.entryBytes) * hardware.entryBytes * width * rows;
    const int64_t weights = kernelBytes * std::min<int64_t>(kernels, hardware.atomicK(precision));
    return kernelBytes <= largestKernelBytes && banksFor(data) + banksFor(weights + 128) <= hardware.banks;
  }

  bool isConvolution(const Node &node) const {
    auto conv = node.find<tn::ConvOp>();
    if (!conv || node.data.contains(conv.getWeights()) || !within(conv.window(), largestKernel) ||
        !within(conv.getStrides(), largestConvStride) || !within(conv.getDilations(), largestDilation) ||
        !padsBelow(conv, conv.window()) || conv.outputChannels() > largestExtent)
      return false;
    const Extents input = extentsOf(conv.getInput());
    const int64_t rows = input.size() == 4 ? (conv.window()[0] - 1) * conv.getDilations()[0] + 1 : 1;
    return fitsBuffer(input[1], input.back(), rows, elementCount(conv.window()), conv.outputChannels());
  }

  bool isFullyConnected(const Node &node) const {
    auto product = node.find<tn::MatMulOp>();
    const Extents output = node.output();
    const auto isBias = [&](mlir::Value constant) {
      const Extents shape = extentsOf(constant);
      return constant == product.getRhs() || elementCount(shape) == 1 ||
             (elementCount(shape) == output[1] && shape.back() == output[1]);
    };
    return product && output.size() == 2 && product.getLhs() == node.data.front() &&
           node.constants.contains(product.getRhs()) && llvm::all_of(node.constants, isBias) &&
           fitsBuffer(node.input()[1], 1, 1, 1, output[1]);
  }

  static bool isPool(tn::PoolOp pool) {
    if (!pool || !within(pool.getWindow(), largestPool) || !within(pool.getStrides(), largestPool) ||
        !within(pool.getDilations(), 1) || !padsBelow(pool, pool.getWindow()))
      return false;
    // An average on the device always counts the padding, and has no overhang to leave out.
    const Shape none(pool.getWindow().size(), 0);
    const bool isPadded = pool.getPadLow().getValues() != none || pool.getPadHigh().getValues() != none;
    return pool.getKind() == tn::PoolKind::Max ||
           (!pool.getCeilMode() && (!isPadded || pool.getCountPadding()));
  }

  const nvdla::Configuration &hardware;
  nvdla::Precision precision;
};

bool fitsOperands(mlir::Value constant) {
  Values known;
  const std::optional<Tensor> tensor = llvm::expectedToOptional(compute(constant, known));
  return tensor && llvm::all_of(reference::loadAll<double>(*tensor),
                                [](double x) { return std::abs(x) <= largestHalf; });
}

/// Leaves out what follows a loop, a branch or a shape that depends on the data.
llvm::MapVector<mlir::Location, Node> nodesOf(mlir::func::FuncOp function) {
  llvm::MapVector<mlir::Location, Node> nodes;
  llvm::DenseSet<mlir::Value> varying(function.args_begin(), function.args_end()), late;
  for (mlir::Operation &op : function.front().without_terminator()) {
    const auto read = valuesReadBy(&op);
    if (op.getNumRegions() != 0 ||
        llvm::any_of(read, [&](mlir::Value value) { return late.contains(value); }) ||
        !tn::hasStaticAttributes(&op))
      late.insert_range(op.getResults());
    if (op.getNumRegions() == 0 && !mlir::isa<tn::RunNumberOp>(op) && tn::hasStaticAttributes(&op) &&
        llvm::none_of(read, [&](mlir::Value value) { return varying.contains(value); }))
      continue;
    varying.insert_range(op.getResults());
    Node &node = nodes[op.getLoc()];
    node.operations.push_back(&op);
    for (const mlir::Value value : read)
      if (!varying.contains(value))
        node.constants.insert(value);
      else if (!llvm::is_contained(node.operations, value.getDefiningOp()))
        node.data.insert(value);
    for (const mlir::Value result : op.getResults())
      if (llvm::any_of(result.getUsers(),
                       [&](mlir::Operation *user) { return user->getLoc() != op.getLoc(); }))
        node.results.push_back(result);
  }
  nodes.remove_if([&](const auto &entry) {
    return llvm::any_of(entry.second.results, [&](mlir::Value value) { return late.contains(value); });
  });
  return nodes;
}

} // namespace

std::set<std::string> listedNodes(const Graph &imported, const CompileOptions &options) {
  const Rules rules(options);
  std::set<std::string> labels;
  for (const auto &[location, node] : nodesOf(imported.function()))
    if (const tn::SourceNode source = tn::SourceNode::at(location);
        rules.isListed(source.type, node) && llvm::all_of(node.constants, fitsOperands))
      labels.insert(source.label.str());
  return labels;
}

std::optional<Cause> findBrokenPromise(const Placement &placement, const std::set<std::string> &listed) {
  for (const Fallback &fallback : placement.fallbacks)
    if (!fallback.nodes.empty() &&
        llvm::all_of(fallback.nodes, [&](const std::string &node) { return listed.contains(node); }))
      return Cause{.part = Cause::Part::Pass,
                   .kind = Cause::Kind::Fault,
                   .name = "partition",
                   .nodes = fallback.nodes,
                   .explanation =
                       fmt::format("The layer is within the limits of {}, but falls back to the CPU: {}.",
                                   placement.target, fallback.reason)};
  return std::nullopt;
}

} // namespace tenon::nvdla_check
