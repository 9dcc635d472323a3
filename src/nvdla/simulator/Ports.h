// Between the caller's dense tensors and the device's layouts.
#pragma once

#include "nvdla/format/Configuration.h"
#include "nvdla/format/Note.h"
#include "nvdla/simulator/Memory.h"

namespace tenon::nvdla {

/// An input or output in the device's memory.
struct Binding {
  Port port;
  TensorDescriptor tensor;
  View view; ///< Of the first item of a batch.
  uint64_t itemStride = 0;
  /// The type's code in a .dimg file.
  uint32_t dimgFormat = 0;

  uint64_t elementsPerChannel() const { return tensor.n * view.pixels(); }
};

/// The inputs or the outputs, as `flag` says, by bind id. `ports` is what Tenon's note says of them, or null.
Result<std::vector<Binding>> bindPorts(const Loadable &loadable, const MemoryMap &map,
                                       const Configuration &hardware, uint16_t flag,
                                       const std::vector<Port> *ports);

Status writeInput(const Binding &binding, std::span<const std::byte> data, uint8_t *memory);
Status readOutput(const Binding &binding, const uint8_t *memory, std::span<std::byte> data);
std::vector<uint8_t> readAsDimg(const Binding &binding, const uint8_t *memory);

/// Calls `visit` with the address of each element of the first `channels`, in N, C, H, W order.
template <typename Visit>
void forEachElement(const View &view, uint32_t items, uint64_t itemStride, uint32_t channels, Visit visit) {
  for (uint32_t item = 0; item < items; ++item)
    for (uint32_t c = 0; c < channels; ++c)
      for (uint32_t y = 0; y < view.height; ++y)
        for (uint64_t x = 0, at = item * itemStride + view.at(c, y, 0); x < view.width;
             ++x, at += view.pixelStride)
          visit(at);
}

} // namespace tenon::nvdla
