#include "unit/reference/Evaluation.h"

#include "ir/Model.h"
#include "ir/Types.h"
#include "reference/Interpreter.h"

#include <mlir/Parser/Parser.h>

namespace tenon::reference {

std::vector<double> Outcome::values() const {
  EXPECT_EQ(error, "");
  std::vector<double> values(tensor.size());
  for (int64_t index = 0; index < tensor.size(); ++index)
    values[index] = tensor.getDouble(index);
  return values;
}

std::vector<int64_t> Outcome::integers() const {
  EXPECT_EQ(error, "");
  std::vector<int64_t> values(tensor.size());
  for (int64_t index = 0; index < tensor.size(); ++index)
    values[index] = tensor.getInteger(index);
  return values;
}

Outcome runText(const std::string &text, const std::vector<Tensor> &inputs) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  tn::loadDialects(context);
  const auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
  if (!module)
    return {{}, "invalid IR: " + text};
  Expected<std::vector<Tensor>> outputs = run(tn::mainFunction(*module), inputs);
  if (!outputs)
    return {{}, takeFailure(outputs.takeError()).message};
  return {outputs->front(), ""};
}

Outcome runOp(const std::string &op, const std::vector<Tensor> &operands, const std::string &type) {
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  std::vector<std::string> types, arguments;
  for (const Tensor &operand : operands) {
    llvm::raw_string_ostream(types.emplace_back())
        << mlir::RankedTensorType::get(operand.shape(), tn::toMlir(&context, operand.type()));
    arguments.push_back(fmt::format("%{}: {}", arguments.size(), types.back()));
  }
  return runText(fmt::format("func.func @main({0}) -> tensor<{1}> {{\n %r = {2} : ({3}) -> tensor<{1}>\n "
                             "return %r : tensor<{1}>\n}}",
                             fmt::join(arguments, ", "), type, op, fmt::join(types, ", ")),
                 operands);
}

} // namespace tenon::reference
