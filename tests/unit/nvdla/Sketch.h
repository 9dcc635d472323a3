// Builds loadables from descriptors, for tests.
#pragma once

#include "nvdla/simulator/Simulator.h"

namespace tenon::nvdla {

/// Values as the device stores them, dense.
std::vector<uint8_t> encode(const std::vector<float> &values, Precision precision);

class Sketch {
public:
  explicit Sketch(const Configuration &hardware, Precision precision = Precision::Int8)
      : hardware(hardware), precision(precision) {}

  const Configuration &hardware;
  Precision precision; ///< Of whatever is made next.
  Loadable loadable;
  DlaTask task;
  EmuTask hostTask; ///< Runs after `task`.
  std::optional<Note> note;

  /// A memory that holds `bytes`.
  Cube constant(std::vector<uint8_t> bytes);
  /// Packed features in a memory of their own, which `values` fill in C, H, W order.
  Cube features(int channels, int height, int width, const std::vector<float> &values = {});
  /// Features that are the next input or output, as `flag` says.
  Cube port(uint16_t flag, int channels, int height, int width, int batch = 1);

  /// These fill in what follows from their arguments. `weights` go by kernel, channel, row and column.
  ConvOperation conv(const Cube &source, int kernels, int side, const std::vector<float> &weights = {},
                     int padding = 0);
  SdpOperation sdp(const Cube &source, const Cube &destination) const;
  PdpOperation pdp(const Cube &source, const Cube &destination, PoolMode mode, int side, int stride) const;

  /// Appends an operation, with the links for its engine's chain and for a stream into it.
  int add(const decltype(Operation::work) &work);
  void link(int from, int to, Event event = Event::Completed);
  template <typename Work>
  Work &at(int index) {
    return std::get<Work>(task.operations[index].work);
  }

  Loadable finish() const;
  Result<Program> load(SimulatorOptions options = {}) const;
  /// What the last layer writes. Fails the test if the loadable is refused.
  std::vector<float> run(SimulatorOptions options = {}, unsigned threads = 1) const;

private:
  Cube addCube(Memory memory);

  std::vector<uint16_t> slots = {0};
};

Cube streamOf(Cube cube);

} // namespace tenon::nvdla
