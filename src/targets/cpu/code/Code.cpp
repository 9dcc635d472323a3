#include "targets/cpu/code/Code.h"

#include <mlir/Dialect/Arith/IR/Arith.h>
#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/SCF/IR/SCF.h>

#include <numeric>

namespace tenon::cpu {

namespace {

mlir::LLVM::LLVMFunctionType functionType(mlir::MLIRContext *context, mlir::TypeRange arguments,
                                          mlir::Type result) {
  return mlir::LLVM::LLVMFunctionType::get(result ? result : mlir::LLVM::LLVMVoidType::get(context),
                                           llvm::to_vector(arguments));
}

} // namespace

Code::Code(mlir::ModuleOp module, const Machine &machine, llvm::function_ref<void()> betweenFunctions)
    : ImplicitLocOpBuilder(mlir::UnknownLoc::get(module.getContext()), module.getContext()), module(module),
      target(machine), betweenFunctions(betweenFunctions) {}

Values Code::beginFunction(llvm::StringRef name, mlir::TypeRange arguments, mlir::Type result,
                           Linkage linkage) {
  betweenFunctions();
  setInsertionPointToEnd(module.getBody());
  auto function = mlir::LLVM::LLVMFuncOp::create(
      *this, name, functionType(getContext(), arguments, result),
      linkage == Linkage::Internal ? mlir::LLVM::Linkage::Internal : mlir::LLVM::Linkage::External);
  function.setNoInline(true);
  function.setNoUnwind(true);
  entryBlock = function.addEntryBlock(*this);
  setInsertionPointToStart(entryBlock);
  return Values(entryBlock->getArguments());
}

void Code::endFunction(Value result) {
  mlir::LLVM::ReturnOp::create(*this, result ? mlir::ValueRange(result) : mlir::ValueRange());
}

Value Code::call(llvm::StringRef name, mlir::ValueRange arguments, mlir::Type result) {
  // `lowerToLlvm` declares what is missing, since each look-up here would search the whole module.
  return mlir::LLVM::CallOp::create(*this, functionType(getContext(), arguments.getTypes(), result), name,
                                    arguments)
      .getResult();
}

Value Code::callIndirect(Value function, mlir::ValueRange arguments, mlir::Type result) {
  Values operands{function};
  llvm::append_range(operands, arguments);
  return mlir::LLVM::CallOp::create(*this, functionType(getContext(), arguments.getTypes(), result), operands)
      .getResult();
}

Value Code::addressOf(llvm::StringRef function) {
  return mlir::LLVM::AddressOfOp::create(*this, pointerType(), function);
}

void Code::useSymbols(Value pointer, Symbols how) {
  symbolTable = pointer;
  symbolUse = how;
  symbols.clear();
}

Int Code::symbol(int64_t number) {
  if (symbolUse == Symbols::Changing)
    return integer(loadScalar({symbolTable, getI64Type(), number}));
  if (!symbols.contains(number)) {
    const InsertionGuard guard(*this);
    setInsertionPointAfterValue(symbolTable);
    symbols[number] = loadScalar({symbolTable, getI64Type(), number});
  }
  return integer(symbols[number]);
}

Int Code::dim(const Dim &dim) {
  if (dim.isStatic())
    return dim.value();
  Ints stack;
  for (const Dim::Step &step : dim.postfix()) {
    if (step.kind != Dim::Step::Kind::Apply) {
      stack.push_back(step.kind == Dim::Step::Kind::Symbol ? symbol(step.value) : Int(step.value));
      continue;
    }
    const Int right = stack.pop_back_val();
    Int &left = stack.back();
    switch (step.op) {
    case Dim::Operator::Add:
      left = left + right;
      break;
    case Dim::Operator::Multiply:
      left = left * right;
      break;
    case Dim::Operator::FloorDivide:
      left = floorDiv(left, right);
      break;
    case Dim::Operator::Min:
      left = min(left, right);
      break;
    case Dim::Operator::Max:
      left = max(left, right);
      break;
    }
  }
  return stack.back();
}

Ints Code::dims(llvm::ArrayRef<Dim> dims) {
  Ints values;
  for (const Dim &each : dims)
    values.push_back(dim(each));
  return values;
}

Int Code::laneNumbers(int64_t lanes) {
  llvm::SmallVector<int64_t> numbers(lanes);
  std::iota(numbers.begin(), numbers.end(), 0);
  auto type = mlir::VectorType::get({lanes}, getI64Type());
  return integer(mlir::arith::ConstantOp::create(*this, mlir::DenseIntElementsAttr::get(type, numbers)));
}

Lanes Code::partialLanes(const Int &used, int64_t lanes) {
  return used.isStatic() ? Lanes{std::min(used.value(), lanes)}
                         : Lanes{lanes, less(laneNumbers(lanes), used)};
}

mlir::Type Code::storageType(ElementType type) {
  if (type == ElementType::Float32)
    return getF32Type();
  if (type == ElementType::Float64)
    return getF64Type();
  return getIntegerType(byteSizeOf(type) * 8);
}

mlir::Type Code::pointerType() { return mlir::LLVM::LLVMPointerType::get(getContext()); }

Values Code::loop(const Int &begin, const Int &end, const Values &carried,
                  llvm::function_ref<Values(Int, const Values &)> body) {
  if (begin.isStatic() && end.isStatic() && end.value() <= begin.value() + 1)
    return end.value() <= begin.value() ? carried : body(begin, carried);
  auto loop = mlir::scf::ForOp::create(*this, begin.emit(*this), end.emit(*this), Int(1).emit(*this), carried,
                                       [](mlir::OpBuilder &, mlir::Location, Value, mlir::ValueRange) {});
  const InsertionGuard guard(*this);
  setInsertionPointToStart(loop.getBody());
  const Values next = body(integer(loop.getInductionVar()), Values(loop.getRegionIterArgs()));
  mlir::scf::YieldOp::create(*this, next);
  return loop.getResults();
}

void Code::loop(const Int &begin, const Int &end, llvm::function_ref<void(Int)> body) {
  loop(begin, end, {}, [&](const Int &index, const Values &) {
    body(index);
    return Values();
  });
}

Values Code::unroll(const Int &count, int64_t limit, const Values &carried,
                    llvm::function_ref<Values(Int, const Values &)> body) {
  if (!count.isStatic() || count.value() > limit)
    return loop(0, count, carried, body);
  Values current = carried;
  for (int64_t index = 0; index < count.value(); ++index)
    current = body(index, current);
  return current;
}

Values Code::loopInVectors(const Int &count, int64_t lanes, const Values &carried,
                           llvm::function_ref<Values(Int, const Lanes &, const Values &)> body) {
  const Int whole = count / lanes;
  Values current = loop(0, whole, carried, [&](const Int &index, const Values &values) {
    return body(index * lanes, {lanes}, values);
  });
  const Int rest = count % lanes;
  return branch(
      less(0, rest), [&] { return body(whole * lanes, partialLanes(rest, lanes), current); },
      [&] { return current; });
}

Int Code::countWhile(llvm::function_ref<Bool(Int)> condition, llvm::function_ref<void(Int)> body) {
  auto loop = mlir::scf::WhileOp::create(*this, getI64Type(), Int(0).emit(*this));
  const InsertionGuard guard(*this);
  const Value tested = createBlock(&loop.getBefore(), {}, getI64Type(), getLoc())->getArgument(0);
  mlir::scf::ConditionOp::create(*this, condition(integer(tested)).emit(*this), tested);
  const Int count = integer(createBlock(&loop.getAfter(), {}, getI64Type(), getLoc())->getArgument(0));
  body(count);
  mlir::scf::YieldOp::create(*this, (count + 1).emit(*this));
  return integer(loop.getResult(0));
}

Values Code::branch(const Bool &condition, llvm::function_ref<Values()> ifTrue,
                    llvm::function_ref<Values()> ifFalse) {
  if (condition.is(true))
    return ifTrue();
  if (condition.is(false))
    return ifFalse();
  // The result types are known only once a side has been emitted.
  mlir::Region first;
  mlir::Region second;
  Values results;
  for (auto [region, body] : {std::pair(&first, ifTrue), std::pair(&second, ifFalse)}) {
    const InsertionGuard guard(*this);
    createBlock(region);
    results = body();
    mlir::scf::YieldOp::create(*this, results);
  }
  auto op = mlir::scf::IfOp::create(*this, mlir::ValueRange(results).getTypes(), condition.emit(*this), false,
                                    false);
  op.getThenRegion().takeBody(first);
  op.getElseRegion().takeBody(second);
  return op.getResults();
}

void Code::when(const Bool &condition, llvm::function_ref<void()> body) {
  branch(
      condition,
      [&] {
        body();
        return Values();
      },
      [] { return Values(); });
}

Int product(llvm::ArrayRef<Int> extents) {
  Int result = 1;
  for (const Int &extent : extents)
    result = result * extent;
  return result;
}

Ints rowMajorStrides(llvm::ArrayRef<Int> extents) {
  Ints strides(extents.size(), 1);
  for (size_t axis = extents.size(); axis-- > 1;)
    strides[axis - 1] = strides[axis] * extents[axis];
  return strides;
}

Ints unflatten(Int index, llvm::ArrayRef<Int> extents) {
  Ints coordinates(extents.size(), 0);
  const auto *outermost = llvm::find_if(extents, [](const Int &extent) { return !extent.is(1); });
  for (size_t axis = extents.size(); axis-- > 0;) {
    if (&extents[axis] == outermost) {
      coordinates[axis] = index;
      break;
    }
    coordinates[axis] = index % extents[axis];
    index = index / extents[axis];
  }
  return coordinates;
}

Int dot(llvm::ArrayRef<Int> coordinates, llvm::ArrayRef<Int> strides) {
  Int offset = 0;
  for (auto [coordinate, stride] : llvm::zip(coordinates, strides))
    offset = offset + coordinate * stride;
  return offset;
}

} // namespace tenon::cpu
