#include "Trial.h"

#include "reference/Interpreter.h"

#include <cmath>
#include <cstring>

namespace tenon::numerical {
namespace {

Tensor mapped(const Tensor &tensor, llvm::function_ref<double(double)> function) {
  Tensor result(tensor.type(), tensor.shape());
  for (int64_t index = 0, size = tensor.size(); index < size; ++index)
    result.setDouble(index, function(tensor.getDouble(index)));
  return result;
}

bool isComputed(Value value) { return value.getDefiningOp() && !tn::isConstant(value); }

/// What `value` would be if every term behind it were positive.
Tensor magnitudesOf(Value value, llvm::ArrayRef<Tensor> inputs, llvm::ArrayRef<int64_t> symbols) {
  auto absolute = [](double x) { return std::abs(x); };
  if (auto argument = mlir::dyn_cast<mlir::BlockArgument>(value))
    return mapped(inputs[argument.getArgNumber()], absolute);
  mlir::Operation *op = value.getDefiningOp();
  if (op->hasTrait<tn::Elementwise>())
    return mapped(magnitudesOf(*llvm::find_if(op->getOperands(), isComputed), inputs, symbols),
                  [](double magnitude) { return magnitude + 1; });
  std::vector<Tensor> operands;
  for (Value operand : op->getOperands())
    operands.push_back(magnitudesOf(operand, inputs, symbols));
  return mapped(llvm::cantFail(reference::evaluate(op, operands, symbols)).front(), absolute);
}

compare::Tolerance toleranceOfSums(const Tensor &magnitudes, int64_t length) {
  std::vector<double> values(magnitudes.size());
  for (int64_t index = 0; index < std::ssize(values); ++index)
    values[index] = magnitudes.getDouble(index);
  const auto type = static_cast<compare::Type>(magnitudes.type());
  const compare::Type accumulator = type == compare::Type::Float64 ? type : compare::Type::Float32;
  return compare::Tolerance::forArithmetic(type, accumulator, std::move(values), length);
}

std::string print(mlir::ModuleOp module, const mlir::OpPrintingFlags &flags) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  module.print(stream, flags);
  return text;
}

} // namespace

void fillVaried(Tensor &tensor, Random &random) {
  const bool small = random.oneIn(2);
  for (int64_t index = 0, size = tensor.size(); index < size; ++index)
    if (isFloat(tensor.type()))
      tensor.setDouble(index, random.real(-1, 1));
    else if (tensor.type() == ElementType::Bool)
      tensor.setInteger(index, random.between(0, 1));
    else
      tensor.setInteger(index, small ? random.between(-9, 9) : static_cast<int64_t>(random.bits()));
}

Fill fillBetween(double low, double high) {
  return [=](Tensor &tensor, Random &random) {
    for (int64_t index = 0, size = tensor.size(); index < size; ++index)
      if (isFloat(tensor.type()))
        tensor.setDouble(index, random.real(low, high));
      else
        tensor.setInteger(index, random.between(std::llround(low), std::llround(high)));
  };
}

Trial::Trial(uint64_t seed, bool symbolic)
    : symbolic(symbolic), random(seed), builder(mlir::UnknownLoc::get(&context), &context) {
  tn::loadDialects(context);
  module = mlir::ModuleOp::create(builder.getLoc());
  builder.setInsertionPointToStart(module->getBody());
  auto main = mlir::func::FuncOp::create(builder, tn::mainName, builder.getFunctionType({}, {}));
  builder.setInsertionPointToStart(main.addEntryBlock());
}

Dim Trial::drawExtent(int64_t low, int64_t high, int64_t lowestOfSymbol) {
  if (!symbolic || (hasSymbols() && random.oneIn(3)))
    return random.between(low, high);
  lowest.push_back(lowestOfSymbol);
  highest.push_back(high);
  return Dim::symbol(std::ssize(lowest) - 1);
}

Dim Trial::extent(int64_t low, int64_t high) { return drawExtent(low, high, low); }
Dim Trial::extentOrEmpty(int64_t low, int64_t high) { return drawExtent(low, high, 0); }

Value Trial::input(ElementType type, const Shape &shape, Fill fill) {
  fills.push_back(std::move(fill));
  return function().front().addArgument(tn::tensorType(shape, tn::toMlir(&context, type)), builder.getLoc());
}

Value Trial::input(const Tensor &tensor) {
  return input(tensor.type(), toShape(tensor.shape()), [tensor](Tensor &to, Random &) { to = tensor; });
}

Value Trial::operand(ElementType type, const Shape &shape, const Fill &fill) {
  const std::optional<Extents> extents = staticExtents(shape);
  if (!extents || random.oneIn(3))
    return input(type, shape, fill);
  Tensor tensor(type, *extents);
  fill(tensor, random);
  return builder.constant(tensor);
}

void Trial::expect(Value result, compare::Tolerance tolerance) {
  outputs.push_back({result, std::move(tolerance), std::nullopt});
}

void Trial::expectSums(Value result, const Dim &length) { outputs.push_back({result, {}, length}); }

void Trial::finish() {
  mlir::Block &body = function().front();
  // A symbol takes its value from an input's shape, so one that no input has gets its own.
  for (int64_t symbol = 0; symbol < std::ssize(lowest); ++symbol)
    if (llvm::none_of(body.getArguments(), [&](Value argument) {
          return llvm::is_contained(tn::shapeOf(argument), Dim::symbol(symbol));
        }))
      input(ElementType::Bool, {Dim::symbol(symbol)});
  const auto results = llvm::map_to_vector(outputs, [](const Output &output) { return output.value; });
  mlir::func::ReturnOp::create(builder, results);
  function().setType(builder.getFunctionType(body.getArgumentTypes(), mlir::ValueRange(results).getTypes()));
}

std::string Trial::text() const { return print(*module, {}); }
std::string Trial::outline() const {
  return print(*module, mlir::OpPrintingFlags().elideLargeResourceString(0));
}

std::vector<Tensor> Trial::drawInputs(Sizes sizes) {
  Extents symbols;
  for (auto [low, high] : llvm::zip(lowest, highest))
    symbols.push_back(
        sizes == Sizes::Smallest && !random.oneIn(3) ? low : random.between(std::max<int64_t>(low, 1), high));
  std::vector<Tensor> inputs;
  for (auto [argument, fill] : llvm::zip(function().getArguments(), fills)) {
    Extents shape;
    for (const Dim &dim : tn::shapeOf(argument))
      shape.push_back(dim.evaluate(symbols));
    fill(inputs.emplace_back(tn::elementTypeOf(argument), shape), random);
  }
  return inputs;
}

std::vector<compare::Tolerance> Trial::tolerances(llvm::ArrayRef<Tensor> inputs) const {
  const std::vector<int64_t> symbols = llvm::cantFail(reference::bindSymbols(function(), inputs));
  std::vector<compare::Tolerance> result;
  for (const Output &output : outputs)
    if (output.sumLength && isFloat(tn::elementTypeOf(output.value)))
      result.push_back(
          toleranceOfSums(magnitudesOf(output.value, inputs, symbols), output.sumLength->evaluate(symbols)));
    else
      result.push_back(output.tolerance);
  return result;
}

} // namespace tenon::numerical
