#include "Emulation.h"
#include "Output.h"
#include "Session.h"
#include "driver/Loadable.h"
#include "io/Npy.h"
#include "io/ValueFile.h"
#include "support/Files.h"
#include "support/Outputs.h"

#include <nlohmann/json.hpp>

#include <cmath>
#include <cstdio>

namespace tenon::cli {
namespace {

using Json = nlohmann::ordered_json;

struct Summary {
  double lowest = HUGE_VAL, highest = -HUGE_VAL, sum = 0;
  int64_t indexOfHighest = 0, nans = 0;
};

Summary summarise(const Tensor &tensor) {
  Summary summary;
  for (int64_t index = 0, size = tensor.size(); index < size; ++index) {
    const double value = tensor.getDouble(index);
    if (std::isnan(value)) {
      ++summary.nans;
      continue;
    }
    if (value > summary.highest)
      summary.indexOfHighest = index;
    summary.highest = std::max(summary.highest, value);
    summary.lowest = std::min(summary.lowest, value);
    summary.sum += value;
  }
  return summary;
}

/// Adds the tensor's statistics to `entry`, and returns them as text.
std::string describeValues(const Tensor &tensor, Json &entry) {
  const Summary summary = summarise(tensor);
  std::string text;
  if (const int64_t numbers = tensor.size() - summary.nans; numbers > 0) {
    const double mean = summary.sum / static_cast<double>(numbers);
    entry.update({{"min", summary.lowest},
                  {"mean", mean},
                  {"max", summary.highest},
                  {"argmax", summary.indexOfHighest}});
    text = fmt::format("  min {:.6g}  mean {:.6g}  max {:.6g} at {}", summary.lowest, mean, summary.highest,
                       summary.indexOfHighest);
  }
  entry["nans"] = summary.nans;
  return summary.nans == 0 ? text : fmt::format("{}  {} NaN", text, summary.nans);
}

/// Fills `entry`, and returns the same as text.
std::string describeTensor(const Tensor &tensor, Json &entry) {
  entry.update({{"type", nameOf(tensor.type())}, {"shape", tensor.shape()}});
  return tensor.describe() + describeValues(tensor, entry);
}

/// Fills `entry`. Returns the text for the output's own line, and that for the lines of its items.
std::pair<std::string, std::string> describeOutput(const ModelValue &value, Json &entry) {
  if (isOptional(value.kind))
    entry["present"] = value.present;
  if (value.present && !isSequence(value.kind))
    return {describeTensor(value.items.front(), entry), ""};
  std::string lines;
  if (value.present)
    entry["items"] = Json::array();
  for (auto [number, item] : llvm::enumerate(value.items))
    lines +=
        fmt::format("  {}: {}\n", number, describeTensor(item, entry["items"].emplace_back(Json::object())));
  return {value.describe(), lines};
}

/// Gives the file's path.
Expected<std::string> writeOutput(const Arguments &arguments, const Session &session, size_t number,
                                  const ModelValue &value) {
  const Port &port = session.outputPorts[number];
  const std::string format = port.kind == ValueKind::Tensor ? arguments.outputFormat : "pb";
  const std::string path = fmt::format("{}/output_{}.{}", arguments.output, number, format);
  if (format != "dimg") {
    TENON_CHECK(
        writeValueFile(path, port.name, value, format == "pb" ? TensorFormat::Pb : TensorFormat::Npy));
    return path;
  }
  const std::vector<uint8_t> bytes = session.executable->loadable()->device().outputAsDimg(number);
  TENON_CHECK(writeFile(path, {reinterpret_cast<const char *>(bytes.data()), bytes.size()}));
  return path;
}

Expected<std::vector<std::string>> writeOutputs(const Arguments &arguments, const Session &session,
                                                llvm::ArrayRef<ModelValue> outputs) {
  for (auto [port, value] : llvm::zip(session.outputPorts, outputs))
    if (arguments.outputFormat == "npy" && port.kind == ValueKind::Tensor)
      TENON_CHECK(withContext(encodeNpyHeader(value.items.front()).takeError(),
                              fmt::format("output '{}'", port.name)));
  std::vector<std::string> paths;
  TENON_CHECK(writeTogether(arguments.output, [&]() -> Error {
    for (auto [number, value] : llvm::enumerate(outputs))
      paths.push_back(TENON_TRY(writeOutput(arguments, session, number, value)));
    return Error::success();
  }));
  return paths;
}

} // namespace

Expected<ExitCode> runCommand(const Arguments &arguments) {
  if (arguments.outputFormat == "dimg" && !isLoadable(arguments.model))
    return badInput("a .dimg file holds what the NVDLA stored, so it needs a .nvdla file to run");
  if (!arguments.output.empty())
    TENON_CHECK(withContext(checkCanWriteIn(arguments.output), "--output-dir"));
  Session session = TENON_TRY(openSession(arguments));
  // As in NVIDIA's runtime, since its own tests carry their inputs or expect zeros.
  if (const SimulatedLoadable *loadable = session.executable->loadable();
      loadable && !loadable->program().hasNote() && arguments.inputs.empty() && !session.inputs.empty()) {
    (void)std::fputs("tenon: note: with no --input, the inputs are what the loadable holds, or zeros\n",
                     stderr);
    session.inputs.clear();
  }
  if (arguments.inputs.empty() && !session.inputs.empty())
    return badInput("give --input a file for each of '{}'", fmt::join(namesOf(session.inputPorts), "', '"));
  const std::vector<ModelValue> outputs = TENON_TRY(runSession(arguments, session));
  std::vector<std::string> paths;
  if (!arguments.output.empty())
    paths = TENON_TRY(writeOutputs(arguments, session, outputs));

  Json entries = Json::array();
  std::string text;
  for (auto [number, port, value] : llvm::enumerate(session.outputPorts, outputs)) {
    Json entry{{"name", port.name}, {"kind", nameOf(port.kind)}};
    const auto [line, itemLines] = describeOutput(value, entry);
    text += fmt::format("{}: {}", printable(port.name), line);
    if (!arguments.output.empty()) {
      entry["file"] = paths[number];
      text += "  -> " + printable(paths[number]);
    }
    text += '\n' + itemLines;
    entries.push_back(std::move(entry));
  }
  Json json{{"outputs", entries}};
  noteEmulation(arguments, json);
  if (arguments.json)
    setJsonResult(json);
  else
    print(emulationNotice(arguments) + text);
  return ExitCode::Success;
}

} // namespace tenon::cli
