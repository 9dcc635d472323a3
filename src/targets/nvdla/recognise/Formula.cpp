#include "targets/nvdla/recognise/Formula.h"

#include "ir/Constants.h"
#include "ir/Types.h"

#include <cmath>

namespace tenon::nvdla::compiler {
namespace {

using namespace tn;

using Arithmetic = double (*)(double, double, double);

Arithmetic unaryArithmetic(UnaryKind kind) {
  switch (kind) {
  case UnaryKind::Abs:
    return [](double x, double, double) { return std::abs(x); };
  case UnaryKind::Neg:
    return [](double x, double, double) { return -x; };
  case UnaryKind::Exp:
    return [](double x, double, double) { return std::exp(x); };
  case UnaryKind::Tanh:
    return [](double x, double, double) { return std::tanh(x); };
  case UnaryKind::Sigmoid:
    return [](double x, double, double) { return 1 / (1 + std::exp(-x)); };
  case UnaryKind::Erf:
    return [](double x, double, double) { return std::erf(x); };
  case UnaryKind::Softplus:
    return [](double x, double, double) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); };
  default:
    return nullptr;
  }
}

Arithmetic binaryArithmetic(BinaryKind kind) {
  switch (kind) {
  case BinaryKind::Add:
    return [](double x, double y, double) { return x + y; };
  case BinaryKind::Sub:
    return [](double x, double y, double) { return x - y; };
  case BinaryKind::Mul:
    return [](double x, double y, double) { return x * y; };
  case BinaryKind::Div:
    return [](double x, double y, double) { return x / y; };
  case BinaryKind::Max:
    return [](double x, double y, double) { return std::max(x, y); };
  case BinaryKind::Min:
    return [](double x, double y, double) { return std::min(x, y); };
  default:
    return nullptr;
  }
}

Arithmetic arithmeticOf(mlir::Operation *op) {
  if (auto unary = mlir::dyn_cast<UnaryOp>(op))
    return unaryArithmetic(unary.getKind());
  if (auto binary = mlir::dyn_cast<BinaryOp>(op))
    return binaryArithmetic(binary.getKind());
  if (auto compare = mlir::dyn_cast<CompareOp>(op); compare && compare.getKind() == CompareKind::Lt)
    return [](double x, double y, double) { return x < y ? 1.0 : 0.0; };
  if (mlir::isa<SelectOp>(op))
    return [](double condition, double x, double y) { return condition != 0 ? x : y; };
  return nullptr;
}

} // namespace

bool isFormulaPart(mlir::Operation *op) {
  return arithmeticOf(op) && isFloat(elementTypeOf(op->getOperands().back()));
}

bool isTranscendental(mlir::Operation *op) {
  auto unary = mlir::dyn_cast<UnaryOp>(op);
  return unary &&
         llvm::is_contained({UnaryKind::Tanh, UnaryKind::Sigmoid, UnaryKind::Erf, UnaryKind::Softplus},
                            unary.getKind());
}

Function formulaOf(llvm::ArrayRef<mlir::Operation *> operations, mlir::Value input) {
  struct Instruction {
    Arithmetic arithmetic;
    std::array<size_t, 3> operands = {};
    size_t result = 0;
  };
  std::vector<Instruction> program;
  std::vector<double> start{0};
  llvm::DenseMap<mlir::Value, size_t> places{{input, 0}};
  auto placeOf = [&](mlir::Value value) {
    const auto [entry, isNew] = places.try_emplace(value, start.size());
    if (isNew)
      start.push_back(scalarValue(value).value_or(0));
    return entry->second;
  };
  for (mlir::Operation *op : operations) {
    Instruction instruction{arithmeticOf(op)};
    llvm::transform(op->getOperands(), instruction.operands.begin(), placeOf);
    instruction.result = placeOf(op->getResult(0));
    program.push_back(instruction);
  }
  return [program, start](double x) {
    std::vector<double> values = start;
    values[0] = x;
    for (const auto &[arithmetic, operands, result] : program)
      values[result] = arithmetic(values[operands[0]], values[operands[1]], values[operands[2]]);
    return values[program.back().result];
  };
}

std::optional<Step> curveOf(mlir::Operation *op) {
  if (!isTranscendental(op))
    return std::nullopt;
  const UnaryKind kind = mlir::cast<UnaryOp>(op).getKind();
  if (kind == UnaryKind::Softplus)
    return std::nullopt;
  return Step{.kind = Step::Curve,
              .curve = formulaOf(op, op->getOperand(0)),
              .knee = kind == UnaryKind::Sigmoid ? 8.0 : 4.0};
}

} // namespace tenon::nvdla::compiler
