#include "reference/Interpreter.h"

#include "ir/Constants.h"
#include "ir/Model.h"
#include "ir/Symbols.h"
#include "reference/Execution.h"
#include "reference/Operations.h"

#include <llvm/ADT/TypeSwitch.h>

#include <unistd.h>

namespace tenon::reference {
namespace {

using Tensors = std::vector<Tensor>;

Extents evaluateDims(llvm::ArrayRef<Dim> dims, llvm::ArrayRef<int64_t> symbols) {
  Extents values;
  for (const Dim &dim : dims)
    values.push_back(dim.evaluate(symbols));
  return values;
}

Expected<Tensor> compute(tn::ConstantOp op, const Call &) {
  TENON_CHECK(tn::checkConstantData(op));
  return *tn::constantValue(op); // NOLINT(bugprone-unchecked-optional-access)
}

Tensor compute(tn::DimsOp op, const Call &call) {
  return Tensor::fromIntegers(call.resultType, call.resultShape, call.valuesOf(op.getValues()));
}

Tensor compute(tn::IotaOp op, const Call &call) {
  Tensor result = call.newResult();
  const int64_t stride = rowMajorStrides(call.resultShape)[op.getAxis()];
  for (auto [index, element] : llvm::enumerate(result.mutableElements<int64_t>()))
    element = static_cast<int64_t>(index) / stride % call.resultShape[op.getAxis()];
  return result;
}

Tensor compute(tn::BitcastOp, const Call &call) {
  Tensor result = call.newResult();
  std::copy_n(call.operands[0].bytes(), result.byteSize(), result.mutableBytes());
  // A bool, or a type of fewer than 8 bits, has one right way to fill its byte.
  const int values = 1 << std::min(bitWidthOf(call.resultType), 8);
  if (call.resultType == ElementType::Bool || values < 256)
    for (int8_t &byte : result.mutableElements<int8_t>()) {
      const int bits = byte & (values - 1);
      const int extended = isSignedInteger(call.resultType) && bits >= values / 2 ? bits - values : bits;
      byte =
          static_cast<int8_t>(call.resultType == ElementType::Bool ? static_cast<int>(bits != 0) : extended);
    }
  return result;
}

Error checkRequirement(tn::RequireOp op, llvm::ArrayRef<int64_t> symbols) {
  for (int64_t value : evaluateDims(op.getExpressions().getValues(), symbols))
    if (op.getZero() ? value != 0 : value < 0)
      return badInput("{}", op.getMessage().str());
  return Error::success();
}

Error checkSymbolsAreBound(mlir::Operation *op, size_t bound) {
  int64_t needed = 0;
  auto note = [&](llvm::ArrayRef<Dim> dims) {
    for (const Dim &dim : dims)
      needed = std::max(needed, dim.symbolCount());
  };
  for (mlir::Type type : op->getOperandTypes())
    note(tn::shapeOf(type));
  for (mlir::NamedAttribute attribute : op->getAttrs())
    if (auto dims = mlir::dyn_cast<tn::DimsAttr>(attribute.getValue()))
      note(dims.getValues());
  if (std::cmp_greater(needed, bound))
    return badInput("{} uses symbol s{}, which has no value", tn::describeSource(op), needed - 1);
  return Error::success();
}

Error checkOperands(mlir::Operation *op, llvm::ArrayRef<Tensor> operands, llvm::ArrayRef<int64_t> symbols) {
  if (operands.size() != op->getNumOperands())
    return internalFault("{} takes {} operands, not {}", tn::describeSource(op), op->getNumOperands(),
                         operands.size());
  for (auto [value, tensor] : llvm::zip(op->getOperands(), operands))
    if (tensor.type() != tn::elementTypeOf(value) ||
        !llvm::equal(tensor.shape(), evaluateDims(tn::shapeOf(value), symbols)))
      return internalFault("{} takes {}, not {}", tn::describeSource(op), tn::describe(value),
                           tensor.describe());
  return Error::success();
}

Expected<Tensor> computeResult(ElementType type, mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                               llvm::ArrayRef<int64_t> symbols) {
  const mlir::Value result = op->getResult(0);
  const Call call{operands, symbols, type, evaluateDims(tn::shapeOf(result), symbols)};
  const std::optional<int64_t> bytes = checkedByteSize(call.resultType, call.resultShape);
  if (!bytes || *bytes / sysconf(_SC_PAGESIZE) > sysconf(_SC_PHYS_PAGES))
    return badInput("the result's shape {} is negative or too large for this machine's memory",
                    formatExtents(call.resultShape));
  using namespace tn;
  return llvm::TypeSwitch<mlir::Operation *, Expected<Tensor>>(op)
      .Case<ConstantOp, DimsOp, IotaOp, BitcastOp, UnaryOp, BinaryOp, CompareOp, SelectOp, CastOp,
            BatchNormOp, ReshapeOp, BroadcastOp, TransposeOp, SliceOp, ConcatOp, PadOp, GatherOp, BlockOp,
            UnblockOp, ConvOp, PoolOp, MatMulOp, ReduceOp, SoftmaxOp, ScatterOp, CumulateOp, ArgSortOp>(
          [&](auto typed) { return compute(typed, call); })
      .Default([](mlir::Operation *) { return internalFault("the interpreter lacks this operation"); });
}

Error mismatch(mlir::func::FuncOp function, unsigned index, const Tensor &given,
               std::string_view detail = "") {
  return badInput("input '{}' must be {}{}, but is {}", tn::inputName(function, index),
                  tn::describe(function.getArgument(index), tn::symbolNames(function)), detail,
                  given.describe());
}

} // namespace

Extents Call::valuesOf(tn::DimsAttr dims) const { return evaluateDims(dims.getValues(), symbols); }

Expected<Tensors> evaluate(mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                           llvm::ArrayRef<int64_t> symbols) {
  if (!mlir::isa<tn::ShapeFunction, tn::RequireOp>(op))
    return badInput("{} is not an operation that Tenon can run", op->getName().getStringRef().str());
  TENON_CHECK(checkSymbolsAreBound(op, symbols.size()));
  TENON_CHECK(checkOperands(op, operands, symbols));
  if (auto require = mlir::dyn_cast<tn::RequireOp>(op)) {
    TENON_CHECK(checkRequirement(require, symbols));
    return Tensors();
  }
  if (auto fused = mlir::dyn_cast<tn::FusedOp>(op)) {
    Evaluator plain;
    return runBlock(*fused.getBody(), operands, symbols, plain);
  }
  return Tensors{TENON_TRY(evaluateAs(tn::elementTypeOf(op->getResult(0)), op, operands, symbols))};
}

Expected<Tensor> evaluateAs(ElementType type, mlir::Operation *op, llvm::ArrayRef<Tensor> operands,
                            llvm::ArrayRef<int64_t> symbols) {
  Expected<Tensor> result = computeResult(type, op, operands, symbols);
  if (!result)
    return withContext(result.takeError(), tn::describeSource(op));
  return result;
}

Expected<Tensors> runBlock(mlir::Block &block, llvm::ArrayRef<Tensor> arguments,
                           llvm::ArrayRef<int64_t> symbols, Evaluator &evaluator) {
  return Execution(symbols.vec(), evaluator).runBlock(block, arguments);
}

Expected<std::vector<int64_t>> bindSymbols(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs) {
  if (inputs.size() != function.getNumArguments()) {
    std::vector<std::string> names(function.getNumArguments());
    for (auto [index, name] : llvm::enumerate(names))
      name = "'" + tn::inputName(function, index) + "'";
    return badInput("the model has {} input(s) ({}), but was given {}", names.size(), fmt::join(names, ", "),
                    inputs.size());
  }
  const std::vector<std::string> names = tn::symbolNames(function);
  constexpr int64_t unbound = -1;
  std::vector<int64_t> symbols(names.size(), unbound);
  for (auto [index, argument, input] : llvm::enumerate(function.getArguments(), inputs)) {
    if (input.type() != tn::elementTypeOf(argument) || input.rank() != tn::rankOf(argument))
      return mismatch(function, index, input);
    for (auto [dim, extent] : llvm::zip(tn::shapeOf(argument), input.shape()))
      if (const std::optional<int64_t> symbol = dim.asSymbol(); symbol && symbols[*symbol] == unbound)
        symbols[*symbol] = extent;
  }
  if (auto missing = llvm::find(symbols, unbound); missing != symbols.end())
    return badInput("no input gives the dimension {} a value", names[missing - symbols.begin()]);
  for (auto [index, argument, input] : llvm::enumerate(function.getArguments(), inputs))
    for (auto [dim, extent] : llvm::zip(tn::shapeOf(argument), input.shape()))
      if (const int64_t needed = dim.evaluate(symbols); needed != extent)
        return mismatch(function, index, input,
                        dim.isStatic() ? "" : fmt::format(" with {} = {}", dim.str(names), needed));
  return symbols;
}

Expected<Tensors> run(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs) {
  Evaluator plain;
  return run(function, inputs, plain);
}

Expected<Tensors> run(mlir::func::FuncOp function, llvm::ArrayRef<Tensor> inputs, Evaluator &evaluator) {
  std::vector<int64_t> symbols = TENON_TRY(bindSymbols(function, inputs));
  symbols.resize(tn::symbolCount(function));
  Tensors outputs = TENON_TRY(runBlock(function.front(), inputs, symbols, evaluator));
  for (Tensor &output : outputs)
    output = output.aligned();
  return outputs;
}

} // namespace tenon::reference
