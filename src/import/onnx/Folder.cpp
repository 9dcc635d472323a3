#include "import/onnx/Folder.h"

#include "import/onnx/Spending.h"
#include "ir/Size.h"
#include "ir/Symbols.h"
#include "reference/Interpreter.h"
#include "support/Polynomial.h"

#include <numeric>

namespace tenon::onnx {
namespace {

// Larger folds are left to the graph passes, which can weigh their cost.
constexpr int64_t maxFoldedElements = 1 << 14;
constexpr int64_t maxFoldedWork = 1 << 20;
constexpr int64_t maxListElements = 1 << 16;
constexpr int64_t maxTrackedElements = 256;

bool isStaticAndAtMost(const Dim &dim, int64_t limit) { return dim.isStatic() && dim.value() <= limit; }

bool isSmall(mlir::Value value, int64_t maxElements) {
  auto type = mlir::cast<mlir::RankedTensorType>(value.getType());
  return type.hasStaticShape() && type.getNumElements() <= maxElements;
}

bool isIndexTensor(mlir::Value value) {
  const mlir::Type element = tn::mlirElementOf(value);
  return element.isSignlessInteger(64) || element.isSignlessInteger(32);
}

bool payForFolding(Spending &spending, mlir::Value result) {
  mlir::Operation *op = result.getDefiningOp();
  // Shapes and axes fold however much has been spent.
  if (isSmall(result, maxTrackedElements) && isStaticAndAtMost(tn::operationCount(op), maxListElements))
    return true;
  const bool isIndices = isIndexTensor(result) || tn::elementTypeOf(result) == ElementType::Bool;
  return (isIndices ? spending.foldingIndices : spending.foldingWeights).pay(op);
}

/// Expressions do not wrap as integers do. Sizes stay far from the limit, but arithmetic that hashes one does
/// not.
bool mayWrap(const Dim &dim, ElementType type) {
  const int64_t limit = int64_t{1} << (bitWidthOf(type) / 2);
  if (dim.isStatic())
    return type == ElementType::Int32 && !std::in_range<int32_t>(dim.value());
  return llvm::any_of(Polynomial::termsOf(dim), [&](const Polynomial::Term &term) {
    return term.coefficient >= limit || term.coefficient <= -limit;
  });
}

std::optional<std::vector<Tensor>> constantOperands(mlir::Operation *op) {
  std::vector<Tensor> tensors;
  for (mlir::Value operand : op->getOperands()) {
    std::optional<Tensor> tensor = tn::constantValue(operand);
    if (!tensor)
      return std::nullopt;
    tensors.push_back(std::move(*tensor));
  }
  return tensors;
}

/// Whether the operand chooses among the elements of the others.
bool isSelector(mlir::OpOperand &operand) {
  return (mlir::isa<tn::GatherOp>(operand.getOwner()) && operand.getOperandNumber() == 1) ||
         (mlir::isa<tn::SelectOp>(operand.getOwner()) && operand.getOperandNumber() == 0);
}

/// The operand that a selection gives whole, so that nothing need be known of the other. Otherwise null.
mlir::Value decidedChoice(mlir::Operation *op) {
  auto select = mlir::dyn_cast<tn::SelectOp>(op);
  if (!select || !isSmall(select.getCondition(), maxTrackedElements))
    return {};
  const std::optional<Tensor> condition = tn::constantValue(select.getCondition());
  if (!condition || condition->size() == 0 || !llvm::all_equal(condition->elements<uint8_t>()))
    return {};
  const mlir::Value chosen = condition->getInteger(0) != 0 ? select.getIfTrue() : select.getIfFalse();
  return chosen.getType() == select.getType() ? chosen : mlir::Value();
}

std::optional<Dim> combine(tn::BinaryKind kind, const Dim &a, const Dim &b) {
  switch (kind) {
  case tn::BinaryKind::Add:
    return a + b;
  case tn::BinaryKind::Sub:
    return a - b;
  case tn::BinaryKind::Mul:
    return a * b;
  case tn::BinaryKind::Max:
    return max(a, b);
  case tn::BinaryKind::Min:
    return min(a, b);
  case tn::BinaryKind::Div:
    // Division rounds towards zero, so the two signs of the dividend go separately.
    if (!b.isKnownNonNegative())
      return std::nullopt;
    return floorDiv(max(a, 0), b) - floorDiv(max(a * -1, 0), b);
  case tn::BinaryKind::Rem:
    if (!a.isKnownNonNegative() || !(b - 1).isKnownNonNegative())
      return std::nullopt;
    return max(a - floorDiv(a, b) * b, 0);
  default:
    return std::nullopt;
  }
}

std::optional<Dim> reduceAll(tn::ReduceKind kind, const Shape &elements) {
  if (kind == tn::ReduceKind::Mean || elements.empty() || llvm::errorToBool(tn::checkTractable(elements)))
    return std::nullopt;
  using enum Dim::Operator;
  const Dim::Operator op = kind == tn::ReduceKind::Sum    ? Add
                           : kind == tn::ReduceKind::Prod ? Multiply
                           : kind == tn::ReduceKind::Max  ? Max
                                                          : Min;
  return std::accumulate(elements.begin() + 1, elements.end(), elements.front(),
                         [&](const Dim &total, const Dim &next) { return apply(op, total, next); });
}

/// 1 or 0, if the answer is the same for all values of the symbols.
std::optional<Dim> combine(tn::CompareKind kind, const Dim &a, const Dim &b) {
  using enum tn::CompareKind;
  const bool canBeLess = !(a - b).isKnownNonNegative(), canBeGreater = !(b - a).isKnownNonNegative();
  const bool canBeEqual = !(a - b - 1).isKnownNonNegative() && !(b - a - 1).isKnownNonNegative();
  std::array<bool, 2> possible{};
  possible[kind == Lt || kind == Le || kind == Ne ? 1 : 0] |= canBeLess;
  possible[kind == Eq || kind == Le || kind == Ge ? 1 : 0] |= canBeEqual;
  possible[kind == Gt || kind == Ge || kind == Ne ? 1 : 0] |= canBeGreater;
  return possible[0] == possible[1] ? std::nullopt : std::optional<Dim>(possible[1] ? 1 : 0);
}

} // namespace

Expected<mlir::Value> Folder::fold(mlir::Value result) {
  mlir::Operation *op = result.getDefiningOp();
  if (const mlir::Value chosen = decidedChoice(op))
    return chosen;
  if (mlir::isa<tn::RunNumberOp>(op) || !isSmall(result, maxFoldedElements) || !tn::hasStaticAttributes(op))
    return result;
  if (const auto operands = constantOperands(op)) {
    if (!isStaticAndAtMost(tn::operationCount(op), maxFoldedWork))
      return result;
    if (Spending *spending = Spending::of(builder); spending && !payForFolding(*spending, result))
      return result;
    Expected<std::vector<Tensor>> values = reference::evaluate(op, *operands);
    if (values)
      return builder.constant(values->front());
    // The caller names the node too.
    const std::string message = takeFailure(values.takeError()).message;
    llvm::StringRef cause = message;
    cause.consume_front(tn::describeSource(op) + ": ");
    return badInput("{}", cause.str());
  }
  const std::optional<Shape> elements = isSmall(result, maxTrackedElements) ? track(op) : std::nullopt;
  if (!elements || !llvm::all_of(*elements, tn::isTractable))
    return result;
  return materialize(*elements, mlir::cast<mlir::RankedTensorType>(result.getType()).getShape(),
                     tn::elementTypeOf(result));
}

mlir::Value Folder::materialize(llvm::ArrayRef<Dim> elements, llvm::ArrayRef<int64_t> shape,
                                ElementType type) {
  if (const auto integers = staticExtents(elements))
    return builder.constant(Tensor::fromIntegers(type, shape, *integers));
  const mlir::Value value =
      builder.cast(builder.reshape(builder.make<tn::DimsOp>(builder.dims(elements)), toShape(shape)), type);
  tracked[value] = Shape(elements);
  return value;
}

std::optional<Shape> Folder::elementsOf(mlir::Value value) const {
  if (auto found = tracked.find(value); found != tracked.end())
    return found->second;
  if (isIndexTensor(value) && product(tn::shapeOf(value)) == 0)
    return Shape();
  const std::optional<Tensor> tensor = tn::constantValue(value);
  if (!tensor || !isIndexTensor(value) || tensor->size() > maxListElements)
    return std::nullopt;
  Shape elements;
  for (int64_t index = 0; index < tensor->size(); ++index)
    elements.emplace_back(tensor->getInteger(index));
  return elements;
}

std::optional<Shape> Folder::track(mlir::Operation *op) const {
  if (mlir::isa<tn::BinaryOp, tn::CompareOp>(op))
    return trackPairs(op);
  if (!isIndexTensor(op->getResult(0)))
    return std::nullopt;
  if (op->hasTrait<tn::Movement>() || mlir::isa<tn::SelectOp>(op))
    return trackCopies(op);
  std::optional<Shape> elements = elementsOf(op->getOperand(0));
  if (!elements || mlir::isa<tn::CastOp>(op))
    return elements;
  if (auto unary = mlir::dyn_cast<tn::UnaryOp>(op); unary && unary.getKind() != tn::UnaryKind::Not) {
    for (Dim &element : *elements)
      element = unary.getKind() == tn::UnaryKind::Neg ? element * -1 : max(element, element * -1);
    return elements;
  }
  auto reduce = mlir::dyn_cast<tn::ReduceOp>(op);
  if (reduce && reduce.getType().getNumElements() == 1)
    if (const std::optional<Dim> total = reduceAll(reduce.getKind(), *elements))
      return Shape{*total};
  return std::nullopt;
}

/// Numbers the operands' elements, and lets the interpreter show where each number goes.
std::optional<Shape> Folder::trackCopies(mlir::Operation *op) const {
  Shape pool;
  std::vector<Tensor> operands;
  for (mlir::OpOperand &operand : op->getOpOperands()) {
    if (isSelector(operand)) {
      const std::optional<Tensor> selector = tn::constantValue(operand.get());
      if (!selector)
        return std::nullopt;
      operands.push_back(*selector);
      continue;
    }
    const std::optional<Shape> elements = elementsOf(operand.get());
    // A tensor is known to be empty even if its other dimensions are symbolic.
    if (!elements || !staticExtents(tn::shapeOf(operand.get())))
      return std::nullopt;
    std::vector<int64_t> numbers(elements->size());
    std::iota(numbers.begin(), numbers.end(), pool.size());
    pool.append(*elements);
    operands.push_back(Tensor::fromIntegers(
        tn::elementTypeOf(operand.get()),
        mlir::cast<mlir::RankedTensorType>(operand.get().getType()).getShape(), numbers));
  }
  const auto results = llvm::expectedToOptional(reference::evaluate(op, operands));
  if (!results)
    return std::nullopt;
  Shape elements;
  for (int64_t index = 0; index < results->front().size(); ++index)
    elements.push_back(pool[results->front().getInteger(index)]);
  return elements;
}

std::optional<Shape> Folder::trackPairs(mlir::Operation *op) const {
  const std::optional<Shape> lhs = elementsOf(op->getOperand(0)), rhs = elementsOf(op->getOperand(1));
  const size_t count = product(tn::shapeOf(op->getResult(0))).value();
  auto suits = [&](const Shape &elements) { return elements.size() == count || elements.size() == 1; };
  if (!lhs || !rhs || !suits(*lhs) || !suits(*rhs))
    return std::nullopt;
  auto binary = mlir::dyn_cast<tn::BinaryOp>(op);
  Shape elements;
  for (size_t index = 0; index < count; ++index) {
    const Dim &a = (*lhs)[index % lhs->size()], &b = (*rhs)[index % rhs->size()];
    const std::optional<Dim> element =
        binary ? combine(binary.getKind(), a, b) : combine(mlir::cast<tn::CompareOp>(op).getKind(), a, b);
    if (!element || (binary && mayWrap(*element, tn::elementTypeOf(binary))))
      return std::nullopt;
    elements.push_back(*element);
  }
  return elements;
}

} // namespace tenon::onnx
