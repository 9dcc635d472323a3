#include "nvdla/simulator/Ports.h"

#include "nvdla/format/Tasks.h"
#include "nvdla/simulator/Arithmetic.h"
#include "nvdla/simulator/Pixels.h"

#include <map>

namespace tenon::nvdla {
namespace {

bool isImage(const TensorDescriptor &tensor) { return tensor.pixelFormat < PixelFormat::Feature; }

Result<View> viewOf(const TensorDescriptor &t, const Configuration &hardware, Layout layout) {
  NVDLA_REQUIRE(t.type == DataType::Half || t.type == DataType::Int16 || t.type == DataType::Int8,
                "its type {} is not one of the device's", static_cast<int>(t.type));
  for (const int32_t size : {t.n, t.c, t.h, t.w})
    NVDLA_REQUIRE(size >= 1 && size <= 1 << 24, "its shape is {}x{}x{}x{}", t.n, t.c, t.h, t.w);
  const Precision precision = t.type == DataType::Half    ? Precision::Fp16
                              : t.type == DataType::Int16 ? Precision::Int16
                                                          : Precision::Int8;
  View view{0,
            static_cast<uint32_t>(t.w),
            static_cast<uint32_t>(t.h),
            static_cast<uint32_t>(t.c),
            precision,
            hardware.channelsPerAtom(precision),
            bytesOf(precision),
            hardware.atomBytes,
            t.strides[1],
            t.strides[2]};
  if (isImage(t)) {
    const PixelLayout pixel = NVDLA_TRY(layoutOf(t.pixelFormat));
    NVDLA_REQUIRE(pixel.isPlain(),
                  "its pixel format {} has two planes or 10-bit fields, which a dense tensor cannot fill",
                  static_cast<int>(t.pixelFormat));
    view.atomChannels = pixel.components;
    view.pixelStride = view.atomChannels * view.elementStride;
    NVDLA_REQUIRE(view.channels <= view.atomChannels, "it has {} channels, and its pixel format {}", t.c,
                  view.atomChannels);
    return view;
  }
  NVDLA_REQUIRE(t.pixelFormat <= PixelFormat::FeatureX8, "its pixel format {} is unknown",
                static_cast<int>(t.pixelFormat));
  const uint32_t atom = t.pixelFormat == PixelFormat::FeatureX8 ? 8 : 32;
  view.atomChannels = atom / view.elementStride;
  view.pixelStride = atom;
  // The old layout has no format for 8-byte atoms, and its runtime unpacks 32 bytes on nv_small too.
  NVDLA_REQUIRE(layout == Layout::Old || atom == hardware.atomBytes,
                "it has {}-byte atoms and {} has {}-byte ones: the loadable is for another configuration",
                atom, hardware.name, hardware.atomBytes);
  return view;
}

/// The runtime of the old layout has no code for 8-byte atoms, so its later ones are lower by one.
uint32_t dimgFormatOf(Precision precision, const Configuration &hardware, Layout layout) {
  const uint32_t extra = layout == Layout::Old ? 0 : 1;
  if (precision == Precision::Int8)
    return hardware.atomBytes == 8 ? 40 + extra : 40;
  return (precision == Precision::Int16 ? 41 : 42) + extra;
}

Result<Binding> bind(const Loadable &loadable, const MemoryMap &map, const Configuration &hardware, size_t id,
                     const Port *noted) {
  const Memory &memory = loadable.memories[id];
  Binding binding{.tensor = loadable.tensors[memory.tensor]};
  const TensorDescriptor &t = binding.tensor;
  View &view = binding.view;
  view = NVDLA_TRY(viewOf(t, hardware, layoutOf(loadable)));
  binding.dimgFormat = dimgFormatOf(view.precision, hardware, layoutOf(loadable));
  binding.itemStride = t.n == 1 ? 0 : t.size / t.n;
  const Footprint item = view.footprint();
  const bool onlyRead = !(memory.flags & Memory::input) && view.pixelStride != hardware.atomBytes;
  NVDLA_REQUIRE(__int128{t.n} * t.c * t.h * t.w * view.elementStride <= memory.size,
                "its {}x{}x{}x{} elements do not fit the {} bytes of memory {}", t.n, t.c, t.h, t.w,
                memory.size, id);
  NVDLA_REQUIRE((onlyRead || !item.overlapsItself()) && (t.n == 1 || binding.itemStride >= item.end()),
                "its strides {} and {} and its size {} are too small for {}x{}x{}x{} on {}", view.lineStride,
                view.surfaceStride, t.size, t.n, t.c, t.h, t.w, hardware.name);
  const __int128 end = __int128{t.offset} + __int128{binding.itemStride} * (t.n - 1) + item.end();
  NVDLA_REQUIRE(end <= memory.size, "it ends at byte {} of memory {}, which has {}", end, id, memory.size);
  view.start = map.starts[id] + t.offset;

  const ValueType type = t.type == DataType::Half    ? ValueType::Float16
                         : t.type == DataType::Int16 ? ValueType::Int16
                                                     : ValueType::Int8;
  binding.port = noted ? *noted : Port{t.name, {t.n, t.c, t.h, t.w}, type};
  const uint64_t count = binding.port.elementCount(), perChannel = binding.elementsPerChannel();
  NVDLA_REQUIRE(count % perChannel == 0 && count / perChannel <= view.channels,
                "Tenon's note gives it {} elements, which do not fit {}x{}x{}x{}", count, t.n, t.c, t.h, t.w);
  return binding;
}

/// Calls `visit` with the address of each element, in the order of the caller's tensor.
template <typename Visit>
void inCallersOrder(const Binding &binding, uint32_t channels, Visit visit) {
  const View &view = binding.view;
  if (!binding.port.channelsLast)
    return forEachElement(view, binding.tensor.n, binding.itemStride, channels, visit);
  forEachElement(view, binding.tensor.n, binding.itemStride, 1, [&](uint64_t pixel) {
    for (uint32_t c = 0; c < channels; ++c)
      visit(pixel + view.at(c, 0, 0) - view.start);
  });
}

float loadValue(const std::byte *from, ValueType type) {
  switch (type) {
  case ValueType::Float32:
    return loadAs<float>(from);
  case ValueType::Float16:
    return fromHalf(loadAs<uint16_t>(from));
  case ValueType::Float64:
    return static_cast<float>(loadAs<double>(from));
  case ValueType::Int8:
    return loadAs<int8_t>(from);
  case ValueType::Uint8:
    return loadAs<uint8_t>(from);
  case ValueType::Int16:
    return loadAs<int16_t>(from);
  }
  return 0;
}

int32_t toInteger(float value, float low, float high) {
  return static_cast<int32_t>(clampTo(std::isnan(value) ? 0 : std::nearbyint(value), low, high));
}

void storeValue(std::byte *to, ValueType type, double value) {
  const auto narrow = static_cast<float>(value);
  switch (type) {
  case ValueType::Float32:
    return storeAs(to, narrow);
  case ValueType::Float16:
    return storeAs(to, toHalfKeepingInfinity(narrow));
  case ValueType::Float64:
    return storeAs(to, value);
  case ValueType::Int8:
    return storeAs(to, static_cast<int8_t>(toInteger(narrow, INT8_MIN, INT8_MAX)));
  case ValueType::Uint8:
    return storeAs(to, static_cast<uint8_t>(toInteger(narrow, 0, UINT8_MAX)));
  case ValueType::Int16:
    return storeAs(to, static_cast<int16_t>(toInteger(narrow, INT16_MIN, INT16_MAX)));
  }
}

/// The number of values that an integer element can take.
float spanOf(Precision precision) { return precision == Precision::Int8 ? 0x1p8F : 0x1p16F; }

} // namespace

Result<std::vector<Binding>> bindPorts(const Loadable &loadable, const MemoryMap &map,
                                       const Configuration &hardware, uint16_t flag,
                                       const std::vector<Port> *ports) {
  const std::string_view what = flag == Memory::input ? "input" : "output";
  std::map<uint16_t, size_t> memories;
  for (size_t id = 0; id < loadable.memories.size(); ++id)
    if (loadable.memories[id].flags & flag)
      NVDLA_REQUIRE(memories.emplace(loadable.memories[id].bindId, id).second, "two memories are {} {}", what,
                    loadable.memories[id].bindId);
  NVDLA_REQUIRE(!ports || ports->size() == memories.size(), "Tenon's note describes {} {}s, but there are {}",
                ports->size(), what, memories.size());
  std::vector<Binding> bindings;
  for (const auto &[bindId, id] : memories) {
    NVDLA_REQUIRE(bindId == bindings.size(), "there is an {0} {1}, but no {0} {2}", what, bindId,
                  bindings.size());
    Result<Binding> binding = bind(loadable, map, hardware, id, ports ? &(*ports)[bindId] : nullptr);
    NVDLA_REQUIRE(binding.ok(), "{} {}: {}", what, bindId, binding.message());
    bindings.push_back(std::move(*binding));
  }
  return bindings;
}

Status writeInput(const Binding &binding, std::span<const std::byte> data, uint8_t *memory) {
  const Port &port = binding.port;
  const View &view = binding.view;
  const uint64_t channelBytes = binding.elementsPerChannel() * bytesOf(port.type);
  const bool fewerChannels = isImage(binding.tensor) && !data.empty() && data.size() < port.byteCount() &&
                             data.size() % channelBytes == 0;
  NVDLA_REQUIRE(data.size() == port.byteCount() || fewerChannels, "input {:?} takes {} bytes of {}, not {}",
                port.name, port.byteCount(), nameOf(port.type), data.size());
  const Footprint item = view.footprint();
  for (uint64_t n = 0; n < static_cast<uint64_t>(binding.tensor.n); ++n)
    for (uint64_t surface = 0; surface < item.surfaces; ++surface)
      for (uint64_t line = 0; line < item.lines; ++line)
        std::memset(memory + item.start + n * binding.itemStride + surface * item.surfaceStride +
                        line * item.lineStride,
                    0, item.lineBytes);

  const auto scale = static_cast<float>(port.scale), zeroPoint = static_cast<float>(port.zeroPoint);
  const float low = port.storedUnsigned ? 0 : -spanOf(view.precision) / 2,
              high = low + spanOf(view.precision) - 1;
  const std::byte *from = data.data();
  const size_t step = bytesOf(port.type);
  inCallersOrder(binding, data.size() / channelBytes, [&](uint64_t at) {
    const float value = loadValue(from, port.type) / scale;
    from += step;
    if (view.precision == Precision::Fp16)
      storeAs(memory + at, toHalfKeepingInfinity(port.zeroPoint == 0 ? value : value + zeroPoint));
    else
      storeBits(memory + at, view.precision,
                int64_t{toInteger(value, low - zeroPoint, high - zeroPoint)} + port.zeroPoint);
  });
  return {};
}

Status readOutput(const Binding &binding, const uint8_t *memory, std::span<std::byte> data) {
  const Port &port = binding.port;
  const Precision precision = binding.view.precision;
  NVDLA_REQUIRE(data.size() == port.byteCount(), "output {:?} has {} bytes, not {}", port.name,
                port.byteCount(), data.size());
  std::byte *to = data.data();
  const size_t step = bytesOf(port.type);
  inCallersOrder(binding, port.elementCount() / binding.elementsPerChannel(), [&](uint64_t at) {
    double stored = loadElement(memory + at, precision);
    if (port.storedUnsigned && precision != Precision::Fp16 && stored < 0)
      stored += spanOf(precision);
    storeValue(to, port.type, (stored - port.zeroPoint) * port.scale);
    to += step;
  });
  return {};
}

std::vector<uint8_t> readAsDimg(const Binding &binding, const uint8_t *memory) {
  const View &view = binding.view;
  const TensorDescriptor &t = binding.tensor;
  const std::array<uint32_t, 9> header = {loadAs<uint32_t>("DIMG"),
                                          0,
                                          binding.dimgFormat,
                                          view.width,
                                          view.height,
                                          view.channels * t.n,
                                          t.strides[1],
                                          t.strides[2],
                                          static_cast<uint32_t>(t.size)};
  std::vector<uint8_t> file(sizeof header);
  std::memcpy(file.data(), header.data(), sizeof header);
  forEachElement(view, t.n, binding.itemStride, view.channels, [&](uint64_t at) {
    file.insert(file.end(), memory + at, memory + at + view.elementStride);
  });
  return file;
}

} // namespace tenon::nvdla
