#include "driver/Loadable.h"

#include "artefact/RecordVersion.h"
#include "runtime/cpu_count.h"
#include "support/Files.h"
#include "support/JsonDepth.h"

#include <llvm/ADT/STLExtras.h>

namespace tenon {
namespace {

constexpr std::string_view metadataBlob = "tenon-compilation";

template <typename T>
Expected<T> checked(nvdla::Result<T> result) {
  if (!result.ok())
    return badInput("{}", result.message());
  return std::move(*result);
}

Error checked(const nvdla::Status &status) {
  return status.ok() ? Error::success() : badInput("{}", status.message());
}

std::span<const uint8_t> bytesOf(std::string_view text) {
  return {reinterpret_cast<const uint8_t *>(text.data()), text.size()};
}

ElementType typeOf(const nvdla::Port &port) {
  switch (port.type) {
  case nvdla::ValueType::Float16:
    return ElementType::Float16;
  case nvdla::ValueType::Float64:
    return ElementType::Float64;
  case nvdla::ValueType::Int8:
    return ElementType::Int8;
  case nvdla::ValueType::Uint8:
    return ElementType::UInt8;
  case nvdla::ValueType::Int16:
    return ElementType::Int16;
  case nvdla::ValueType::Float32:
    break;
  }
  return ElementType::Float32;
}

Error checkInput(const nvdla::Program &program, size_t index, const Tensor &given) {
  const nvdla::Port &port = program.inputs()[index];
  if (given.type() != typeOf(port))
    return badInput("input '{}' must have type {}, but has {}{}", port.name, nameOf(typeOf(port)),
                    nameOf(given.type()),
                    program.hasNote() ? "" : "; another compiler's loadable takes the device's type");
  Extents shape(port.shape.begin(), port.shape.end());
  if (!program.hasNote() && program.inputTensor(index).category == nvdla::DataCategory::Image &&
      given.rank() == std::ssize(shape) && given.shape()[1] > 0)
    shape[1] = std::min(shape[1], given.shape()[1]);
  if (!llvm::equal(given.shape(), shape))
    return badInput("input '{}' must have shape {}, but has {}", port.name, formatExtents(port.shape),
                    formatExtents(given.shape()));
  return Error::success();
}

Expected<LoadableFile> decode(std::string_view contents, const std::string &config) {
  const nvdla::Configuration *configuration = nvdla::findConfiguration(config);
  if (!config.empty() && !configuration)
    return badInput("there is no configuration '{}'; choose nv_full, nv_large or nv_small", config);
  nvdla::Loadable loadable = TENON_TRY(checked(nvdla::readLoadable(bytesOf(contents))));
  const nvdla::Blob *blob = loadable.findBlob(metadataBlob);
  if (!blob && loadable.findBlob(nvdla::Note::blobName))
    return badInput("the file has no manifest at its end: it is an artefact that was cut short");
  std::string metadata = blob ? std::string(blob->data.begin(), blob->data.end()) : "";
  TENON_CHECK(recordHeading.check(metadata));
  TENON_CHECK(checkJsonDepth(metadata, "the record of its compilation"));
  return LoadableFile{TENON_TRY(checked(nvdla::Program::load(std::move(loadable), {configuration}))),
                      std::move(metadata)};
}

} // namespace

Error writeLoadable(std::string_view code, const std::string &metadata, const std::string &path) {
  nvdla::Loadable loadable = TENON_TRY(checked(nvdla::readLoadable(bytesOf(code))));
  loadable.blobs.push_back({.name = std::string(metadataBlob), .data = {metadata.begin(), metadata.end()}});
  const std::vector<uint8_t> bytes = TENON_TRY(checked(nvdla::writeLoadable(loadable)));
  return writeFile(path, {reinterpret_cast<const char *>(bytes.data()), bytes.size()});
}

Expected<LoadableFile> readLoadable(const std::string &path, const std::string &config) {
  const auto file = TENON_TRY(MappedFile::open(path));
  Expected<LoadableFile> loadable = decode(file->contents(), config);
  if (!loadable)
    return withContext(loadable.takeError(), path);
  return loadable;
}

Expected<nvdla::Program> programOf(std::string_view code) {
  return checked(nvdla::Program::load(bytesOf(code), {}));
}

Expected<std::vector<nvdla::Program>> programsIn(const LoadedArtefact &artefact) {
  std::vector<nvdla::Program> programs;
  for (const PartitionCode &partition : artefact.description().partitions)
    if (partition.executor == "nvdla")
      programs.push_back(TENON_TRY(programOf(artefact.codeOf(partition))));
  return programs;
}

Signature signatureOf(const nvdla::Program &program) {
  Signature signature;
  for (const nvdla::Port &port : program.inputs())
    signature.inputs.push_back({port.name, typeOf(port), toShape(port.shape)});
  for (const nvdla::Port &port : program.outputs())
    signature.outputs.push_back({port.name, typeOf(port), toShape(port.shape)});
  return signature;
}

Expected<std::unique_ptr<SimulatedLoadable>> SimulatedLoadable::create(const nvdla::Program &program,
                                                                       int threads) {
  if (threads == 0)
    threads = tenon_host_cpu_count();
  nvdla::Device device = TENON_TRY(checked(nvdla::Device::create(program, threads)));
  return std::unique_ptr<SimulatedLoadable>(new SimulatedLoadable(program, std::move(device), threads));
}

Error SimulatedLoadable::setInputs(llvm::ArrayRef<Tensor> inputs) {
  if (const size_t count = loaded.inputs().size(); !inputs.empty() && inputs.size() != count)
    return badInput("the loadable has {} input{}, but the run was given {}", count, count == 1 ? "" : "s",
                    inputs.size());
  for (auto [index, input] : llvm::enumerate(inputs)) {
    TENON_CHECK(checkInput(loaded, index, input));
    const Tensor aligned = input.aligned();
    TENON_CHECK(checked(simulated.setInput(index, {aligned.bytes(), aligned.byteSize()})));
  }
  return Error::success();
}

Expected<std::vector<Tensor>> SimulatedLoadable::run(llvm::ArrayRef<Tensor> inputs,
                                                     const nvdla::Observer &observer) {
  TENON_CHECK(setInputs(inputs));
  simulated.run(observer);
  std::vector<Tensor> outputs;
  for (auto [index, port] : llvm::enumerate(loaded.outputs())) {
    Tensor &output = outputs.emplace_back(typeOf(port), port.shape);
    TENON_CHECK(checked(simulated.getOutput(index, {output.mutableBytes(), output.byteSize()})));
  }
  return outputs;
}

} // namespace tenon
