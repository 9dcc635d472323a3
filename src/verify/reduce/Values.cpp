#include "verify/reduce/Values.h"

#include "artefact/Ports.h"
#include "driver/Executable.h"
#include "io/ValueFile.h"
#include "support/Files.h"
#include "verify/Isolation.h"

#include <llvm/ADT/STLExtras.h>

namespace tenon::reducer {
namespace {

/// A run that fails is split in two, until this many have failed.
constexpr int maxFailedRuns = 24;

draft::Declaration declare(const Port &port, const ModelValue &value, const Signature &signature) {
  draft::Declaration declaration{port.name, port.type, std::vector<draft::Extent>(), port.kind};
  for (auto [axis, dim] : llvm::enumerate(port.shape))
    if (dim.isStatic())
      declaration.shape->emplace_back(dim.value());
    else if (!dependsOnData(dim, signature.symbolNames))
      declaration.shape->emplace_back(dim.str(signature.symbolNames));
    else if (value.kind == ValueKind::Tensor)
      declaration.shape->emplace_back(fmt::format("{}.{}", port.name, axis));
    else
      declaration.shape->emplace_back("");
  return declaration;
}

std::string valuePath(const TemporaryFolder &folder, size_t index) {
  return folder.pathOf(fmt::format("{}.pb", index));
}

/// Writes each output's value, and a model whose inputs declare them.
Error interpret(const draft::Case &subject, const TemporaryFolder &folder) {
  const std::string path = folder.pathOf("model.onnx");
  TENON_CHECK(draft::writeModel(subject.model, path));
  const auto executable = TENON_TRY(prepare(path, {.target = "reference"}, 1));
  const Signature signature = executable->signature();
  const std::vector<Port> ports = portsOf(signature.outputs);
  const std::vector<Tensor> inputs = TENON_TRY(takeApart(portsOf(signature.inputs), subject.inputs));
  const std::vector<ModelValue> values = TENON_TRY(putTogether(ports, TENON_TRY(executable->run(inputs))));
  draft::Model declarations{subject.model.opsets, {}};
  for (auto [index, port, value] : llvm::enumerate(ports, values)) {
    declarations.graph.inputs.push_back(declare(port, value, signature));
    TENON_CHECK(writeValueFile(valuePath(folder, index), "", value, TensorFormat::Pb));
  }
  return draft::writeModel(declarations, folder.pathOf("declarations.onnx"));
}

draft::Case withOutputs(draft::Case subject, llvm::ArrayRef<std::string> names) {
  draft::Graph &graph = subject.model.graph;
  // The importer may need the ranks that the old outputs declare.
  llvm::append_range(graph.intermediates, std::exchange(graph.outputs, {}));
  std::map<std::string, draft::Declaration> declared;
  for (const draft::Declaration &value : graph.intermediates)
    declared[value.name] = value;
  for (const std::string &name : names)
    graph.outputs.push_back(declared.try_emplace(name, draft::Declaration{name}).first->second);
  prune(subject);
  return subject;
}

class Recorder {
public:
  Recorder(const draft::Case &subject, double seconds) : subject(subject), seconds(seconds) {}

  Error record(llvm::ArrayRef<std::string> names) {
    if (names.empty() || failedRuns == maxFailedRuns)
      return Error::success();
    const auto folder = TENON_TRY(TemporaryFolder::create());
    const IsolatedOutcome outcome =
        TENON_TRY(runIsolated(seconds, [&] { return interpret(withOutputs(subject, names), *folder); }));
    if (outcome.passed)
      return readBack(*folder);
    ++failedRuns;
    if (names.size() == 1)
      return Error::success();
    TENON_CHECK(record(names.take_front(names.size() / 2)));
    return record(names.drop_front(names.size() / 2));
  }

  Values values;

private:
  Error readBack(const TemporaryFolder &folder) {
    const draft::Model model = TENON_TRY(draft::readModel(folder.pathOf("declarations.onnx")));
    for (auto [index, declared] : llvm::enumerate(model.graph.inputs)) {
      ModelValue value = TENON_TRY(readValueFile(valuePath(folder, index), declared.kind));
      values[declared.name] = {declared, std::move(value)};
    }
    return Error::success();
  }

  const draft::Case &subject;
  double seconds;
  int failedRuns = 0;
};

} // namespace

Expected<Values> recordValues(const draft::Case &subject, const Names &names, double seconds) {
  std::vector<std::string> inOrder;
  for (const draft::Node &node : subject.model.graph.nodes)
    llvm::copy_if(node.outputs, std::back_inserter(inOrder),
                  [&](const std::string &name) { return names.contains(name); });
  Recorder recorder(subject, seconds);
  TENON_CHECK(recorder.record(inOrder));
  return std::move(recorder.values);
}

Names valuesInUse(const draft::Graph &graph) {
  Names read = namesReadIn(graph.nodes), used;
  for (const draft::Declaration &output : graph.outputs)
    read.insert(output.name);
  for (const draft::Node &node : graph.nodes)
    for (const std::string &output : node.outputs)
      if (read.contains(output))
        used.insert(output);
  return used;
}

} // namespace tenon::reducer
