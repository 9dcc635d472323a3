// A loadable that passes the checks is also run, since they are all that keeps the simulator in its memory.

#include "driver/Loadable.h"

#include "fuzz/formats/Compiled.h"
#include "fuzz/formats/Models.h"
#include "nvdla/format/Loadable.h"

namespace tenon::parsers {
namespace {

using Ints = std::vector<int64_t>;

bool isQuickToRun(const nvdla::Program &program) {
  constexpr uint64_t most = 1 << 20;
  return program.memoryBytes() < most &&
         llvm::all_of(
             program.layers(),
             [](const nvdla::Layer &layer) {
               const nvdla::Estimate &cost = layer.estimate;
               return std::max({cost.cycles, cost.multiplyAdds, cost.bytesRead, cost.bytesWritten}) < most;
             });
}

Error readAndRun(const std::string &path, const std::string &config) {
  const LoadableFile file = TENON_TRY(readLoadable(path, config));
  touch(file.program.listing());
  if (!file.metadata.empty())
    TENON_CHECK(inspectCompiled(path, {.config = config}));
  if (!isQuickToRun(file.program))
    return Error::success();
  std::vector<Tensor> inputs;
  for (const ValueInfo &input : signatureOf(file.program).inputs)
    inputs.emplace_back(input.type, *staticExtents(input.shape));
  const auto simulated = TENON_TRY(SimulatedLoadable::create(file.program, 1));
  return simulated->run(inputs, [](const nvdla::Layer &, const nvdla::LayerResult &) {}).takeError();
}

std::optional<nvdla::Loadable> containerOf(std::string_view bytes) {
  auto loadable = nvdla::readLoadable({reinterpret_cast<const uint8_t *>(bytes.data()), bytes.size()});
  return loadable.ok() ? std::optional(std::move(*loadable)) : std::nullopt;
}

std::string bytesOf(const nvdla::Loadable &loadable) {
  auto bytes = nvdla::writeLoadable(loadable);
  return {(*bytes).begin(), (*bytes).end()};
}

/// As another compiler would have written it.
std::string withoutNotes(const std::string &bytes) {
  nvdla::Loadable loadable = *containerOf(bytes);
  std::erase_if(loadable.blobs, [](const nvdla::Blob &blob) { return blob.name.starts_with("tenon"); });
  return bytesOf(loadable);
}

/// Between them they use each engine that Tenon writes operations for.
Payloads seedsFor(const std::string &config, Seeds seeds) {
  const draft::Node conv{"Conv", {"w", "b"}, {}, {{"pads", Ints{1, 1, 1, 1}}}};
  const draft::Node average{"AveragePool", {}, {}, {{"kernel_shape", Ints{3, 3}}}};
  std::vector<draft::Model> models{chainOf({conv, {"Relu"}, average})};
  if (seeds == Seeds::All && config == "nv_full")
    models.insert(models.end(),
                  {smallNetwork(), chainOf({conv, {"Add", {"x"}}, {"Sigmoid"}}),
                   chainOf({{"Mul", {"x"}}, {"Tanh"}}), chainOf({{"LRN", {}, {}, {{"size", int64_t{3}}}}}),
                   chainOf({{"Concat", {"x"}, {}, {{"axis", int64_t{1}}}}}),
                   chainOf({{"ConvTranspose", {"w"}, {}, {{"strides", Ints{2, 2}}}}}),
                   chainOf({{"GlobalAveragePool"}, {"Flatten"}, {"Softmax"}})});
  const std::string scales = scratchFile("scales.txt", "x: 0.05\ny0: 0.05\ny1: 0.05\ny2: 0.05\n");
  Payloads payloads;
  for (const draft::Model &model : models) {
    CompileOptions options{.target = "nvdla", .precision = "fp16", .config = config};
    if (config != "nv_full")
      options = {.target = "nvdla", .precision = "int8", .calibration = scales, .config = config};
    payloads.push_back(compiled(model, options, "seed.nvdla"));
    payloads.push_back(withoutNotes(payloads.back()));
    if (&model == models.data()) {
      options.targetOptions["input-layout"] = "image";
      payloads.push_back(withoutNotes(compiled(model, options, "seed.nvdla")));
    }
  }
  return payloads;
}

template <typename Number>
void change(Number &number, Mutation &mutation) {
  number = static_cast<Number>(mutation.integer(static_cast<int64_t>(number)));
}

void changeTables(nvdla::Loadable &loadable, Mutation &mutation) {
  const size_t choice = mutation.below(4);
  if (choice == 0 && !loadable.memories.empty()) {
    change(mutation.oneOf(loadable.memories).size, mutation);
  } else if (choice == 1 && !loadable.addresses.empty()) {
    nvdla::Address &address = mutation.oneOf(loadable.addresses);
    change(mutation.oneIn(2) ? address.offset : address.size, mutation);
  } else if (!loadable.tensors.empty()) {
    nvdla::TensorDescriptor &tensor = mutation.oneOf(loadable.tensors);
    const std::array extents{&tensor.n, &tensor.c, &tensor.h, &tensor.w};
    if (choice == 2)
      change(*mutation.oneOf(extents), mutation);
    else
      change(tensor.strides[mutation.below(3)], mutation);
  }
}

/// Most of the file is the container, weights and notes, and most of the checks are of the descriptors.
void mutateLoadable(std::string &payload, Mutation &mutation) {
  std::optional<nvdla::Loadable> loadable = mutation.oneIn(6) ? std::nullopt : containerOf(payload);
  if (!loadable || loadable->blobs.empty())
    return mutateInPlace(payload, mutation);
  nvdla::Blob *blob = &mutation.oneOf(loadable->blobs);
  for (int attempt = 0; attempt < 3 && blob->kind < nvdla::BlobKind::Operations; ++attempt)
    blob = &mutation.oneOf(loadable->blobs);
  std::string data(blob->data.begin(), blob->data.end());
  if (mutation.oneIn(8))
    changeTables(*loadable, mutation);
  else if (blob->name.starts_with("tenon"))
    mutateText(data, mutation);
  else
    mutateInPlace(data, mutation);
  blob->data.assign(data.begin(), data.end());
  payload = bytesOf(*loadable);
}

} // namespace

Formats loadableFormats() {
  Formats formats;
  for (const std::string config : {"nv_full", "nv_large", "nv_small"})
    formats.push_back(
        {config + ".nvdla",
         [=](std::string_view bytes) { return readAndRun(scratchFile("model.nvdla", bytes), config); },
         [=](Seeds seeds) { return seedsFor(config, seeds); }, mutateLoadable});
  return formats;
}

} // namespace tenon::parsers
