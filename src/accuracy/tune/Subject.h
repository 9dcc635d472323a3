// The model that is being tuned: its layers, and the programs that can be made of it.
#pragma once

#include "accuracy/tune/Ladder.h"
#include "approximate/HpvmTuning.h"
#include "driver/Executable.h"

namespace tenon::tune {

/// A convolution or a product with constant float32 weights.
struct TunableLayer {
  std::string name, node;
  double operations = 0;
  /// Those that it can take, beside fp32 and no skipping.
  std::vector<Precision> precisions;
  std::vector<int> skippings;

  bool takes(const Knobs &knobs) const;
};

/// The model with two forms of some layers, and a switch that selects the approximate form of one. So one
/// compilation serves to measure every layer.
class Probe : public Executable {
public:
  Probe(std::unique_ptr<Executable> switched, size_t layerCount);

  void switchOnOnly(size_t layer);

  /// Both leave out the switches.
  Signature signature() const override;
  Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs) override;

private:
  std::unique_ptr<Executable> switched;
  std::vector<Tensor> switches;
};

class Subject {
public:
  /// `options` ask for no approximation.
  static Expected<Subject> open(const std::string &model, const CompileOptions &options, int threads);

  llvm::ArrayRef<TunableLayer> layers() const { return tunable; }
  llvm::ArrayRef<HpvmNode> hpvmNodes() const { return fusedNodes; }
  /// Of the whole graph with its shapes, and of its weights alone.
  const std::string &graphFingerprint() const { return graphHash; }
  const std::string &weightsFingerprint() const { return weightsHash; }

  Setting fp32() const { return Setting(tunable.size()); }
  /// `knobs` on every layer that takes them, and fp32 on the rest.
  Setting everywhere(const Knobs &knobs) const;
  std::map<std::string, Knobs> byName(const Setting &setting) const;
  /// Fails if the point is for another model.
  Expected<Setting> settingOf(const TuningPoint &point, const Approximation::Origin &origin) const;

  Expected<std::unique_ptr<Executable>> compile(const Setting &setting, const CalibrationTable &table) const;
  Expected<std::unique_ptr<Probe>> compileProbe(const Setting &setting, const CalibrationTable &table) const;

private:
  Subject() = default;

  std::string model;
  CompileOptions options;
  int threads = 0;
  std::vector<TunableLayer> tunable;
  std::vector<HpvmNode> fusedNodes;
  std::string graphHash, weightsHash;
};

/// Such as "int8", or "52 int8, 3 fp32, 1 int8+perf121".
std::string summarise(const Setting &setting);

} // namespace tenon::tune
