// Reads the assembly of each vector unit's hot loops, which needs no processor that can run it.

#include "Layers.h"
#include "driver/Compilation.h"

#include <gtest/gtest.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Regex.h>

namespace tenon::numerical {
namespace {

struct InstructionSet {
  std::string unit, cpu;
  /// Patterns of a full-width multiply-add, and of a vector register's trip to or from the stack.
  std::string multiplyAdd, spill;

  friend std::ostream &operator<<(std::ostream &stream, const InstructionSet &set) {
    return stream << set.cpu;
  }
};

using Lines = std::vector<std::string>;

int64_t countMatches(const Lines &lines, const std::string &pattern) {
  const llvm::Regex regex(pattern);
  return llvm::count_if(lines, [&](const std::string &line) { return regex.match(line); });
}

std::vector<Lines> basicBlocksOf(llvm::StringRef assembly) {
  std::vector<Lines> blocks(1);
  for (const llvm::StringRef line : llvm::split(assembly, '\n')) {
    const llvm::StringRef text = line.trim();
    if (text.starts_with(".LBB") || text.starts_with("j") || text.starts_with("b.") || text.starts_with("cb"))
      blocks.emplace_back();
    blocks.back().push_back(text.str());
  }
  return blocks;
}

class Assembly : public testing::TestWithParam<InstructionSet> {
protected:
  static void expectTightLoop(Trial &trial, const std::string &precision = "fp32") {
    trial.finish();
    Graph graph = llvm::cantFail(Graph::parse(trial.text(), "trial.mlir"));
    const auto folder = llvm::cantFail(TemporaryFolder::create());
    const std::string path = folder->pathOf("model.s");
    llvm::cantFail(
        compileGraph(graph, {.precision = precision, .cpu = GetParam().cpu}, Stage::Assembly, path));
    const std::vector<Lines> blocks = basicBlocksOf(llvm::cantFail(MappedFile::open(path))->contents());

    // A product's loop fetches ahead. Winograd's transforms do not, and have more values than registers.
    auto multiplyAdds = [](const Lines &block) {
      return countMatches(block, "prefetch|prfm") > 0 ? countMatches(block, GetParam().multiplyAdd) : 0;
    };
    const Lines &hottest = *std::ranges::max_element(blocks, {}, multiplyAdds);
    SCOPED_TRACE(llvm::join(hottest, "\n"));
    // Two multipliers of latency four need eight independent sums.
    EXPECT_GE(multiplyAdds(hottest), 8);
    EXPECT_EQ(countMatches(hottest, GetParam().spill), 0);
  }
};

INSTANTIATE_TEST_SUITE_P(
    , Assembly,
    testing::Values(InstructionSet{"avx512", "x86-64-v4", "vfmadd.*%zmm", "mm.*%rsp|%rsp.*mm"},
                    InstructionSet{"avx2", "x86-64-v3", "vfmadd.*%ymm", "mm.*%rsp|%rsp.*mm"},
                    InstructionSet{"neon", "armv8-a", "fmla.*\\.4s", "q[0-9]+, \\[sp"}),
    [](const auto &test) { return test.param.unit; });

Value zeros(Trial &trial, const Extents &shape) {
  return trial.builder.constant(Tensor(ElementType::Float32, shape));
}

TEST_P(Assembly, AConvolutionKeepsItsTileInRegisters) {
  for (const int64_t size : {1, 3, 5}) {
    Trial trial(1, false);
    const Value input = trial.input(ElementType::Float32, {1, 128, 27 + size, 27 + size});
    const tn::DimsAttr none = trial.builder.dims({0, 0});
    trial.expect(trial.builder.make<tn::ConvOp>(input, zeros(trial, {128, 128, size, size}), Value(),
                                                Extents{1, 1}, Extents{1, 1}, none, none, 1, 0));
    expectTightLoop(trial);
  }
}

TEST_P(Assembly, AMatrixProductKeepsItsTileInRegisters) {
  Trial trial(1, false);
  const Value input = trial.input(ElementType::Float32, {240, 256});
  trial.expect(trial.builder.make<tn::MatMulOp>(input, zeros(trial, {256, 192}), false));
  expectTightLoop(trial);
}

TEST_P(Assembly, ALaterCompilationGivesTheSameBytes) {
  Trial trial(1, false);
  const Value input = trial.input(ElementType::Float32, {24, 64});
  trial.expect(trial.builder.make<tn::MatMulOp>(input, zeros(trial, {64, 48}), false));
  trial.finish();
  const auto folder = llvm::cantFail(TemporaryFolder::create());
  auto compile = [&] {
    Graph graph = llvm::cantFail(Graph::parse(trial.text(), "trial.mlir"));
    llvm::cantFail(compileGraph(graph, {.cpu = GetParam().cpu}, Stage::Artefact, folder->pathOf("model.so")));
    return std::string(llvm::cantFail(MappedFile::open(folder->pathOf("model.so")))->contents());
  };
  const std::string first = compile();
  EXPECT_TRUE(compile() == first);
}

class DotAssembly : public Assembly {};

INSTANTIATE_TEST_SUITE_P(, DotAssembly,
                         testing::Values(InstructionSet{"avx512", "znver4", "vdpbf16ps.*%zmm",
                                                        "mm.*%rsp|%rsp.*mm"},
                                         InstructionSet{"neon", "neoverse-v1", "bfdot", "q[0-9]+, \\[sp"}),
                         [](const auto &test) { return test.param.unit; });

TEST_P(DotAssembly, Bf16UsesTheDotInstruction) {
  Trial trial(1, false);
  const Value input = trial.input(ElementType::Float32, {240, 256});
  trial.expect(trial.builder.make<tn::MatMulOp>(input, zeros(trial, {256, 192}), false));
  expectTightLoop(trial, "bf16");
}

class IntegerAssembly : public Assembly {};

INSTANTIATE_TEST_SUITE_P(
    , IntegerAssembly,
    testing::Values(InstructionSet{"avx2", "x86-64-v3", "vpmaddwd.*%ymm", "mm.*%rsp|%rsp.*mm"},
                    InstructionSet{"avx512", "x86-64-v4", "vpmaddwd.*%zmm", "mm.*%rsp|%rsp.*mm"},
                    InstructionSet{"avxvnni", "alderlake", "vpdpbusd.*%ymm", "mm.*%rsp|%rsp.*mm"},
                    InstructionSet{"avx512vnni", "znver4", "vpdpbusd.*%zmm", "mm.*%rsp|%rsp.*mm"},
                    InstructionSet{"neon", "neoverse-n1", "sdot", "q[0-9]+, \\[sp"}),
    [](const auto &test) { return test.param.unit; });

TEST_P(IntegerAssembly, AProductKeepsItsTileInRegisters) {
  Trial trial(1, false);
  const Value input = trial.input(ElementType::UInt8, {240, 512});
  const Value weights = trial.builder.constant(Tensor(ElementType::Int32, {512, 192}));
  trial.expect(trial.builder.make<tn::MatMulOp>(input, weights, false));
  expectTightLoop(trial);
}

} // namespace
} // namespace tenon::numerical
