// What is read of an artefact without loading its code. Checksums guard most of a file, so the manifest and
// the metadata are also fuzzed alone, and get their checksums in the harness.

#include "artefact/ArtefactWriter.h"
#include "artefact/LoadedArtefact.h"
#include "cuda/format/Program.h"
#include "draft/Encoding.h"
#include "driver/Assembly.h"
#include "driver/Inspection.h"
#include "driver/Replay.h"
#include "fuzz/formats/Compiled.h"
#include "fuzz/formats/Models.h"
#include "profile/StepRecords.h"
#include "runtime/format.h"

namespace tenon::parsers {
namespace {

Error readArtefact(std::string_view bytes) {
  const std::string path = scratchFile("model.so", bytes);
  // Only now is it known not to be a plug-in, which `inspect` would load.
  TENON_CHECK(describeArtefact(path).takeError());
  return inspectCompiled(path, {});
}

Error readManifest(std::string_view manifest) {
  const tenon_trailer trailer{0, tenon_checksum(manifest.data(), manifest.size()),
                              static_cast<uint32_t>(manifest.size()), TENON_FORMAT_VERSION,
                              TENON_FORMAT_MAGIC};
  return readArtefact(std::string(manifest) + bytesOfNumber(trailer));
}

/// It has each kind of value and of dimension.
std::string artefactWith(std::string code, std::string_view metadata) {
  using enum ElementType;
  const Dim n = Dim::symbol(0), m = Dim::symbol(1), open = Dim::symbol(2);
  const ArtefactImage image{.architecture = "x86_64",
                            .cpuFeatures = {"avx2"},
                            .symbolNames = {"n", "m"},
                            .requirements = {{n - m * 2, false, "n is too small"}},
                            .values = {{"x", Float32, {n, m}},
                                       {"y", Int8, {floorDiv(n * m + 1, 2), min(n, 3), max(n, m), open}},
                                       {"s", Bool, {}, Part::Present},
                                       {"s", Int64, {open, 2}, Part::Shapes},
                                       {"s", Float16, {open}, Part::Elements}},
                            .inputs = {0},
                            .outputs = {1, 2, 3, 4},
                            .partitions = {{"cpu", std::move(code), {}, {0}, {1, 2, 3, 4}, {"it failed"}}},
                            .metadata = std::string(metadata)};
  const std::string path = scratchFile("seed.so", "");
  llvm::cantFail(writeArtefact(image, path));
  return contentsOf(path);
}

Payloads manifestSeeds(Seeds /*seeds*/) {
  const std::string whole = artefactWith("", "{}");
  return {whole.substr(0, whole.size() - sizeof(tenon_trailer))};
}

Payloads metadataSeeds(Seeds seeds) {
  const std::string table = scratchFile("table.txt", "x: 0.1\ny0: 0.2\ny1: 0.2\ny2: 0.2\ny3: 0.2\ny4: 0.3\n");
  std::vector<CompileOptions> choices{{}};
  if (seeds == Seeds::All)
    choices.insert(choices.end(),
                   {{.target = "nvdla", .precision = "fp16"}, {.precision = "int8", .calibration = table}});
  Payloads texts;
  for (const CompileOptions &options : choices) {
    const std::string path = scratchFile("seed.so", compiled(smallNetwork(), options, "seed.so"));
    texts.push_back(llvm::cantFail(describeArtefact(path)).metadata);
  }
  return texts;
}

Error readGpuProgram(std::string_view bytes) {
  auto program = cuda::readProgram(bytes);
  if (!program.ok())
    return badInput("it is refused");
  return cuda::writeProgram(*program) == bytes ? Error::success()
                                               : internalFault("it is written back differently");
}

Payloads gpuSeeds(Seeds /*seeds*/) {
  using namespace cuda;
  using enum Term::Kind;
  const Formula size(std::vector<Term>{{Symbol, 0}, {Constant, 4}, {Multiply}}),
      shared(std::vector<Term>{{Shared, 0}});
  const Buffer input{Buffer::Space::Input, 0, 0, shared}, output{Buffer::Space::Output, 0, 0, shared};
  const Step step{.source = "node",
                  .buffers = {input, {Buffer::Space::TripNumber, 0, 0, 8}, output},
                  .launches = {{"kernel"}},
                  .libraryCall = {1}};
  return {writeProgram({.symbolCount = 1,
                        .shared = {size},
                        .inputBytes = {shared},
                        .outputBytes = {shared},
                        .commands = {Check{size}, Loop{2, {step, Copy{input, output, true}}}},
                        .architectures = {90},
                        .source = "source",
                        .module = "module"})};
}

} // namespace

std::string compiled(const draft::Model &model, const CompileOptions &options, const std::string &name) {
  const std::string path = scratchFile(name, "");
  if (const auto error = compile(scratchFile("seed.onnx", draft::encode(model)), path, options))
    throw std::runtime_error("cannot compile a seed: " + error->message);
  return contentsOf(path);
}

Error inspectCompiled(const std::string &path, const CompileOptions &options) {
  const auto report = TENON_TRY(inspect(path, options));
  const auto textOf = [](const nlohmann::ordered_json &json) {
    return json.dump(-1, ' ', false, nlohmann::ordered_json::error_handler_t::replace);
  };
  touch(textOf(report));
  const std::string metadata = report.contains("compilation") ? textOf(report["compilation"]) : "";
  if (const std::optional<Replay> replay = recordedReplay(metadata))
    touch(textOf(describeReplay(*replay)));
  recordedSteps(metadata);
  recordedPlacement(metadata);
  return unlessBadInput(profile::readStepRecords(metadata, 1).takeError());
}

Formats artefactFormats() {
  return {{"model.so", readArtefact, [](Seeds) { return Payloads{artefactWith("\177ELF", "{}")}; }},
          {"manifest", readManifest, manifestSeeds},
          {"metadata.json", [](std::string_view text) { return readArtefact(artefactWith("", text)); },
           metadataSeeds, mutateText},
          {"gpu-program", readGpuProgram, gpuSeeds}};
}

} // namespace tenon::parsers
