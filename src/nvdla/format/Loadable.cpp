#include "nvdla/format/Loadable.h"

#include "nvdla/format/Tasks.h"

#include <algorithm>
#include <unordered_map>

namespace tenon::nvdla {
namespace {

bool fits(uint64_t offset, uint64_t size, uint64_t room) { return offset <= room && size <= room - offset; }

Status checkMemories(const Loadable &loadable) {
  std::unordered_map<std::string_view, size_t> blobSizes;
  for (const Blob &blob : loadable.blobs)
    NVDLA_REQUIRE(blobSizes.emplace(blob.name, blob.data.size()).second, "two blobs are named {:?}",
                  blob.name);
  for (size_t id = 0; id < loadable.memories.size(); ++id) {
    const Memory &memory = loadable.memories[id];
    NVDLA_REQUIRE(memory.domain <= Domain::Sram, "memory {} is in the unknown domain {}", id,
                  static_cast<int>(memory.domain));
    if (memory.flags & (Memory::input | Memory::output))
      NVDLA_REQUIRE(memory.tensor < loadable.tensors.size(),
                    "memory {} is described by tensor {}, but there are {}", id, memory.tensor,
                    loadable.tensors.size());
    if (!(memory.flags & Memory::set))
      continue;
    for (const Memory::Content &content : memory.contents) {
      const auto found = blobSizes.find(content.blob);
      NVDLA_REQUIRE(found != blobSizes.end(), "memory {} is set to the missing blob {:?}", id, content.blob);
      NVDLA_REQUIRE(fits(content.offset, found->second, memory.size),
                    "blob {:?} of {} bytes at offset {} does not fit the {} bytes of memory {}", content.blob,
                    found->second, content.offset, memory.size, id);
    }
  }
  return {};
}

} // namespace

const Blob *Loadable::findBlob(std::string_view name) const {
  const auto found = std::find_if(blobs.begin(), blobs.end(), [&](const Blob &b) { return b.name == name; });
  return found == blobs.end() ? nullptr : &*found;
}

Status checkReferences(const Loadable &loadable) {
  NVDLA_REQUIRE(!loadable.submits.empty() && !loadable.tasks.empty() && !loadable.memories.empty(),
                "a loadable needs at least one submit, one task and one memory");
  NVDLA_REQUIRE(std::max({loadable.memories.size(), loadable.addresses.size(), loadable.tasks.size(),
                          loadable.tensors.size(), loadable.submits.size()}) <= 65536,
                "a list of the loadable has more entries than 16-bit ids can name");
  NVDLA_CHECK(checkMemories(loadable));
  for (size_t id = 0; id < loadable.addresses.size(); ++id) {
    const Address &address = loadable.addresses[id];
    NVDLA_REQUIRE(address.memory < loadable.memories.size(), "address {} is in memory {}, but there are {}",
                  id, address.memory, loadable.memories.size());
    NVDLA_REQUIRE(address.offset <= loadable.memories[address.memory].size,
                  "address {} starts at byte {} of memory {}, which has {}", id, address.offset,
                  address.memory, loadable.memories[address.memory].size);
  }
  for (size_t id = 0; id < loadable.tasks.size(); ++id) {
    const Task &task = loadable.tasks[id];
    NVDLA_REQUIRE(task.interface == Interface::Dla || task.interface == Interface::Emu,
                  "task {} is for the unknown interface {}", id, static_cast<uint32_t>(task.interface));
    NVDLA_REQUIRE(!task.addresses.empty() && task.addresses.size() <= maxSlots,
                  "task {} has {} addresses, and the driver takes 1 to {}", id, task.addresses.size(),
                  maxSlots);
    for (const uint16_t address : task.addresses)
      NVDLA_REQUIRE(address < loadable.addresses.size(), "task {} uses address {}, but there are {}", id,
                    address, loadable.addresses.size());
  }
  for (const std::vector<uint16_t> &submit : loadable.submits)
    for (const uint16_t task : submit)
      NVDLA_REQUIRE(task < loadable.tasks.size(), "a submit names task {}, but there are {}", task,
                    loadable.tasks.size());
  return {};
}

uint16_t addMemory(Loadable &loadable, Memory memory) {
  loadable.addresses.push_back({static_cast<uint16_t>(loadable.memories.size()), 0, memory.size});
  loadable.memories.push_back(std::move(memory));
  return static_cast<uint16_t>(loadable.addresses.size() - 1);
}

uint16_t addBlobMemory(Loadable &loadable, Blob blob) {
  Memory memory{
      .flags = Memory::allocated | Memory::set, .size = blob.data.size(), .contents = {{blob.name, 0}}};
  loadable.blobs.push_back(std::move(blob));
  return addMemory(loadable, std::move(memory));
}

} // namespace tenon::nvdla
