// What the driver asks of a target: which operations it takes, and how it compiles a partition.
#pragma once

#include "artefact/ArtefactWriter.h"
#include "ir/Model.h"

#include <mlir/Pass/PassManager.h>
#include <nlohmann/json.hpp>

#include <optional>
#include <string>

namespace tenon {

/// How far a compilation goes. All but the last are for people to look at.
enum class Stage : std::uint8_t { Ir, Llvm, Assembly, Object, Artefact };

struct CompiledPartition {
  /// `image.code` holds the text or bytes of the stage that was asked for. The weights are read from the
  /// partition's IR when they are written, so it must outlive this.
  PartitionImage image;
  std::string architecture;
  std::vector<std::string> cpuFeatures;
  /// The schedule: each step's source nodes, kernel and buffers.
  nlohmann::ordered_json record;
};

class Target {
public:
  virtual ~Target() = default;

  /// Why the target cannot run this operation, or nothing if it can.
  virtual std::optional<std::string> declines(mlir::Operation *op) const = 0;
  /// Appends the graph passes that bring a partition to the form that `compile` needs.
  virtual void addPasses(mlir::OpPassManager &functionPasses) const = 0;
  virtual Expected<CompiledPartition> compile(mlir::func::FuncOp partition, Stage stage) const = 0;
};

} // namespace tenon
