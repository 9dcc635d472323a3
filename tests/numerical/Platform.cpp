#include "Platform.h"

#include "driver/Compilation.h"
#include "targets/cpu/machine/Machine.h"

#include <llvm/Support/Program.h>

#include <cstring>

namespace tenon::numerical {
namespace {

/// Runs an AArch64 artefact through examples/run_model.c, under qemu-user.
class Emulated : public Executable {
public:
  Emulated(std::unique_ptr<TemporaryFolder> folder, Signature signature)
      : folder(std::move(folder)), values(std::move(signature)) {}

  Signature signature() const override { return values; }

  Expected<std::vector<Tensor>> run(llvm::ArrayRef<Tensor> inputs) override {
    std::vector<std::string> command{TENON_QEMU, "-L", TENON_AARCH64_ROOT, TENON_AARCH64_RUNNER,
                                     folder->pathOf("model.so")};
    for (auto [index, input] : llvm::enumerate(inputs)) {
      command.push_back(folder->pathOf(fmt::format("input{}", index)));
      TENON_CHECK(
          writeFile(command.back(), {reinterpret_cast<const char *>(input.bytes()), input.byteSize()}));
    }
    for (size_t index = 0; index < values.outputs.size(); ++index)
      command.push_back(outputPath(index));
    TENON_CHECK(execute(command));
    std::vector<Tensor> outputs;
    outputs.reserve(values.outputs.size());
    for (size_t index = 0; index < values.outputs.size(); ++index)
      outputs.push_back(TENON_TRY(readOutput(index)));
    return outputs;
  }

private:
  std::string outputPath(size_t index) const { return folder->pathOf(fmt::format("output{}", index)); }

  Error execute(const std::vector<std::string> &command) const {
    const std::string log = folder->pathOf("log");
    const std::vector<llvm::StringRef> words(command.begin(), command.end());
    const int status = llvm::sys::ExecuteAndWait(words.front(), words, std::nullopt, {"", "", log});
    if (status == 0)
      return Error::success();
    const auto message = TENON_TRY(MappedFile::open(log));
    return makeError(status == 2 ? Blame::Input : Blame::Tenon,
                     fmt::format("the emulated run ended with {}: {}", status, message->contents()));
  }

  Expected<Tensor> readOutput(size_t index) const {
    const auto file = TENON_TRY(MappedFile::open(outputPath(index)));
    Tensor tensor(values.outputs[index].type, staticExtents(values.outputs[index].shape).value());
    if (file->contents().size() != tensor.byteSize())
      return internalFault("output {} has {} bytes, but is {}", index, file->contents().size(),
                           tensor.describe());
    llvm::copy(file->contents(), reinterpret_cast<char *>(tensor.mutableBytes()));
    return tensor;
  }

  std::unique_ptr<TemporaryFolder> folder;
  Signature values;
};

std::string cpuWith(const std::string &unit) {
  if (unit == "neon")
    return "armv8-a";
  if (unit == "sse")
    return "x86-64-v2";
  return unit == "avx2" ? "x86-64-v3" : "x86-64-v4";
}

bool hostRuns(const std::string &cpuName) {
  const cpu::Machine host = llvm::cantFail(cpu::Machine::named("native"));
  const cpu::Machine wanted = llvm::cantFail(cpu::Machine::named(cpuName));
  return host.architecture == wanted.architecture &&
         llvm::all_of(wanted.features, [&](const std::string &feature) { return host.has(feature); });
}

} // namespace

std::vector<std::string> otherTunedUnits() {
  std::vector<std::string> units{"avx512", "avx2", "neon"};
  std::erase(units, llvm::cantFail(cpu::Machine::named("native")).vectors.name);
  return units;
}

Platform Platform::choose(const std::string &unit, bool symbolicShapes) {
  if (unit == "cuda")
    return {.cpu = "native", .gpu = true};
  if (hostRuns(cpuWith(unit)))
    return {.cpu = cpuWith(unit)};
  if (unit == "neon" && !symbolicShapes)
    return {.cpu = cpuWith(unit), .emulated = true};
  return {.cpu = "native", .tileFor = unit};
}

std::optional<std::string> Platform::whyUnavailable() const {
  if (emulated && std::string_view(TENON_AARCH64_RUNNER).empty())
    return "NEON code needs qemu-aarch64 and aarch64-linux-gnu-gcc here; install the packages in "
           "scripts/packages-cross.txt and configure again";
  return std::nullopt;
}

Expected<std::unique_ptr<Executable>> Platform::compile(const std::string &text, int level,
                                                        int threads) const {
  CompileOptions options{.precision = precision, .cpu = cpu, .tileFor = tileFor, .optimisationLevel = level};
  if (gpu) {
    options.target = "cuda";
    options.targetOptions["emulate"] = "true";
    options.fallback = false;
  }
  Graph graph = TENON_TRY(Graph::parse(text, "trial.mlir"));
  if (!emulated)
    return prepare(std::move(graph), options, threads);
  auto folder = TENON_TRY(TemporaryFolder::create());
  Signature signature = graph.signature();
  TENON_CHECK(compileGraph(graph, options, Stage::Artefact, folder->pathOf("model.so")));
  return std::make_unique<Emulated>(std::move(folder), std::move(signature));
}

std::string Platform::describe() const {
  if (gpu)
    return "--target cuda --emulate";
  return fmt::format("--cpu {}{}{}", cpu, tileFor.empty() ? "" : ", tiled for " + tileFor,
                     emulated ? ", emulated" : "");
}

} // namespace tenon::numerical
