#include "ir/Symbols.h"

#include "ir/Types.h"
#include "support/ModelLimits.h"

namespace tenon::tn {
namespace {

int64_t symbolsIn(llvm::ArrayRef<Dim> dims) {
  int64_t count = 0;
  for (const Dim &dim : dims)
    count = std::max(count, dim.symbolCount());
  return count;
}

int64_t endOf(BindOp bind) {
  return (Dim(static_cast<int64_t>(bind.getFirst())) + shapeOf(bind.getValues())[0]).value();
}

void addLoneSymbols(mlir::TypeRange types, llvm::DenseSet<int64_t> &symbols) {
  for (mlir::Type type : types)
    for (const Dim &dim : shapeOf(type))
      if (const std::optional<int64_t> symbol = dim.asSymbol())
        symbols.insert(*symbol);
}

/// Every expression in the function's types and attributes.
void forEachDim(mlir::func::FuncOp function, llvm::function_ref<void(const Dim &)> visit) {
  mlir::AttrTypeWalker walker;
  walker.addWalk([&](DimsAttr dims) { llvm::for_each(dims.getValues(), visit); });
  function->walk([&](mlir::Operation *op) {
    walker.walk(op->getAttrDictionary());
    for (mlir::Type type : op->getResultTypes())
      walker.walk(type);
  });
}

} // namespace

int64_t inputSymbolCount(mlir::func::FuncOp function) {
  int64_t count = 0;
  for (mlir::Type type : function.getArgumentTypes())
    count = std::max(count, symbolsIn(shapeOf(type)));
  return count;
}

int64_t symbolCount(mlir::func::FuncOp function) {
  int64_t count = 0;
  forEachDim(function, [&](const Dim &dim) { count = std::max(count, dim.symbolCount()); });
  function->walk([&](BindOp bind) { count = std::max(count, endOf(bind)); });
  return count;
}

bool hasStaticAttributes(mlir::Operation *op) {
  return llvm::all_of(op->getAttrs(), [](mlir::NamedAttribute attribute) {
    auto dims = mlir::dyn_cast<DimsAttr>(attribute.getValue());
    return !dims || staticExtents(dims.getValues());
  });
}

Error checkSymbols(mlir::func::FuncOp function) {
  const int64_t inputSymbols = inputSymbolCount(function);
  if (symbolCount(function) > limits::symbols)
    return badInput("symbols must be numbered below {}", limits::symbols);
  llvm::DenseSet<int64_t> defined;
  addLoneSymbols(function.getArgumentTypes(), defined);
  for (int64_t symbol = 0; symbol < inputSymbols; ++symbol)
    if (!defined.contains(symbol))
      return badInput("the symbol s{} is not a dimension of any input", symbol);

  bool rebindsInput = false;
  function->walk([&](mlir::Operation *op) {
    if (auto bind = mlir::dyn_cast<BindOp>(op); bind && static_cast<int64_t>(bind.getFirst()) < inputSymbols)
      rebindsInput = true;
    else if (bind)
      defined.insert_range(llvm::seq<int64_t>(static_cast<int64_t>(bind.getFirst()), endOf(bind)));
    else if (mlir::isa<IfOp, LoopOp>(op))
      addLoneSymbols(op->getResultTypes(), defined);
  });
  if (rebindsInput)
    return badInput("tn.bind cannot set a dimension of an input");
  std::optional<int64_t> missing;
  forEachDim(function, [&](const Dim &dim) {
    for (const Dim::Step &step : dim.postfix())
      if (step.kind == Dim::Step::Kind::Symbol && !defined.contains(step.value))
        missing = step.value;
  });
  if (missing)
    return badInput("the symbol s{} is not a dimension of any input, and nothing gives it a value", *missing);
  return Error::success();
}

bool isPrecondition(RequireOp require, int64_t inputSymbols) {
  return mlir::isa<mlir::func::FuncOp>(require->getParentOp()) &&
         symbolsIn(require.getExpressions().getValues()) <= inputSymbols;
}

llvm::SmallVector<PassedSymbol> passedSymbols(mlir::Value source, mlir::Value receiver) {
  const Shape from = shapeOf(source);
  const Shape to = shapeOf(receiver);
  llvm::SmallVector<PassedSymbol> passed;
  for (auto [axis, given, taken] : llvm::enumerate(from, llvm::ArrayRef(to).take_back(from.size())))
    if (const std::optional<int64_t> symbol = taken.asSymbol(); symbol && given != taken)
      passed.push_back({*symbol, axis});
  return passed;
}

} // namespace tenon::tn
