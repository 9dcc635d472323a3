#include "draft/Encoding.h"
#include "io/ValueFile.h"
#include "support/Outputs.h"

#include <filesystem>

namespace tenon::draft {
namespace {

void complete(Declaration &declared, const ModelValue &value) {
  if (value.items.empty())
    return;
  const Tensor &first = value.items.front();
  if (!declared.type) {
    declared.type = first.type();
    declared.kind = value.kind;
  }
  if (!declared.shape && !isSequence(value.kind))
    declared.shape.emplace(first.rank(), std::string());
}

Error writeValues(const std::filesystem::path &folder, std::string_view prefix,
                  llvm::ArrayRef<Declaration> declared, llvm::ArrayRef<ModelValue> values) {
  for (size_t index = 0; index < values.size(); ++index)
    TENON_CHECK(writeValueFile(folder / fmt::format("{}_{}.pb", prefix, index), declared[index].name,
                               values[index], TensorFormat::Pb));
  return Error::success();
}

} // namespace

Error writeModel(const Model &model, const std::string &path) {
  uint64_t weightBytes = 0;
  for (const auto &[name, tensor] : model.graph.initializers)
    weightBytes += tensor.byteSize();
  if (weightBytes > INT32_MAX)
    return badInput("{}: the weights exceed protobuf's limit of 2 GiB", path);
  return writeFile(path, encode(model));
}

Error writeCase(const Case &testCase, llvm::ArrayRef<ModelValue> outputs, const std::string &folder) {
  Model model = testCase.model;
  Graph &graph = model.graph;
  if (testCase.inputs.size() != graph.inputs.size() || outputs.size() > graph.outputs.size())
    return internalFault("{}: {} inputs and {} outputs were given for a model with {} and {}", folder,
                         testCase.inputs.size(), outputs.size(), graph.inputs.size(), graph.outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index)
    complete(graph.outputs[index], outputs[index]);

  const std::filesystem::path root(folder), data = root / "test_data_set_0";
  return writeTogether(data, [&]() -> Error {
    TENON_CHECK(writeModel(model, root / "model.onnx"));
    TENON_CHECK(writeValues(data, "input", graph.inputs, testCase.inputs));
    return writeValues(data, "output", graph.outputs, outputs);
  });
}

} // namespace tenon::draft
