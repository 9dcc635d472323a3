#include "nvdla/format/Tasks.h"

#include <algorithm>
#include <cstring>

namespace tenon::nvdla {
namespace {

constexpr Version dlaVersion = {0, 12, 3}, emuVersion = {0, 0, 1};
constexpr size_t operationStride = sizeof(SdpDescriptor), surfaceStride = sizeof(BdmaSurface);
constexpr size_t emuNetworkBytes = 256, emuBufferStride = 256;
constexpr size_t emuOperationStride(Layout layout) { return layout == Layout::Old ? 16 : 24; }

/// Moves fields between values and bytes, so that one function gives a record's layout for both directions.
/// The caller has checked that the record fits.
template <bool Writes>
class Cursor {
public:
  Cursor(std::vector<uint8_t> &bytes, size_t offset, Layout layout)
      : layout(layout), at(bytes.data() + offset) {}

  template <typename... Fields>
  void move(Fields &...fields) {
    (moveOne(fields), ...);
  }
  void skip(size_t bytes) { at += bytes; }

  const Layout layout;

private:
  template <typename Field>
  void moveOne(Field &field) {
    if constexpr (std::is_same_v<Field, Cube>) {
      move(field.kind, field.slot);
      if (layout == Layout::Current)
        move(field.offset);
      move(field.size, field.width, field.height, field.channels, field.unused, field.lineStride,
           field.surfaceStride, field.planeStride);
    } else {
      if constexpr (Writes)
        std::memcpy(at, &field, sizeof field);
      else
        std::memcpy(&field, at, sizeof field);
      at += sizeof field;
    }
  }

  uint8_t *at;
};
using Reader = Cursor<false>;
using Writer = Cursor<true>;

void moveSurface(auto cursor, BdmaSurface &s) { cursor.move(s); }
void moveSurface(auto cursor, SurfacePair &s) { cursor.move(s.source, s.destination); }
void moveSurface(auto cursor, SdpSurface &s) { cursor.move(s.source, s.x1, s.x2, s.y, s.destination); }
void moveSurface(auto cursor, ConvSurface &s) {
  cursor.move(s.weights, s.weightMask, s.weightGroupSizes, s.source, s.destination, s.chromaOffset,
              s.chromaLineStride);
}

void moveEmuBuffer(auto cursor, EmuBuffer &b) {
  cursor.move(b.slot);
  if (cursor.layout == Layout::Current)
    cursor.move(b.offset);
  cursor.move(b.size, b.format, b.width, b.height, b.channels, b.lineStride, b.surfaceStride);
}

void moveEmuOperation(auto cursor, EmuOperation &op) {
  cursor.move(op.kind);
  if (cursor.layout == Layout::Current) {
    cursor.skip(3);
    cursor.move(op.inputScale, op.outputScale);
  }
  if (op.kind == EmuKind::Power)
    cursor.move(op.power, op.scale, op.shift);
  else
    cursor.move(op.axis);
}

/// The first `size` bytes at a slot once the runtime has loaded the blobs.
Result<std::vector<uint8_t>> bytesAt(const Loadable &loadable, const Task &task, int slot, size_t size,
                                     std::string_view what) {
  if (size == 0)
    return std::vector<uint8_t>();
  NVDLA_REQUIRE(slot >= 0 && static_cast<size_t>(slot) < task.addresses.size(),
                "the {} is at slot {}, but the task has {}", what, slot, task.addresses.size());
  const Address &address = loadable.addresses[task.addresses[slot]];
  const Memory &memory = loadable.memories[address.memory];
  // The driver ignores an address's offset when it reads descriptors. The emulator does not.
  const uint64_t start = task.interface == Interface::Dla ? 0 : address.offset;
  NVDLA_REQUIRE(size <= memory.size - start, "the {} takes {} bytes, but memory {} has {}", what, size,
                address.memory, memory.size - start);
  NVDLA_REQUIRE((memory.flags & Memory::set) && !memory.contents.empty(), "no blob fills the {}", what);
  std::vector<uint8_t> bytes(size);
  for (const Memory::Content &content : memory.contents) {
    const std::vector<uint8_t> &data = loadable.findBlob(content.blob)->data;
    const uint64_t from = std::max(start, content.offset);
    const uint64_t to = std::min(start + size, content.offset + data.size());
    if (from < to)
      std::memcpy(&bytes[from - start], &data[from - content.offset], to - from);
  }
  return bytes;
}

decltype(Operation::work) workFor(Engine engine) {
  switch (engine) {
  case Engine::Conv:
    return ConvOperation();
  case Engine::Sdp:
    return SdpOperation();
  case Engine::Pdp:
    return PdpOperation();
  case Engine::Cdp:
    return CdpOperation();
  case Engine::Rubik:
    return RubikOperation();
  default:
    return BdmaOperation();
  }
}

/// Adds the lists of one task to a loadable, each in a memory of its own.
struct TaskWriter {
  Loadable &loadable;
  Interface interface;
  std::vector<uint16_t> slots;

