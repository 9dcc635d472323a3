#include "artefact/LoadedArtefact.h"

#include "artefact/RecordVersion.h"
#include "runtime/format.h"
#include "runtime/partitions.h"
#include "support/Files.h"
#include "support/JsonDepth.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>

#include <cstdlib>

namespace tenon {
namespace {

/// Each dimension that depends on the data gets a symbol of its own, from `nextSymbol` on.
Error appendParts(const tenon_value_info *info, int64_t &nextSymbol, std::vector<ValueInfo> &parts) {
  const auto kind = static_cast<ValueKind>(tenon_info_kind(info));
  const auto rank = static_cast<int64_t>(tenon_info_rank(info));
  ValueInfo value{tenon_info_name(info),
                  static_cast<ElementType>(tenon_info_type(info)),
                  {},
                  isOptional(kind) ? Part::Tensor : Part::Whole};
  if (isOptional(kind))
    parts.push_back({value.name, ElementType::Bool, {}, Part::Present});
  if (isSequence(kind)) {
    parts.push_back({value.name, ElementType::Int64, {Dim::symbol(nextSymbol++), rank}, Part::Shapes});
    parts.push_back({value.name, value.type, {Dim::symbol(nextSymbol++)}, Part::Elements});
    return Error::success();
  }
  for (int64_t axis = 0; axis < rank; ++axis) {
    const llvm::StringRef text = tenon_info_dimension(info, axis);
    std::optional<Dim> dim = text == "?" ? Dim::symbol(nextSymbol++) : Dim::parse(text);
    if (!dim)
      return badInput("dimension {} of '{}' in the artefact cannot be read", axis, value.name);
    value.shape.push_back(*dim);
  }
  parts.push_back(std::move(value));
  return Error::success();
}

Expected<ArtefactDescription> toDescription(const tenon_description *source, const std::string &path) {
  TENON_CHECK(withContext(recordHeading.check(tenon_metadata(source)), path));
  TENON_CHECK(withContext(checkJsonDepth(tenon_metadata(source), "the record of its compilation"), path));
  ArtefactDescription description{.formatVersion = tenon_format_version(source),
                                  .architecture = tenon_architecture(source),
                                  .metadata = tenon_metadata(source)};
  for (size_t i = 0; i < tenon_cpu_feature_count(source); ++i)
    description.cpuFeatures.emplace_back(tenon_cpu_feature(source, i));
  for (size_t i = 0; i < tenon_symbol_count(source); ++i)
    description.symbolNames.emplace_back(tenon_symbol_name(source, i));
  auto nextSymbol = static_cast<int64_t>(description.symbolNames.size());
  for (size_t i = 0; i < tenon_input_count(source); ++i)
    TENON_CHECK(appendParts(tenon_input(source, i), nextSymbol, description.inputs));
  for (size_t i = 0; i < tenon_output_count(source); ++i)
    TENON_CHECK(appendParts(tenon_output(source, i), nextSymbol, description.outputs));
  PartitionCode code;
  while (const char *executor =
             tenon_partition_code(source, description.partitions.size(), &code.offset, &code.size))
    description.partitions.push_back({executor, code.offset, code.size});
  return description;
}

/// The value points into `parts`.
Expected<tenon_value> toValue(const Port &port, llvm::MutableArrayRef<Tensor> parts) {
  Tensor &payload = parts[port.last()];
  tenon_value value{static_cast<int32_t>(port.kind), static_cast<int32_t>(payload.type()),
                    payload.shape().size(),          payload.shape().data(),
                    payload.mutableBytes(),          payload.byteSize()};
  if (isOptional(port.kind))
    value.present = parts[port.first].size() == 1 && parts[port.first].getInteger(0) != 0;
  if (isSequence(port.kind)) {
    const Tensor &shapes = parts[port.last() - 1];
    if (shapes.type() != ElementType::Int64 || shapes.rank() != 2)
      return badInput("the shapes of input '{}' must be an int64 matrix, not {}", port.name,
                      shapes.describe());
    value.count = shapes.shape()[0];
    value.rank = shapes.shape()[1];
    value.shape = shapes.elements<int64_t>().data();
  }
  return value;
}

/// Points the parts of an output at what the context holds of it.
void borrowParts(const Port &port, const tenon_value &value, llvm::MutableArrayRef<Tensor> parts) {
  // The low byte comes first.
  if (isOptional(port.kind))
    parts[port.first] = Tensor::borrow(ElementType::Bool, {}, &value.present, nullptr);
  if (isSequence(port.kind)) {
    const Extents table{static_cast<int64_t>(value.count), static_cast<int64_t>(value.rank)};
    const auto length = static_cast<int64_t>(value.present ? value.capacity / byteSizeOf(port.type) : 0);
    parts[port.last() - 1] = Tensor::borrow(ElementType::Int64, table, value.shape, nullptr);
    parts[port.last()] = Tensor::borrow(port.type, {length}, value.data, nullptr);
  } else if (value.flags & TENON_VALUE_CONTEXT_OWNED) {
    parts[port.last()] = Tensor::borrow(port.type, {value.shape, value.rank}, value.data, nullptr);
  }
}

Tensor copyOf(const Tensor &tensor) {
  Tensor copy(tensor.type(), tensor.shape());
  std::copy_n(tensor.bytes(), tensor.byteSize(), copy.mutableBytes());
  return copy;
}

/// Small inputs can ask for a vast output, so running out of memory is an error and not a crash.
Expected<Tensor> allocateOutput(const Port &info, const tenon_value &output) {
  constexpr size_t cacheLine = 64;
  llvm::ArrayRef<int64_t> shape(output.shape, output.rank);
  size_t bytes = elementCount(shape) * byteSizeOf(info.type);
  std::shared_ptr<void> memory(std::aligned_alloc(cacheLine, (bytes / cacheLine + 1) * cacheLine), std::free);
  if (!memory)
    return badInput("out of memory: output '{}' of shape {} needs {} bytes", info.name, formatExtents(shape),
                    bytes);
  return Tensor::borrow(info.type, shape, memory.get(), memory);
}

/// Null unless it is a regular file: looking into a pipe would use up its contents.
std::shared_ptr<const MappedFile> peek(const std::string &path) {
  return llvm::sys::fs::is_regular_file(path)
             ? llvm::expectedToOptional(MappedFile::open(path)).value_or(nullptr)
             : nullptr;
}

bool endsAsArtefact(std::string_view contents) {
  const uint64_t magic = TENON_FORMAT_MAGIC;
  return contents.ends_with({reinterpret_cast<const char *>(&magic), sizeof magic});
}

} // namespace

Error toError(tenon_error *error) {
  if (!error)
    return Error::success();
  llvm::scope_exit releaser([&] { tenon_error_release(error); });
  return makeError(tenon_error_code_of(error) == TENON_ERROR_INTERNAL ? Blame::Tenon : Blame::Input,
                   tenon_error_message(error));
}

bool isLoadable(const std::string &path) {
  const auto file = peek(path);
  const std::string_view contents = file ? file->contents() : "";
  // An artefact starts with its first partition, which may be a loadable.
  if (endsAsArtefact(contents))
    return false;
  // The format has no signature. It starts with the small, aligned offset of its first table, which no other
  // file that Tenon reads does.
  return llvm::StringRef(path).ends_with_insensitive(".nvdla") ||
         (contents.size() > 4 && contents[0] != 0 && contents[0] % 4 == 0 &&
          contents.find_first_not_of('\0', 1) >= 4);
}

bool isArtefact(const std::string &path) {
  const auto file = peek(path);
  return isLoadable(path) ||
         (file && (file->contents().starts_with("\177ELF") || file->contents().starts_with("TENONGPU") ||
                   endsAsArtefact(file->contents())));
}

Expected<ArtefactDescription> describeArtefact(const std::string &path) {
  tenon_description *description = nullptr;
  TENON_CHECK(toError(tenon_describe(path.c_str(), &description)));
  llvm::scope_exit releaser([&] { tenon_description_release(description); });
  return toDescription(description, path);
}

Expected<std::unique_ptr<LoadedArtefact>> LoadedArtefact::load(const std::string &path, int threads) {
  std::unique_ptr<LoadedArtefact> loaded(new LoadedArtefact);
  TENON_CHECK(toError(tenon_model_load(path.c_str(), &loaded->model)));
  TENON_CHECK(toError(tenon_context_create(loaded->model, threads, &loaded->context)));
  loaded->described = TENON_TRY(toDescription(tenon_model_description(loaded->model), path));
  loaded->inputPorts = portsOf(loaded->described.inputs);
  loaded->outputPorts = portsOf(loaded->described.outputs);
  return loaded;
}

LoadedArtefact::~LoadedArtefact() {
  tenon_context_release(context);
  tenon_model_release(model);
}

int LoadedArtefact::threadCount() const { return tenon_context_thread_count(context); }

std::string_view LoadedArtefact::codeOf(const PartitionCode &partition) const {
  return {static_cast<const char *>(tenon_model_file(model)) + partition.offset, partition.size};
}

Expected<std::vector<Tensor>> LoadedArtefact::run(llvm::ArrayRef<Tensor> newInputs) {
  TENON_CHECK(bind(newInputs));
  TENON_CHECK(runBound());
  for (auto [port, value] : llvm::zip(outputPorts, outputValues))
    for (size_t part = port.first; part <= port.last(); ++part)
      if (part != port.last() || (value.flags & TENON_VALUE_CONTEXT_OWNED))
        outputs[part] = copyOf(outputs[part]);
  // Unbinding keeps a later `runBound` from overwriting the caller's results.
  outputValues.clear();
  return std::exchange(outputs, {});
}

Error LoadedArtefact::bind(llvm::ArrayRef<Tensor> newInputs) {
  inputs = newInputs.vec();
  inputValues.clear();
  outputValues.clear();
  if (const size_t count = described.inputs.size(); inputs.size() != count)
    return badInput("the model has {} input{}, but the run was given {}", count, count == 1 ? "" : "s",
                    inputs.size());
  for (Tensor &input : inputs)
    input = input.aligned();
  for (const Port &port : inputPorts)
    inputValues.push_back(TENON_TRY(toValue(port, inputs)));

  outputs.assign(described.outputs.size(), Tensor());
  std::vector<tenon_value> values(outputPorts.size());
  TENON_CHECK(
      toError(tenon_prepare(context, inputValues.data(), inputValues.size(), values.data(), values.size())));
  for (auto [port, value] : llvm::zip(outputPorts, values))
    if (!isSequence(port.kind) &&
        !llvm::is_contained(llvm::ArrayRef(value.shape, value.rank), TENON_DYNAMIC)) {
      Tensor &output = outputs[port.last()] = TENON_TRY(allocateOutput(port, value));
      value.data = output.mutableBytes();
      value.capacity = output.byteSize();
    }
  outputValues = std::move(values);
  return Error::success();
}

Error LoadedArtefact::runBound() {
  if (outputValues.size() != outputPorts.size())
    return internalFault("an artefact was run with no inputs bound");
  TENON_CHECK(toError(
      tenon_run(context, inputValues.data(), inputValues.size(), outputValues.data(), outputValues.size())));
  for (auto [port, value] : llvm::zip(outputPorts, outputValues))
    borrowParts(port, value, outputs);
  return Error::success();
}

void LoadedArtefact::setObserver(Observer newObserver) {
  observer = std::move(newObserver);
  tenon_observer forward = [](void *user, size_t partition, int64_t step, void *const *buffers) {
    auto *artefact = static_cast<LoadedArtefact *>(user);
    artefact->observed = partition;
    artefact->observer(step, buffers);
  };
  tenon_context_set_observer(context, observer ? forward : nullptr, this);
}

} // namespace tenon
