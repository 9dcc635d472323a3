// NVDLA loadables in the compiler's own types: bare ones, whoever wrote them, and those inside artefacts.
#pragma once

#include "driver/Executable.h"
#include "nvdla/simulator/Simulator.h"

namespace tenon {

/// Adds `metadata` to the loadable `code`, in a blob that NVIDIA's runtime ignores.
Error writeLoadable(std::string_view code, const std::string &metadata, const std::string &path);

struct LoadableFile {
  nvdla::Program program;
  /// As an artefact's. Empty for another compiler's loadable.
  std::string metadata;
};

/// Checks it for `config`, which may be empty for one of Tenon's own.
Expected<LoadableFile> readLoadable(const std::string &path, const std::string &config);
/// An artefact's loadables, in order.
Expected<std::vector<nvdla::Program>> programsIn(const LoadedArtefact &artefact);
Expected<nvdla::Program> programOf(std::string_view code);
Signature signatureOf(const nvdla::Program &program);

class SimulatedLoadable : public Executable {
public:
  static Expected<std::unique_ptr<SimulatedLoadable>> create(const nvdla::Program &program, int threads);

  Signature signature() const override { return signatureOf(loaded); }
  /// An image may have fewer channels than its pixel format. With no inputs at all, they are what the
  /// loadable itself holds, or zeros.
  Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs) override { return run(inputs, {}); }
  Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs, const nvdla::Observer &observer);
  SimulatedLoadable *loadable() override { return this; }

  Error setInputs(llvm::ArrayRef<Tensor> inputs);
  const nvdla::Program &program() const { return loaded; }
  nvdla::Device &device() { return simulated; }
  int threadCount() const { return threads; }

private:
  SimulatedLoadable(nvdla::Program program, nvdla::Device device, int threads)
      : loaded(std::move(program)), simulated(std::move(device)), threads(threads) {}

  nvdla::Program loaded;
  nvdla::Device simulated;
  int threads;
};

} // namespace tenon
