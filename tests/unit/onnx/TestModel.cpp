#include "unit/onnx/TestModel.h"

#include "import/onnx/Importer.h"
#include "io/TensorProto.h"
#include "ir/Model.h"
#include "reference/Interpreter.h"

#include <mlir/IR/Verifier.h>
#include <protozero/pbf_writer.hpp>

namespace tenon::onnx {
namespace {

using protozero::pbf_writer;

/// Messages are joined by joining their bytes.
std::string field(uint32_t tag, const std::string &contents) {
  std::string bytes;
  pbf_writer(bytes).add_string(tag, contents);
  return bytes;
}

std::string field(uint32_t tag, int64_t value) {
  std::string bytes;
  pbf_writer(bytes).add_int64(tag, value);
  return bytes;
}

std::string attributeValue(int64_t value) { return field(3, value) + field(20, 2); }
std::string attributeValue(const std::string &value) { return field(4, value) + field(20, 3); }

std::string attributeValue(float value) {
  std::string bytes;
  pbf_writer(bytes).add_float(2, value);
  return bytes + field(20, 1);
}

std::string attributeValue(const Ints &values) {
  std::string bytes;
  pbf_writer(bytes).add_packed_int64(8, values.begin(), values.end());
  return bytes + field(20, 7);
}

Error importAndRun(const std::string &bytes, const std::vector<Tensor> &inputs, const Shapes &shapes,
                   Imported &imported) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  TENON_CHECK(writeFile(folder->pathOf("model.onnx"), bytes));
  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  auto module = TENON_TRY(importModel(context, folder->pathOf("model.onnx"), {shapes}));
  EXPECT_TRUE(mlir::succeeded(mlir::verify(*module)));
  llvm::raw_string_ostream stream(imported.ir);
  module->print(stream, mlir::OpPrintingFlags().enableDebugInfo().useLocalScope());
  if (!inputs.empty())
    imported.outputs = TENON_TRY(reference::run(tn::mainFunction(*module), inputs));
  return Error::success();
}

} // namespace

std::string Imported::output(size_t index) const {
  if (!error.empty())
    return error;
  const Tensor &tensor = outputs.at(index);
  std::string text = tensor.describe() + ":";
  for (int64_t element = 0; element < tensor.size(); ++element)
    text += isFloat(tensor.type()) ? fmt::format(" {:.4g}", tensor.getDouble(element))
                                   : fmt::format(" {}", tensor.getInteger(element));
  return text;
}

Imported importBytes(const std::string &bytes, const std::vector<Tensor> &inputs, const Shapes &shapes) {
  Imported imported;
  if (Error error = importAndRun(bytes, inputs, shapes, imported)) {
    const Failure failure = takeFailure(std::move(error));
    EXPECT_EQ(failure.blame, Blame::Input) << failure.message;
    imported.error = failure.message;
  }
  return imported;
}

TestModel &TestModel::input(const std::string &name, const Names &shape, ElementType type) {
  std::string dimensions;
  for (const std::string &dimension : shape) {
    int64_t extent = 0;
    const bool isName = llvm::StringRef(dimension).getAsInteger(10, extent);
    dimensions += field(1, isName ? field(2, dimension) : field(1, extent));
  }
  graph += field(11, field(1, name) +
                         field(2, field(1, field(1, static_cast<int64_t>(type)) + field(2, dimensions))));
  return *this;
}

TestModel &TestModel::output(const std::string &name) {
  graph += field(12, field(1, name));
  return *this;
}

TestModel &TestModel::constant(const std::string &name, const Tensor &value) {
  graph += field(5, encodeTensorProto(name, value));
  return *this;
}

TestModel &TestModel::list(const std::string &name, const Ints &values) {
  return constant(name, Tensor::fromIntegers(ElementType::Int64, {std::ssize(values)}, values));
}

TestModel &TestModel::node(const std::string &type, const Names &inputs, const Names &outputs,
                           const Attributes &attributes) {
  std::string message = field(4, type);
  for (const std::string &name : inputs)
    message += field(1, name);
  for (const std::string &name : outputs)
    message += field(2, name);
  for (const auto &[name, value] : attributes)
    message +=
        field(5, field(1, name) + std::visit([](const auto &held) { return attributeValue(held); }, value));
  graph += field(1, message);
  return *this;
}

std::string TestModel::bytes() const {
  return field(1, 8) + field(2, "test") + field(7, graph) + field(8, field(2, opset));
}

Tensor counting(llvm::ArrayRef<int64_t> shape) {
  Tensor tensor(ElementType::Float32, shape);
  for (int64_t index = 0; index < tensor.size(); ++index)
    tensor.setInteger(index, index + 1);
  return tensor;
}

} // namespace tenon::onnx
