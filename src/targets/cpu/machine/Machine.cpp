#include "targets/cpu/machine/Machine.h"

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/TargetParser/AArch64TargetParser.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/TargetParser/Triple.h>
#include <llvm/TargetParser/X86TargetParser.h>

#include <array>
#include <fstream>

namespace tenon::cpu {
namespace {

/// The features that generated code gains from. Leaving out the rest lets an artefact run more widely.
constexpr auto usefulX86Features = std::to_array<llvm::StringLiteral>(
    {"sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx", "avx2", "fma", "f16c", "bmi", "bmi2", "avx512f",
     "avx512cd", "avx512vl", "avx512bw", "avx512dq"});

/// By LLVM's name, so that a model compiles to the same bytes wherever that name is given.
Caches cachesOf(llvm::StringRef tuning) {
  constexpr int64_t kibi = 1024;
  return llvm::StringSwitch<Caches>(tuning)
      .Cases({"haswell", "broadwell", "skylake"}, {32 * kibi, 256 * kibi})
      .Cases({"znver4", "skylake-avx512", "cascadelake", "cooperlake"}, {32 * kibi, 1024 * kibi})
      .Case("znver5", {48 * kibi, 1024 * kibi})
      .Cases({"icelake-server", "tigerlake", "alderlake", "raptorlake"}, {48 * kibi, 1280 * kibi})
      .Cases({"sapphirerapids", "emeraldrapids", "graniterapids"}, {48 * kibi, 2048 * kibi})
      .StartsWith("neoverse-", {64 * kibi, 1024 * kibi})
      .Default({});
}

Machine x86Machine(const std::string &tuning, llvm::function_ref<bool(llvm::StringRef)> hasFeature) {
  Machine machine{"x86_64", tuning, {}, {}, cachesOf(tuning)};
  for (const llvm::StringRef feature : usefulX86Features)
    if (hasFeature(feature))
      machine.features.push_back(feature.str());
  const char *narrow = machine.has("avx") ? "avx2" : "sse";
  machine.vectors = llvm::cantFail(VectorUnit::named(machine.has("avx512vl") ? "avx512" : narrow));
  machine.multipliesBf16 = machine.has("avx512vl") && hasFeature("avx512bf16");
  if (const char *dots = machine.has("avx512vl") ? "avx512vnni" : "avxvnni"; hasFeature(dots))
    machine.byteDotFeature = dots;
  return machine;
}

Machine armMachine(const std::string &tuning) {
  const std::optional<llvm::AArch64::CpuInfo> cpu = llvm::AArch64::parseCpu(tuning);
  auto has = [&](unsigned extension) { return cpu && cpu->getImpliedExtensions().test(extension); };
  return {"aarch64",
          tuning,
          {"neon"},
          llvm::cantFail(VectorUnit::named("neon")),
          cachesOf(tuning),
          has(llvm::AArch64::AEK_BF16),
          has(llvm::AArch64::AEK_DOTPROD) ? "dotprod" : ""};
}

Machine hostMachine() {
  const std::string tuning = llvm::sys::getHostCPUName().str();
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  if (llvm::Triple(llvm::sys::getProcessTriple()).isAArch64()) {
    Machine machine = armMachine(tuning);
    machine.multipliesBf16 = features.lookup("bf16");
    machine.byteDotFeature = features.lookup("dotprod") ? "dotprod" : "";
    return machine;
  }
  return x86Machine(tuning, [&](llvm::StringRef feature) { return features.lookup(feature); });
}

} // namespace

Expected<VectorUnit> VectorUnit::named(const std::string &name) {
  const std::array<VectorUnit, 4> units{{{"avx512", 64, 32, 4, 2},
                                         {"avx2", 32, 16, 1.8, 1.8},
                                         {"sse", 16, 16, 2, 2},
                                         {"neon", 16, 32, 4, 0.5}}};
  for (const VectorUnit &unit : units)
    if (unit.name == name)
      return unit;
  return badInput("unknown vector unit '{}'; choose avx512, avx2, sse or neon", name);
}

std::string Machine::bf16Feature() const {
  if (!multipliesBf16)
    return "";
  return architecture == "aarch64" ? "bf16" : "avx512bf16";
}

Expected<Machine> Machine::named(const std::string &name) {
  if (name == "native")
    return hostMachine();
  if (name == "armv8-a" || name == "aarch64")
    return armMachine("generic");
  if (llvm::X86::parseArchX86(name, /*Only64Bit=*/true) != llvm::X86::CK_None) {
    llvm::SmallVector<llvm::StringRef> listed;
    llvm::X86::getFeaturesForCPU(name, listed);
    llvm::StringMap<bool> features;
    for (const llvm::StringRef feature : listed) {
      features[feature] = true;
      llvm::X86::updateImpliedFeatures(feature, true, features);
    }
    return x86Machine(llvm::StringRef(name).starts_with("x86-64") ? "generic" : name,
                      [&](llvm::StringRef feature) { return features.lookup(feature); });
  }
  if (llvm::AArch64::parseCpu(name))
    return armMachine(name);
  return badInput(
      "unknown CPU '{}'; choose native, x86-64, x86-64-v2, x86-64-v3, x86-64-v4, armv8-a, or one of "
      "LLVM's names such as znver4, sapphirerapids or neoverse-n1",
      name);
}

std::string hostProcessorName() {
  std::string family = llvm::sys::getHostCPUName().str();
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);)
    if (line.starts_with("model name"))
      return fmt::format("{} ({})", llvm::StringRef(line).split(':').second.trim().str(), family);
  return family;
}

} // namespace tenon::cpu
