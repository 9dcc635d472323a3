#include "driver/hpvm/tensors/WeightFiles.h"

#include "basics/Halves.h"
#include "support/Files.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/xxhash.h>

namespace tenon {

hpvm::tensors::Digest digestOf(const Tensor &weight) {
  const llvm::XXH128_hash_t hash =
      llvm::xxh3_128bits({reinterpret_cast<const uint8_t *>(weight.bytes()), weight.byteSize()});
  return {hash.low64, hash.high64};
}

Expected<std::string> WeightFiles::locate(const hpvm::host::Text &path) {
  llvm::StringRef ending = path.ending;
  if (!path.isWhole && ending.ltrim('/').empty())
    return badInput("the name of its file is known only when the program runs; write it as a literal");
  if (folder.empty()) {
    if (!path.isWhole)
      return badInput("only the end of its path, '{}', is known before the program runs; name the folder "
                      "with --weights DIR",
                      path.ending);
    return path.ending;
  }
  std::string found;
  for (ending = ending.ltrim('/'); !ending.empty(); ending = ending.split('/').second)
    if (found = folder + "/" + ending.str(); !ending.contains("../") && llvm::sys::fs::exists(found))
      break;
  if (const std::string &first = originals.try_emplace(found, path.ending).first->second;
      first != path.ending)
    return badInput("'{}' would stand for both '{}' and '{}'; give --weights the folder above both", found,
                    first, path.ending);
  return found;
}

Expected<WeightFile> WeightFiles::read(const hpvm::host::Text &path, llvm::ArrayRef<int64_t> shape) {
  WeightFile weight{TENON_TRY(locate(path))};
  auto opened = MappedFile::open(weight.path);
  if (!opened)
    return badInput(
        "{}{}", takeFailure(opened.takeError()).message,
        folder.empty() ? "; if the weights are elsewhere now, name their folder with --weights DIR" : "");
  const std::string_view bytes = (*opened)->contents();
  const size_t size = *checkedByteSize(ElementType::Float32, shape);
  weight.holdsHalves = bytes.size() == size / 2;
  if (bytes.size() != size && !weight.holdsHalves)
    return badInput("'{}' has the wrong length: it has {} bytes, but weights of the shape {} take {} as "
                    "float32 or {} as float16",
                    weight.path, bytes.size(), formatExtents(shape), size, size / 2);
  weight.elements = weight.holdsHalves ? Tensor(ElementType::Float32, shape)
                                       : Tensor::borrow(ElementType::Float32, shape, bytes.data(), *opened);
  if (weight.holdsHalves)
    std::transform(reinterpret_cast<const uint16_t *>(bytes.data()),
                   reinterpret_cast<const uint16_t *>(bytes.data() + bytes.size()),
                   weight.elements.mutableElements<float>().begin(), widenHalf);
  weight.digest = digestOf(weight.elements);
  return weight;
}

} // namespace tenon