  uint16_t addBlob(std::string_view suffix, BlobKind kind, std::vector<uint8_t> data) const {
    return addBlobMemory(loadable, {fmt::format("task-{}-{}", loadable.tasks.size(), suffix), interface, kind,
                                    interface == Interface::Dla ? dlaVersion : emuVersion, std::move(data)});
  }

  int16_t addList(std::string_view suffix, BlobKind kind, std::vector<uint8_t> data) {
    slots.resize(std::max<size_t>(slots.size(), 1));
    slots.push_back(addBlob(suffix, kind, std::move(data)));
    return static_cast<int16_t>(slots.size() - 1);
  }

  Status finish(std::vector<uint8_t> network) {
    slots[0] = addBlob("addr0", BlobKind::Network, std::move(network));
    NVDLA_REQUIRE(slots.size() <= maxSlots, "a task needs {} addresses, and the driver takes {}",
                  slots.size(), maxSlots);
    NVDLA_REQUIRE(loadable.addresses.size() <= 65536, "the loadable needs more than 65536 addresses");
    loadable.submits.push_back({static_cast<uint16_t>(loadable.tasks.size())});
    loadable.tasks.push_back({interface, -1, std::move(slots)});
    return {};
  }
};

/// The operations' dependency records with their positions, engines and counts filled in.
Result<std::vector<Dependencies>> completeDependencies(const DlaTask &task) {
  std::vector<Dependencies> records;
  for (const Operation &operation : task.operations) {
    Dependencies &record = records.emplace_back(operation.dependencies);
    record.index = static_cast<int16_t>(records.size() - 1);
    record.engine = operation.engine();
    record.count = 0;
  }
  for (const Dependencies &record : records)
    for (int i = 0; i <= engineCount; ++i) {
      const int16_t target = (i < engineCount ? record.consumers[i] : record.fusedParent).index;
      if (target == noIndex)
        continue;
      NVDLA_REQUIRE(target >= 0 && static_cast<size_t>(target) < records.size(),
                    "operation {} links to the missing operation {}", record.index, target);
      NVDLA_REQUIRE(++records[target].count != 0, "more than 255 links point at operation {}", target);
    }
  return records;
}

template <typename Record>
std::vector<uint8_t> bytesOfRecords(std::span<const Record> records) {
  const auto *first = reinterpret_cast<const uint8_t *>(records.data());
  return {first, first + records.size_bytes()};
}

} // namespace

Layout layoutOf(const Loadable &loadable) {
  for (const Blob &blob : loadable.blobs)
    if (blob.interface != Interface::Emu && blob.version.major + blob.version.minor > 0)
      return blob.version.major == 0 && blob.version.minor >= 12 ? Layout::Current : Layout::Old;
  if (loadable.tasks.empty() || loadable.tasks[0].interface != Interface::Emu)
    return Layout::Current;
  const Task &task = loadable.tasks[0];
  auto network = bytesAt(loadable, task, 0, 6, "network descriptor");
  int16_t operationsSlot = 0, buffersSlot = 0;
  uint16_t count = 0;
  if (network.ok())
    Reader(*network, 0, Layout::Current).move(operationsSlot, buffersSlot, count);
  const bool fits =
      bytesAt(loadable, task, operationsSlot, count * emuOperationStride(Layout::Current), "list").ok();
  return fits ? Layout::Current : Layout::Old;
}

Result<DlaTask> readDlaTask(const Loadable &loadable, const Task &task) {
  const Layout layout = layoutOf(loadable);
  NetworkDescriptor network;
  auto head = NVDLA_TRY(bytesAt(loadable, task, 0, sizeof network, "network descriptor"));
  Reader(head, 0, layout).move(network);
  const size_t count = network.operationCount;
  if (count == 0)
    return DlaTask();
  NVDLA_REQUIRE(count <= INT16_MAX, "the task has {} operations, more than links can name", count);
  NVDLA_REQUIRE(network.roiCount == 1 && !network.dynamicRoi,
                "the task has {} regions of interest{}; only one, the whole input, is supported",
                network.roiCount, network.dynamicRoi ? ", given at run time" : "");
  auto dependencies = NVDLA_TRY(
      bytesAt(loadable, task, network.dependenciesSlot, count * sizeof(Dependencies), "dependency graph"));
  auto operations =
      NVDLA_TRY(bytesAt(loadable, task, network.operationsSlot, count * operationStride, "operation list"));
  auto surfaces =
      NVDLA_TRY(bytesAt(loadable, task, network.surfacesSlot, count * surfaceStride, "surface list"));
  auto luts =
      NVDLA_TRY(bytesAt(loadable, task, network.lutsSlot, network.lutCount * sizeof(Lut), "LUT list"));

  DlaTask result{.luts = std::vector<Lut>(network.lutCount), .firstOperation = network.firstOperation};
  for (size_t i = 0; i < result.luts.size(); ++i)
    Reader(luts, i * sizeof(Lut), layout).move(result.luts[i]);
  for (size_t i = 0; i < count; ++i) {
    Operation &operation = result.operations.emplace_back();
    Reader(dependencies, i * sizeof(Dependencies), layout).move(operation.dependencies);
    NVDLA_REQUIRE(operation.dependencies.engine <= Engine::Rubik, "operation {} is for the unknown engine {}",
                  i, static_cast<int>(operation.dependencies.engine));
    operation.work = workFor(operation.dependencies.engine);
    std::visit(
        [&](auto &work) {
          Reader(operations, i * operationStride, layout).move(work.descriptor);
          moveSurface(Reader(surfaces, i * surfaceStride, layout), work.surface);
        },
        operation.work);
  }
  return result;
}

Result<EmuTask> readEmuTask(const Loadable &loadable, const Task &task) {
  const Layout layout = layoutOf(loadable);
  int16_t operationsSlot = 0, buffersSlot = 0;
  uint16_t count = 0;
  auto head = NVDLA_TRY(bytesAt(loadable, task, 0, 6, "network descriptor"));
  Reader(head, 0, layout).move(operationsSlot, buffersSlot, count);
  auto operations = NVDLA_TRY(
      bytesAt(loadable, task, operationsSlot, count * emuOperationStride(layout), "operation list"));
  auto buffers = NVDLA_TRY(bytesAt(loadable, task, buffersSlot, 2 * emuBufferStride * count, "buffer list"));

  EmuTask result{std::vector<EmuOperation>(count)};
  for (size_t i = 0; i < count; ++i) {
    EmuOperation &operation = result.operations[i];
    moveEmuOperation(Reader(operations, i * emuOperationStride(layout), layout), operation);
    moveEmuBuffer(Reader(buffers, 2 * i * emuBufferStride, layout), operation.source);
    moveEmuBuffer(Reader(buffers, (2 * i + 1) * emuBufferStride, layout), operation.destination);
    // The old list of formats had no entry for 8-byte atoms, so fp16 came one earlier.
    for (EmuBuffer *buffer : {&operation.source, &operation.destination})
      if (layout == Layout::Old && buffer->format != EmuFormat::Int8)
        buffer->format = static_cast<EmuFormat>(static_cast<uint16_t>(buffer->format) + 1);
  }
  return result;
}

Status appendTask(Loadable &loadable, const DlaTask &task, std::vector<uint16_t> slots) {
  const size_t count = task.operations.size();
  NVDLA_REQUIRE(count > 0 && count <= INT16_MAX, "a task needs {} operations, and can have 1 to {}", count,
                INT16_MAX);
  const std::vector<Dependencies> dependencies = NVDLA_TRY(completeDependencies(task));
  NetworkDescriptor network{.operationCount = static_cast<uint16_t>(count),
                            .lutCount = static_cast<uint16_t>(task.luts.size())};
  std::vector<uint8_t> operations(count * operationStride), surfaces(count * surfaceStride);
  for (size_t i = count; i-- > 0;) {
    network.firstOperation[task.operations[i].work.index()] = static_cast<int16_t>(i);
    std::visit(
        [&](auto work) {
          Writer(operations, i * operationStride, Layout::Current).move(work.descriptor);
          moveSurface(Writer(surfaces, i * surfaceStride, Layout::Current), work.surface);
        },
        task.operations[i].work);
  }

  TaskWriter writer{loadable, Interface::Dla, std::move(slots)};
  network.dependenciesSlot =
      writer.addList("dep_graph", BlobKind::Dependencies, bytesOfRecords<Dependencies>(dependencies));
  network.operationsSlot = writer.addList("op_list", BlobKind::Operations, std::move(operations));
  network.surfacesSlot = writer.addList("surf_list", BlobKind::Surfaces, std::move(surfaces));
  if (!task.luts.empty())
    network.lutsSlot = writer.addList("lut_list", BlobKind::Luts, bytesOfRecords<Lut>(task.luts));
  network.addressCount = static_cast<uint16_t>(writer.slots.size());
  return writer.finish(bytesOfRecords<NetworkDescriptor>({&network, 1}));
}

Status appendTask(Loadable &loadable, const EmuTask &task, std::vector<uint16_t> slots) {
  const size_t count = task.operations.size();
  NVDLA_REQUIRE(count > 0 && count <= UINT16_MAX, "a task needs {} operations, and can have 1 to {}", count,
                UINT16_MAX);
  constexpr Layout layout = Layout::Current;
  std::vector<uint8_t> operations(count * emuOperationStride(layout)), buffers(2 * emuBufferStride * count);
  for (size_t i = 0; i < count; ++i) {
    EmuOperation operation = task.operations[i];
    moveEmuOperation(Writer(operations, i * emuOperationStride(layout), layout), operation);
    moveEmuBuffer(Writer(buffers, 2 * i * emuBufferStride, layout), operation.source);
    moveEmuBuffer(Writer(buffers, (2 * i + 1) * emuBufferStride, layout), operation.destination);
  }

  TaskWriter writer{loadable, Interface::Emu, std::move(slots)};
  const int16_t operationsSlot = writer.addList("op_list", BlobKind::Data, std::move(operations));
  const int16_t buffersSlot = writer.addList("op_buf_list", BlobKind::Data, std::move(buffers));
  const auto storedCount = static_cast<uint16_t>(count);
  std::vector<uint8_t> network(emuNetworkBytes);
  Writer(network, 0, layout).move(operationsSlot, buffersSlot, storedCount);
  return writer.finish(std::move(network));
}

std::string_view nameOf(Engine engine) {
  constexpr std::array<std::string_view, engineCount> names = {"BDMA", "CONV", "SDP", "PDP", "CDP", "RUBIK"};
  return engine <= Engine::Rubik ? names[static_cast<size_t>(engine)] : "unknown";
}

std::string_view nameOf(Precision precision) {
  constexpr std::array<std::string_view, 3> names = {"int8", "int16", "fp16"};
  return precision <= Precision::Fp16 ? names[static_cast<size_t>(precision)] : "unknown";
}

} // namespace tenon::nvdla
