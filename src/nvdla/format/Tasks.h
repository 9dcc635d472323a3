// The operations of a task as values, and their place in a loadable's blobs.
#pragma once

#include "nvdla/format/Loadable.h"

#include <variant>

namespace tenon::nvdla {

struct BdmaOperation {
  BdmaDescriptor descriptor;
  BdmaSurface surface;
};
struct ConvOperation {
  ConvDescriptor descriptor;
  ConvSurface surface;
};
struct SdpOperation {
  SdpDescriptor descriptor;
  SdpSurface surface;
};
struct PdpOperation {
  PdpDescriptor descriptor;
  SurfacePair surface;
};
struct CdpOperation {
  CdpDescriptor descriptor;
  SurfacePair surface;
};
struct RubikOperation {
  RubikDescriptor descriptor;
  SurfacePair surface;
};

struct Operation {
  /// In the order of `Engine`.
  std::variant<BdmaOperation, ConvOperation, SdpOperation, PdpOperation, CdpOperation, RubikOperation> work;
  /// `appendTask` fills in `index`, `engine` and `count`, so a writer sets only the links.
  Dependencies dependencies;

  Engine engine() const { return static_cast<Engine>(work.index()); }
};

struct DlaTask {
  std::vector<Operation> operations;
  std::vector<Lut> luts;
  /// As read. `appendTask` writes each engine's first operation in the list instead.
  std::array<int16_t, engineCount> firstOperation = NetworkDescriptor().firstOperation;
};

struct EmuTask {
  std::vector<EmuOperation> operations;
};

/// Two layouts of descriptors share one container version. The old one has no offsets in its cubes and
/// buffers, and no scales in its EMU operations.
enum class Layout { Old, Current };

inline constexpr size_t maxSlots = 6144;

/// Tells by the version of the DLA blobs, or without any by the size of the EMU operations.
Layout layoutOf(const Loadable &loadable);

/// These read either layout from a loadable that passed `checkReferences`. No field is checked but those
/// that say where the records are.
Result<DlaTask> readDlaTask(const Loadable &loadable, const Task &task);
Result<EmuTask> readEmuTask(const Loadable &loadable, const Task &task);

/// Appends the task's blobs, their memories, the task and a submit for it, in the current layout.
/// `slots` gives the address id of each slot that the operations use. Slot 0 belongs to the network
/// descriptor, so `slots[0]` is replaced; the lists of descriptors take slots after the given ones.
Status appendTask(Loadable &loadable, const DlaTask &task, std::vector<uint16_t> slots);
Status appendTask(Loadable &loadable, const EmuTask &task, std::vector<uint16_t> slots);

/// "CONV", "SDP", ...
std::string_view nameOf(Engine engine);
/// "int8", "int16" or "fp16".
std::string_view nameOf(Precision precision);

} // namespace tenon::nvdla
