#include "artefact/ArtefactWriter.h"

#include "runtime/format.h"

#include <tenon/runtime.h>

namespace tenon {
namespace {

struct Range {
  uint64_t offset = 0, size = 0;
};

struct PlacedPartition {
  const PartitionImage *image;
  Range code, weights;
};

tenon_opcode opcodeOf(const Dim::Step &step) {
  if (step.kind != Dim::Step::Kind::Apply)
    return step.kind == Dim::Step::Kind::Constant ? TENON_OP_CONSTANT : TENON_OP_SYMBOL;
  switch (step.op) {
  case Dim::Operator::Add:
    return TENON_OP_ADD;
  case Dim::Operator::Multiply:
    return TENON_OP_MULTIPLY;
  case Dim::Operator::FloorDivide:
    return TENON_OP_FLOOR_DIVIDE;
  case Dim::Operator::Min:
    return TENON_OP_MIN;
  case Dim::Operator::Max:
    return TENON_OP_MAX;
  }
  llvm_unreachable("unknown operator");
}

template <typename T>
std::string_view bytesOf(const T &value) {
  return {reinterpret_cast<const char *>(&value), sizeof value};
}

/// Mirrors the reader in runtime/manifest.c.
class ManifestEncoder {
public:
  explicit ManifestEncoder(const ArtefactImage &image) : image(image) {}

  std::string encode(const std::vector<PlacedPartition> &partitions) && {
    put(image.architecture, image.cpuFeatures, image.symbolNames, image.requirements, image.values,
        image.inputs, image.outputs, partitions, image.metadata);
    return std::move(bytes);
  }

private:
  template <typename... Fields>
  void put(const Fields &...fields) {
    (append(fields), ...);
  }

  template <typename List>
  void appendList(const List &items) {
    put(static_cast<uint32_t>(items.size()));
    for (const auto &item : items)
      put(item);
  }

  template <typename T>
  void append(const std::vector<T> &items) {
    appendList(items);
  }
  void append(const Shape &shape) { appendList(shape); }
  void append(uint32_t number) { bytes += bytesOf(number); }
  void append(uint64_t number) { bytes += bytesOf(number); }
  void append(const std::string &text) {
    put(static_cast<uint32_t>(text.size()));
    bytes += text;
  }
  void append(Range range) { put(range.offset, range.size); }
  void append(const Dim::Step &step) {
    put(static_cast<uint32_t>(opcodeOf(step)), static_cast<uint64_t>(step.value));
  }
  void append(const Dim &dim) {
    if (dependsOnData(dim, image.symbolNames))
      put(std::string("?"), std::vector<Dim::Step>());
    else
      put(dim.str(), dim.postfix());
  }
  void append(const Requirement &requirement) {
    put(requirement.expression, static_cast<uint32_t>(requirement.mustBeZero), requirement.message);
  }
  void append(const ValueInfo &value) {
    put(value.name, formatBoundaryShape(value.shape, image.symbolNames), static_cast<uint32_t>(value.part),
        static_cast<uint32_t>(value.type), value.shape);
  }
  void append(const PlacedPartition &placed) {
    const PartitionImage &partition = *placed.image;
    put(partition.executor, placed.code, tenon_checksum(partition.code.data(), partition.code.size()),
        placed.weights, partition.inputs, partition.outputs, partition.errorMessages);
  }

  const ArtefactImage &image;
  std::string bytes;
};

Expected<PlacedPartition> writePartition(const PartitionImage &partition, OutputFile &file) {
  TENON_CHECK(file.alignTo(TENON_FORMAT_ALIGNMENT));
  Range code{file.size(), partition.code.size()};
  TENON_CHECK(file.write(partition.code));
  if (!partition.writeWeights)
    return PlacedPartition{&partition, code, {}};
  TENON_CHECK(file.alignTo(TENON_FORMAT_ALIGNMENT));
  uint64_t start = file.size();
  TENON_CHECK(partition.writeWeights(file));
  return PlacedPartition{&partition, code, {start, file.size() - start}};
}

Error checkManifest(const std::string &manifest, uint64_t offset) {
  if (manifest.size() > UINT32_MAX)
    return badInput("the model's names and schedule take more than the 4 GiB that an artefact allows");
  std::unique_ptr<tenon_error, void (*)(tenon_error *)> refusal(
      tenon_manifest_check(manifest.data(), manifest.size(), offset), tenon_error_release);
  if (refusal && tenon_error_code_of(refusal.get()) == TENON_ERROR_RESOURCES)
    return badInput("{}", tenon_error_message(refusal.get()));
  return refusal ? internalFault("{}", tenon_error_message(refusal.get())) : Error::success();
}

} // namespace

Error writeArtefact(const ArtefactImage &image, const std::string &path) {
  std::unique_ptr<OutputFile> file = TENON_TRY(OutputFile::create(path));
  std::vector<PlacedPartition> partitions;
  partitions.reserve(image.partitions.size());
  for (const PartitionImage &partition : image.partitions)
    partitions.push_back(TENON_TRY(writePartition(partition, *file)));

  std::string manifest = ManifestEncoder(image).encode(partitions);
  TENON_CHECK(checkManifest(manifest, file->size()));
  tenon_trailer trailer{file->size(), tenon_checksum(manifest.data(), manifest.size()),
                        static_cast<uint32_t>(manifest.size()), TENON_FORMAT_VERSION, TENON_FORMAT_MAGIC};
  TENON_CHECK(file->write(manifest));
  TENON_CHECK(file->write(bytesOf(trailer)));
  return file->commit();
}

} // namespace tenon
