#include "artefact/LoadedArtefact.h"

#include "runtime/format.h"
#include "support/Files.h"

#include <llvm/ADT/ScopeExit.h>
#include <llvm/Support/FileSystem.h>

#include <cstdlib>

namespace tenon {
namespace {

/// Takes over `error`.
Error toError(tenon_error *error) {
  if (!error)
    return Error::success();
  llvm::scope_exit releaser([&] { tenon_error_release(error); });
  return makeError(tenon_error_code_of(error) == TENON_ERROR_INTERNAL ? Blame::Tenon : Blame::Input,
                   tenon_error_message(error));
}

/// Each dimension that depends on the data gets a symbol of its own, from `nextSymbol` on.
Expected<ValueInfo> toValueInfo(const tenon_value_info *info, int64_t &nextSymbol) {
  ValueInfo value{tenon_info_name(info), static_cast<ElementType>(tenon_info_type(info)), {}};
  for (size_t axis = 0; axis < tenon_info_rank(info); ++axis) {
    const llvm::StringRef text = tenon_info_dimension(info, axis);
    std::optional<Dim> dim = text == "?" ? Dim::symbol(nextSymbol++) : Dim::parse(text);
    if (!dim)
      return badInput("dimension {} of '{}' in the artefact cannot be read", axis, value.name);
    value.shape.push_back(*dim);
  }
  return value;
}

Expected<ArtefactDescription> toDescription(const tenon_description *source) {
  ArtefactDescription description{.formatVersion = tenon_format_version(source),
                                  .architecture = tenon_architecture(source),
                                  .metadata = tenon_metadata(source)};
  for (size_t i = 0; i < tenon_cpu_feature_count(source); ++i)
    description.cpuFeatures.emplace_back(tenon_cpu_feature(source, i));
  for (size_t i = 0; i < tenon_symbol_count(source); ++i)
    description.symbolNames.emplace_back(tenon_symbol_name(source, i));
  auto nextSymbol = static_cast<int64_t>(description.symbolNames.size());
  for (size_t i = 0; i < tenon_input_count(source); ++i)
    description.inputs.push_back(TENON_TRY(toValueInfo(tenon_input(source, i), nextSymbol)));
  for (size_t i = 0; i < tenon_output_count(source); ++i)
    description.outputs.push_back(TENON_TRY(toValueInfo(tenon_output(source, i), nextSymbol)));
  return description;
}

/// The values point into `tensors`.
std::vector<tenon_value> toValues(std::vector<Tensor> &tensors) {
  std::vector<tenon_value> values;
  values.reserve(tensors.size());
  for (Tensor &tensor : tensors)
    values.push_back({TENON_TENSOR, static_cast<int32_t>(tensor.type()), tensor.shape().size(),
                      tensor.shape().data(), tensor.mutableBytes(), tensor.byteSize()});
  return values;
}

/// Small inputs can ask for a vast output, so running out of memory is an error and not a crash.
Expected<Tensor> allocateOutput(const ValueInfo &info, const tenon_value &output) {
  constexpr size_t cacheLine = 64;
  llvm::ArrayRef<int64_t> shape(output.shape, output.rank);
  size_t bytes = elementCount(shape) * byteSizeOf(info.type);
  std::shared_ptr<void> memory(std::aligned_alloc(cacheLine, (bytes / cacheLine + 1) * cacheLine), std::free);
  if (!memory)
    return badInput("out of memory: output '{}' of shape {} needs {} bytes", info.name, formatExtents(shape),
                    bytes);
  return Tensor::borrow(info.type, shape, memory.get(), memory);
}

} // namespace

bool isArtefact(const std::string &path) {
  // Looking into a pipe would use up its contents.
  if (!llvm::sys::fs::is_regular_file(path))
    return false;
  auto file = llvm::expectedToOptional(MappedFile::open(path));
  if (!file)
    return false;
  uint64_t magic = TENON_FORMAT_MAGIC;
  std::string_view contents = (*file)->contents();
  return contents.starts_with("\177ELF") ||
         contents.ends_with({reinterpret_cast<const char *>(&magic), sizeof magic});
}

Expected<ArtefactDescription> describeArtefact(const std::string &path) {
  tenon_description *description = nullptr;
  TENON_CHECK(toError(tenon_describe(path.c_str(), &description)));
  llvm::scope_exit releaser([&] { tenon_description_release(description); });
  return toDescription(description);
}

Expected<std::unique_ptr<LoadedArtefact>> LoadedArtefact::load(const std::string &path, int threads) {
  std::unique_ptr<LoadedArtefact> loaded(new LoadedArtefact);
  TENON_CHECK(toError(tenon_model_load(path.c_str(), &loaded->model)));
  TENON_CHECK(toError(tenon_context_create(loaded->model, threads, &loaded->context)));
  loaded->described = TENON_TRY(toDescription(tenon_model_description(loaded->model)));
  return loaded;
}

LoadedArtefact::~LoadedArtefact() {
  tenon_context_release(context);
  tenon_model_release(model);
}

int LoadedArtefact::threadCount() const { return tenon_context_thread_count(context); }

Expected<std::vector<Tensor>> LoadedArtefact::run(llvm::ArrayRef<Tensor> newInputs) {
  TENON_CHECK(bind(newInputs));
  TENON_CHECK(runBound());
  // Unbinding keeps a later `runBound` from overwriting the caller's results.
  for (auto [output, value] : llvm::zip(outputs, outputValues))
    if (value.flags & TENON_VALUE_CONTEXT_OWNED) {
      Tensor copy(output.type(), output.shape());
      std::copy_n(output.bytes(), output.byteSize(), copy.mutableBytes());
      output = copy;
    }
  outputValues.clear();
  return std::exchange(outputs, {});
}

Error LoadedArtefact::bind(llvm::ArrayRef<Tensor> newInputs) {
  inputs = newInputs.vec();
  for (Tensor &input : inputs)
    input = input.aligned();
  inputValues = toValues(inputs);
  outputs.clear();
  outputValues.clear();

  std::vector<tenon_value> shapes(described.outputs.size());
  TENON_CHECK(
      toError(tenon_prepare(context, inputValues.data(), inputValues.size(), shapes.data(), shapes.size())));
  for (auto [info, value] : llvm::zip(described.outputs, shapes)) {
    const bool known = !llvm::is_contained(llvm::ArrayRef(value.shape, value.rank), TENON_DYNAMIC);
    outputs.push_back(known ? TENON_TRY(allocateOutput(info, value)) : Tensor());
    value.data = outputs.back().mutableBytes();
    value.capacity = outputs.back().byteSize();
  }
  outputValues = std::move(shapes);
  return Error::success();
}

Error LoadedArtefact::runBound() {
  if (outputValues.size() != described.outputs.size())
    return internalFault("an artefact was run with no inputs bound");
  TENON_CHECK(toError(
      tenon_run(context, inputValues.data(), inputValues.size(), outputValues.data(), outputValues.size())));
  for (auto [info, output, value] : llvm::zip(described.outputs, outputs, outputValues))
    if (value.flags & TENON_VALUE_CONTEXT_OWNED)
      output = Tensor::borrow(info.type, {value.shape, value.rank}, value.data, nullptr);
  return Error::success();
}

void LoadedArtefact::setObserver(Observer newObserver) {
  observer = std::move(newObserver);
  tenon_observer forward = [](void *user, size_t, int64_t step, void *const *buffers) {
    (*static_cast<Observer *>(user))(step, buffers);
  };
  tenon_context_set_observer(context, observer ? forward : nullptr, &observer);
}

} // namespace tenon
