// A loadable as plain data, and its FlatBuffers form. An entry's id is its position in its list.
#pragma once

#include "nvdla/format/Descriptors.h"
#include "nvdla/format/Result.h"

#include <span>
#include <string>
#include <vector>

namespace tenon::nvdla {

struct Version {
  uint8_t major = 0, minor = 0, patch = 0;
  auto operator<=>(const Version &other) const = default;
};

enum class Interface : uint32_t { None, Dla, Emu };
enum class BlobKind : uint32_t { Data, Network, Dependencies, Operations, Surfaces, Luts };

struct Blob {
  std::string name;
  Interface interface = Interface::None;
  BlobKind kind = BlobKind::Data;
  Version version;
  std::vector<uint8_t> data;
};

enum class Domain : uint8_t { System, Sram };

struct Memory {
  static constexpr uint16_t allocated = 1, set = 2, input = 4, output = 8, debug = 16;

  /// A blob, and where in this memory the runtime puts it.
  struct Content {
    std::string blob;
    uint64_t offset = 0;
  };

  Domain domain = Domain::System;
  uint16_t flags = allocated;
  uint64_t size = 0;
  uint32_t alignment = 4096;
  std::vector<Content> contents; ///< Loaded only with the flag `set`.
  uint16_t bindId = 0;           ///< Which input or output this is.
  uint16_t tensor = 0;           ///< Of an input or output: its place in `Loadable::tensors`.
};

struct Address {
  uint16_t memory = 0;
  uint64_t offset = 0, size = 0;
};

struct Task {
  Interface interface = Interface::Dla;
  int16_t instance = -1;
  std::vector<uint16_t> addresses; ///< By slot.
};

enum class DataFormat : uint8_t { Unknown, Nchw, Nhwc, Atoms };
enum class DataType : uint8_t { Unknown, Float, Half, Int16, Int8 };
enum class DataCategory : uint8_t { Image, Weight, Feature, Planar, Bias };

/// How an input or output lies in its memory. The `n` items of a batch are `size / n` bytes apart.
struct TensorDescriptor {
  std::string name;
  uint16_t memory = 0;
  uint64_t size = 0, offset = 0;
  DataFormat format = DataFormat::Atoms;
  DataType type = DataType::Int8;
  DataCategory category = DataCategory::Feature;
  PixelFormat pixelFormat = PixelFormat::Feature;
  uint8_t pixelMapping = 0;
  int32_t n = 1, c = 1, h = 1, w = 1;
  std::array<uint32_t, 8> strides = {}; ///< In bytes: element, line, surface.
};

/// Events and relocations are left out: the open runtime needs neither to run a loadable as it is.
struct Loadable {
  Version version = {0, 7, 0};
  std::vector<Task> tasks;
  std::vector<Memory> memories;
  std::vector<Address> addresses;
  std::vector<Blob> blobs;
  std::vector<TensorDescriptor> tensors;
  std::vector<std::vector<uint16_t>> submits; ///< Each lists tasks. Everything runs in order.

  /// Null if there is none of that name.
  const Blob *findBlob(std::string_view name) const;
};

/// Verifies the container, then does `checkReferences`.
Result<Loadable> readLoadable(std::span<const uint8_t> bytes);

/// Checks that every id and blob name refers to something, and that blobs and addresses fit their memories.
Status checkReferences(const Loadable &loadable);

/// Fails only if the result would pass FlatBuffers' limit of 2 GB.
Result<std::vector<uint8_t>> writeLoadable(const Loadable &loadable);

/// Appends a memory, and an address that covers it, whose id it returns.
uint16_t addMemory(Loadable &loadable, Memory memory);

/// Appends `blob`, a memory that is set to it, and an address that covers that, whose id it returns.
uint16_t addBlobMemory(Loadable &loadable, Blob blob);

} // namespace tenon::nvdla
