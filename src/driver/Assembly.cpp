#include "driver/Assembly.h"

#include "artefact/RecordVersion.h"
#include "driver/Plugins.h"
#include "ir/Symbols.h"

namespace tenon {
namespace {

using Json = nlohmann::ordered_json;

/// Lacks only the values and their numbers.
ArtefactImage startImage(const Graph &graph, std::vector<CompiledPartition> compiled, const Replay &replay,
                         const Placement &placement) {
  ArtefactImage image{.symbolNames = graph.signature().symbolNames,
                      .metadata = describeCompilation(compiled, replay, placement)};
  for (auto require : graph.function().getOps<tn::RequireOp>())
    if (tn::isPrecondition(require, std::ssize(image.symbolNames)))
      for (const Dim &expression : require.getExpressions().getValues())
        image.requirements.push_back({expression, require.getZero(), require.getMessage().str()});
  for (CompiledPartition &partition : compiled) {
    if (!partition.architecture.empty()) {
      image.architecture = partition.architecture;
      image.cpuFeatures = partition.cpuFeatures;
    }
    image.partitions.push_back(std::move(partition.image));
  }
  return image;
}

template <typename T>
T memberOr(const Json &object, const char *key, const T &absent) {
  const bool fits = object.is_object() && object.contains(key) &&
                    (object[key].type() == Json(absent).type() ||
                     (object[key].is_number_integer() && Json(absent).is_number_integer()));
  return fits ? object[key].template get<T>() : absent;
}

} // namespace

Json toJson(const Placement &placement) {
  Json fallbacks = Json::array();
  for (const Fallback &fallback : placement.fallbacks)
    fallbacks.push_back(
        {{"nodes", fallback.nodes}, {"source", fallback.source}, {"reason", fallback.reason}});
  Json operators = Json::object();
  for (const auto &[name, count] : placement.operators)
    operators[name] = {{"on_target", count.onTarget}, {"on_cpu", count.onCpu}, {"reason", count.reason}};
  return {{"target", placement.target},
          {"nodes_on_target", placement.nodesOnTarget},
          {"nodes_on_cpu", placement.nodesOnCpu},
          {"partitions_on_target", placement.partitionsOnTarget},
          {"fallbacks", fallbacks},
          {"operators", operators}};
}

Placement recordedPlacement(const std::string &metadata) {
  const Json record = memberOr(Json::parse(metadata, nullptr, false), "placement", Json::object());
  Placement placement{
      memberOr<std::string>(record, "target", ""), memberOr<int64_t>(record, "nodes_on_target", 0),
      memberOr<int64_t>(record, "nodes_on_cpu", 0), memberOr<int64_t>(record, "partitions_on_target", 0)};
  for (const Json &entry : memberOr(record, "fallbacks", Json::array())) {
    Fallback fallback{
        {}, memberOr<std::string>(entry, "source", ""), memberOr<std::string>(entry, "reason", "")};
    for (const Json &node : memberOr(entry, "nodes", Json::array()))
      if (node.is_string())
        fallback.nodes.push_back(node.get<std::string>());
    placement.fallbacks.push_back(std::move(fallback));
  }
  const Json operators = memberOr(record, "operators", Json::object());
  for (const auto &[name, entry] : operators.items())
    placement.operators[name] = {memberOr<int64_t>(entry, "on_target", 0),
                                 memberOr<int64_t>(entry, "on_cpu", 0),
                                 memberOr<std::string>(entry, "reason", "")};
  return placement;
}

std::string describeCompilation(llvm::ArrayRef<CompiledPartition> partitions, const Replay &replay,
                                const Placement &placement) {
  const CompileOptions &options = replay.options;
  Json records = Json::array();
  for (const CompiledPartition &partition : partitions) {
    // An ordered object copies all its values when it grows.
    Json::object_t record;
    record.reserve(partition.record.size() + 1);
    for (const auto &[name, value] : partition.record.items())
      record.emplace(name, Json(value));
    record["executor"] = partition.image.executor;
    records.emplace_back(std::move(record));
  }
  Json metadata{{"version", recordVersion},
                {"compiler", TENON_VERSION},
                {"target", options.target},
                {"precision", options.precision},
                {"optimisation_level", options.optimisationLevel},
                {"replay", describeReplay(replay)},
                {"partitions", std::move(records)}};
  if (isPlugin(options))
    metadata["plugin"] = llvm::expectedToOptional(describePlugin(options)).value_or(Json());
  if (!placement.target.empty())
    metadata["placement"] = toJson(placement);
  // Node names need not be valid UTF-8.
  return metadata.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

ArtefactImage assemble(const Graph &graph, CompiledPartition partition, Replay replay,
                       const Placement &placement) {
  replay.options.approximation = graph.approximation();
  std::vector<CompiledPartition> compiled;
  compiled.push_back(std::move(partition));
  ArtefactImage image = startImage(graph, std::move(compiled), replay, placement);
  auto addValues = [&](const std::vector<ValueInfo> &values, std::vector<uint32_t> &numbers) {
    for (const ValueInfo &value : values) {
      numbers.push_back(image.values.size());
      image.values.push_back(value);
    }
  };
  const Signature signature = graph.signature();
  addValues(signature.inputs, image.inputs);
  addValues(signature.outputs, image.outputs);
  image.partitions.front().inputs = image.inputs;
  image.partitions.front().outputs = image.outputs;
  return image;
}

ArtefactImage assemble(const Graph &graph, const Partitioning &cut, std::vector<CompiledPartition> compiled,
                       const Replay &replay) {
  ArtefactImage image = startImage(graph, std::move(compiled), replay, cut.placement);
  image.values = cut.values;
  image.inputs = cut.inputs;
  image.outputs = cut.outputs;
  for (auto [written, partition] : llvm::zip(image.partitions, cut.partitions)) {
    written.inputs = partition.inputs;
    written.outputs = partition.outputs;
  }
  return image;
}

} // namespace tenon
