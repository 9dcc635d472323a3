// Reads and writes the FlatBuffers container.
#include "nvdla/format/Loadable.h"

#include <Container_generated.h>

namespace tenon::nvdla {
namespace {

/// FlatBuffers lets many tables point at one vector, so a small file could ask for endless copies.
class CopyBudget {
public:
  explicit CopyBudget(size_t fileSize) : left(4 * fileSize) {}

  bool exceeded() const { return over; }

  template <typename T>
  std::vector<T> copy(const flatbuffers::Vector<T> *items) {
    if (!items || items->size() == 0 || !take(items->size() * sizeof(T)))
      return {};
    std::vector<T> result(items->size());
    std::memcpy(result.data(), items->Data(), result.size() * sizeof(T));
    return result;
  }

  std::string copy(const flatbuffers::String *text) {
    return text && take(text->size()) ? text->str() : std::string();
  }

  bool take(size_t bytes) {
    over = over || bytes > left;
    left -= over ? 0 : bytes;
    return !over;
  }

private:
  size_t left;
  bool over = false;
};

Version convert(const stored::Version *version) {
  return version ? Version{version->major(), version->minor(), version->patch()} : Version();
}

Result<Task> convert(const stored::Task &task, CopyBudget &budget) {
  return Task{static_cast<Interface>(task.processor()), task.instance(), budget.copy(task.addresses())};
}

Result<Memory> convert(const stored::Memory &entry, CopyBudget &budget) {
  Memory memory{static_cast<Domain>(entry.domain()),
                entry.flags(),
                entry.size(),
                entry.alignment(),
                {},
                entry.bind_id(),
                entry.tensor()};
  const std::vector<uint64_t> offsets = budget.copy(entry.blob_offsets());
  const size_t count = entry.blobs() ? entry.blobs()->size() : 0;
  NVDLA_REQUIRE(count == offsets.size(), "memory {} names {} blobs but gives {} offsets", entry.id(), count,
                offsets.size());
  for (size_t i = 0; i < count; ++i)
    memory.contents.push_back({budget.copy(entry.blobs()->Get(i)), offsets[i]});
  return memory;
}

Result<Address> convert(const stored::Address &address, CopyBudget & /*budget*/) {
  return Address{address.memory(), address.offset(), address.size()};
}

Result<Blob> convert(const stored::Blob &entry, CopyBudget &budget) {
  Blob blob{budget.copy(entry.name()), static_cast<Interface>(entry.processor()),
            static_cast<BlobKind>(entry.kind()), convert(entry.version()), budget.copy(entry.data())};
  NVDLA_REQUIRE(entry.size() <= blob.data.size(), "blob {:?} claims {} bytes but holds {}", blob.name,
                entry.size(), blob.data.size());
  blob.data.resize(entry.size());
  return blob;
}

Result<TensorDescriptor> convert(const stored::Tensor &t, CopyBudget &budget) {
  return TensorDescriptor{budget.copy(t.name()),
                          t.memory(),
                          t.size(),
                          t.offset(),
                          static_cast<DataFormat>(t.format()),
                          static_cast<DataType>(t.type()),
                          static_cast<DataCategory>(t.category()),
                          static_cast<PixelFormat>(t.pixel_format()),
                          t.pixel_mapping(),
                          t.n(),
                          t.c(),
                          t.h(),
                          t.w(),
                          {t.stride0(), t.stride1(), t.stride2(), t.stride3(), t.stride4(), t.stride5(),
                           t.stride6(), t.stride7()}};
}

Result<std::vector<uint16_t>> convert(const stored::Submit &submit, CopyBudget &budget) {
  return budget.copy(submit.tasks());
}

template <typename Stored, typename Plain>
Status convertList(const flatbuffers::Vector<flatbuffers::Offset<Stored>> *list, std::string_view what,
                   CopyBudget &budget, std::vector<Plain> &result) {
  for (size_t i = 0; list && i < list->size(); ++i) {
    const Stored &entry = *list->Get(i);
    // The runtime finds these by id, and the others by position or name.
    if constexpr (std::is_same_v<Plain, Memory> || std::is_same_v<Plain, Address> ||
                  std::is_same_v<Plain, Task>)
      NVDLA_REQUIRE(entry.id() == i, "{} {} has the id {}, but ids are positions", what, i, entry.id());
    Result<Plain> plain = convert(entry, budget);
    NVDLA_REQUIRE(!budget.exceeded(), "the {} list is damaged: it describes more data than the file holds",
                  what);
    result.push_back(NVDLA_TRY(std::move(plain)));
  }
  return {};
}

using Builder = flatbuffers::FlatBufferBuilder;

// NVIDIA's runtime follows every vector and string without a test for null, so empty ones are written too.

auto store(Builder &out, const Task &task, uint16_t id) {
  const std::vector<uint16_t> none;
  return stored::CreateTaskDirect(out, id, static_cast<uint32_t>(task.interface), task.instance,
                                  &task.addresses, &none, &none);
}

auto store(Builder &out, const Memory &memory, uint16_t id) {
  std::vector<flatbuffers::Offset<flatbuffers::String>> names;
  std::vector<uint64_t> offsets;
  for (const Memory::Content &content : memory.contents) {
    names.push_back(out.CreateString(content.blob));
    offsets.push_back(content.offset);
  }
  return stored::CreateMemoryDirect(out, id, static_cast<uint8_t>(memory.domain), memory.flags, memory.size,
                                    memory.alignment, &names, &offsets, memory.bindId, memory.tensor);
}

auto store(Builder &out, const Address &address, uint16_t id) {
  return stored::CreateAddress(out, id, address.memory, address.offset, address.size);
}

auto store(Builder &out, const Blob &blob, uint16_t /*id*/) {
  const stored::Version version(blob.version.major, blob.version.minor, blob.version.patch);
  const auto name = out.CreateString(blob.name);
  const auto data = out.CreateVector(blob.data);
  return stored::CreateBlob(out, name, blob.data.size(), static_cast<uint32_t>(blob.interface),
                            static_cast<uint32_t>(blob.kind), &version, data);
}

auto store(Builder &out, const TensorDescriptor &t, uint16_t id) {
  const auto name = out.CreateString(t.name);
  const auto &s = t.strides;
  return stored::CreateTensor(out, name, id, t.memory, t.size, t.offset, static_cast<uint8_t>(t.format),
                              static_cast<uint8_t>(t.type), static_cast<uint8_t>(t.category),
                              static_cast<uint8_t>(t.pixelFormat), t.pixelMapping, t.n, t.c, t.h, t.w, s[0],
                              s[1], s[2], s[3], s[4], s[5], s[6], s[7]);
}

auto store(Builder &out, const std::vector<uint16_t> &submit, uint16_t id) {
  return stored::CreateSubmitDirect(out, id, &submit);
}

template <typename Plain>
auto storeList(Builder &out, const std::vector<Plain> &list) {
  std::vector<decltype(store(out, list[0], 0))> entries;
  entries.reserve(list.size());
  for (const Plain &entry : list)
    entries.push_back(store(out, entry, static_cast<uint16_t>(entries.size())));
  return out.CreateVector(entries);
}

} // namespace

Result<Loadable> readLoadable(std::span<const uint8_t> bytes) {
  NVDLA_REQUIRE(bytes.size() >= 8 && bytes.size() < FLATBUFFERS_MAX_BUFFER_SIZE,
                "not an NVDLA loadable: none is {} bytes long", bytes.size());
  // NVIDIA's regression files have 64-bit fields that are aligned to four bytes only.
  flatbuffers::Verifier verifier(bytes.data(), bytes.size(), /*max_depth=*/64, /*max_tables=*/1000000,
                                 /*check_alignment=*/false);
  NVDLA_REQUIRE(stored::VerifyContainerBuffer(verifier),
                "not an NVDLA loadable, or a damaged one: its FlatBuffers structure does not verify");

  const stored::Container &container = *stored::GetContainer(bytes.data());
  Loadable loadable;
  loadable.version = convert(container.version());
  NVDLA_REQUIRE(loadable.version.major == 0 && loadable.version.minor <= 7,
                "the loadable has version {}.{}.{}, and the newest known is 0.7", loadable.version.major,
                loadable.version.minor, loadable.version.patch);
  CopyBudget budget(bytes.size());
  NVDLA_CHECK(convertList(container.tasks(), "task", budget, loadable.tasks));
  NVDLA_CHECK(convertList(container.memories(), "memory", budget, loadable.memories));
  NVDLA_CHECK(convertList(container.addresses(), "address", budget, loadable.addresses));
  NVDLA_CHECK(convertList(container.blobs(), "blob", budget, loadable.blobs));
  NVDLA_CHECK(convertList(container.tensors(), "tensor", budget, loadable.tensors));
  NVDLA_CHECK(convertList(container.submits(), "submit", budget, loadable.submits));
  NVDLA_CHECK(checkReferences(loadable));
  return loadable;
}

Result<std::vector<uint8_t>> writeLoadable(const Loadable &loadable) {
  constexpr size_t roomForTables = size_t{64} << 20;
  size_t total = 0;
  for (const Blob &blob : loadable.blobs)
    total += blob.data.size();
  NVDLA_REQUIRE(total + roomForTables < FLATBUFFERS_MAX_BUFFER_SIZE,
                "the constants take {} bytes, and a loadable holds less than 2 GB", total);

  Builder out(total + 65536);
  const stored::Version version(loadable.version.major, loadable.version.minor, loadable.version.patch);
  const auto blobs = storeList(out, loadable.blobs);
  const auto tasks = storeList(out, loadable.tasks);
  const auto memories = storeList(out, loadable.memories);
  const auto addresses = storeList(out, loadable.addresses);
  const auto events = out.CreateVector(std::vector<flatbuffers::Offset<stored::Event>>());
  const auto tensors = storeList(out, loadable.tensors);
  const auto relocations = out.CreateVector(std::vector<flatbuffers::Offset<stored::Relocation>>());
  const auto submits = storeList(out, loadable.submits);
  out.Finish(stored::CreateContainer(out, &version, tasks, memories, addresses, events, blobs, tensors,
                                     relocations, submits));
  return std::vector<uint8_t>(out.GetBufferPointer(), out.GetBufferPointer() + out.GetSize());
}

} // namespace tenon::nvdla
