// Runs a loadable as the firmware and the hardware would.
//
// A `Program` is a loadable that has passed every check for one configuration, with its weights unpacked.
// It never changes, so threads may share it. A `Device` is the memory of one simulated accelerator.
#pragma once

#include "nvdla/format/Configuration.h"
#include "nvdla/format/Note.h"
#include "nvdla/format/Tasks.h"

#include <functional>
#include <memory>

namespace tenon::nvdla {

struct SimulatorOptions {
  /// Null takes the one in Tenon's note. It is a problem if there is neither, or if the two differ.
  const Configuration *configuration = nullptr;
  /// Lets nv_small run SDP's Y stage and table, as NVIDIA's C-model does and silicon does not.
  bool allowMissingYStage = false;
  /// Uses the loops that every CPU has, whatever this one offers. The results are the same.
  bool portable = false;
};

/// An estimate from the sizes of an operation and the widths of the engines. Nothing is timed.
struct Estimate {
  uint64_t cycles = 0, bytesRead = 0, bytesWritten = 0, multiplyAdds = 0;
};

/// What runs as one: an operation with those that stream into it, such as CONV with its SDP.
struct Layer {
  size_t task = 0;
  std::vector<size_t> operations; ///< Positions in the task. The last one writes the result.
  std::string engines;            ///< "CONV+SDP", "PDP", "EMU", ...
  std::vector<std::string> nodes; ///< From Tenon's note.
  double scale = 1;               ///< From Tenon's note: what a unit of the stored result is worth.
  Estimate estimate;
};

/// The stored values that a layer wrote, dense in N, C, H, W order. Empty for BDMA.
struct LayerResult {
  std::array<int64_t, 4> shape = {};
  Precision precision = Precision::Int8;
  std::vector<float> values;
};

using Observer = std::function<void(const Layer &layer, const LayerResult &result)>;

class Program {
public:
  static Result<Program> load(std::span<const uint8_t> bytes, const SimulatorOptions &options);
  static Result<Program> load(Loadable loadable, const SimulatorOptions &options);

  const Configuration &configuration() const;
  bool hasNote() const;
  /// By bind id. Without a note they are N, C, H, W in the device's type.
  const std::vector<Port> &inputs() const;
  const std::vector<Port> &outputs() const;
  /// How an input lies in the device's memory.
  const TensorDescriptor &inputTensor(size_t index) const;
  /// In the order in which they run.
  const std::vector<Layer> &layers() const;
  /// The memory that the runtime allocates.
  uint64_t memoryBytes() const;
  /// The inputs, the outputs and every operation, with the estimates, as text for people.
  std::string listing() const;

private:
  friend class Device;
  struct State;
  std::shared_ptr<const State> state;
};

class Device {
public:
  /// Keeps the program alive. Zero threads means one for each core.
  static Result<Device> create(const Program &program, unsigned threads = 1);
  Device(Device &&other) noexcept;
  Device &operator=(Device &&other) noexcept;
  ~Device();

  /// `data` is dense, with the port's shape and type. An image may come with fewer channels than the port
  /// has; the size tells how many, and the rest are zero. An input that is never set holds what the
  /// loadable put there, or zeros.
  Status setInput(size_t index, std::span<const std::byte> data);
  /// Cannot fail: `Program::load` has checked everything. `observer` is called after each layer.
  void run(const Observer &observer = {});
  /// `data` takes the port's `byteCount()`.
  Status getOutput(size_t index, std::span<std::byte> data) const;

  /// An output's stored values as the file that NVIDIA's runtime writes. A batch's items follow one another
  /// as further channels.
  std::vector<uint8_t> outputAsDimg(size_t index) const;
  /// The raw bytes of one of the loadable's memories.
  std::span<const uint8_t> memory(size_t id) const;

private:
  struct State;
  explicit Device(std::unique_ptr<State> state);
  std::unique_ptr<State> state;
};

} // namespace tenon::nvdla
