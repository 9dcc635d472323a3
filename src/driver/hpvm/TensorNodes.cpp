#include "driver/hpvm/Embedding.h"
#include "driver/hpvm/Program.h"
#include "hpvm/ir/Diagnostics.h"
#include "hpvm/transforms/Passes.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/FileSystem.h>

namespace tenon {
namespace {

using hpvm::TensorGroup;

/// Code reaches a program's data by offsets of 32 bits.
constexpr size_t mostEmbeddedBytes = size_t{1900} << 20;

/// Those of one graph are in their order.
Expected<std::vector<TensorGroup>> findGroups(Program &program) {
  hpvm::Diagnostics diagnostics(*program.mlirContext);
  hpvm::flattenGraphs(*program.graphs);
  if (mlir::failed(hpvm::groupTensors(*program.graphs)))
    return diagnostics.takeErrors();
  std::vector<TensorGroup> groups;
  for (const hpvm::TensorLeafOp leaf : program.graphs->getOps<hpvm::TensorLeafOp>())
    groups.emplace_back(leaf);
  return groups;
}

Expected<GivenConfiguration> readConfiguration(const ProgramOptions &options) {
  const std::string &name =
      options.configurationFile.empty() ? options.compile.tuning : options.configurationFile;
  if (name.empty())
    return GivenConfiguration();
  const auto [before, after] = llvm::StringRef(name).rsplit(':');
  const bool namesPoint =
      !llvm::sys::fs::exists(name) && !after.empty() && llvm::all_of(after, llvm::isDigit);
  const auto file = TENON_TRY(MappedFile::open(namesPoint ? before.str() : name));
  return GivenConfiguration{name, fmt::format("{}\n{}", namesPoint ? after.str() : "", file->contents())};
}

std::string absolute(const std::string &path) {
  llvm::SmallString<128> full(path);
  return path.empty() || llvm::sys::fs::make_absolute(full) ? path : std::string(full);
}

Error storeRecipes(Program &program, const ProgramOptions &options, llvm::ArrayRef<TensorGroup> groups,
                   const GivenConfiguration &configuration) {
  if (!options.compile.shapes.empty() || !options.weightsFolder.empty())
    return badInput("{} needs --embed-weights or --target nvdla; otherwise the program finds its shapes and "
                    "weights when it runs",
                    options.weightsFolder.empty() ? "--shape" : "--weights");
  for (const TensorGroup &group : groups) {
    const std::string recipe = TENON_TRY(writeRecipe(group, options.compile));
    // What is wrong with the options shows now, and not at the first launch.
    TENON_CHECK(Recipe::read(recipe, configuration).takeError());
    hpvm::emitGroup(*program.code, group, recipe);
  }
  return Error::success();
}

Error embedArtefacts(Program &program, const ProgramOptions &options, llvm::ArrayRef<TensorGroup> groups,
                     const GivenConfiguration &configuration, hpvm::TensorSettings &settings) {
  Embedder embedder(program, options);
  const bool filesAreOptional = embedder.onlyGroupsUseWeights();
  size_t bytes = 0;
  for (const auto [number, group] : llvm::enumerate(groups)) {
    const std::string text = TENON_TRY(writeRecipe(group, options.compile));
    if (group.results.empty()) {
      hpvm::emitGroup(*program.code, group, text);
      continue;
    }
    const Recipe recipe = TENON_TRY(Recipe::read(text, configuration));
    const hpvm::EmbeddedGroup embedded =
        TENON_TRY(embedder.compile(group, recipe, program.folder->pathOf(fmt::format("group{}.so", number))));
    const auto artefact = TENON_TRY(MappedFile::open(embedded.artefactPath));
    if (bytes += artefact->contents().size(); bytes > mostEmbeddedBytes)
      return badInput(
          "the compiled tensor nodes take {} bytes, and a program can hold {}; leave out --embed-weights",
          bytes, mostEmbeddedBytes);
    settings.readsHalves |= embedded.hasHalves;
    if (filesAreOptional)
      settings.optionalFiles.insert(embedded.namedFiles.begin(), embedded.namedFiles.end());
    hpvm::emitGroup(*program.code, group, embedded, artefact->contents(),
                    options.form == ProgramForm::Executable || options.form == ProgramForm::Object);
  }
  return embedder.finish();
}

} // namespace

Error compileTensorNodes(Program &program, const ProgramOptions &options) {
  const std::vector<TensorGroup> groups = TENON_TRY(findGroups(program));
  if (groups.empty())
    return Error::success();
  const GivenConfiguration configuration = TENON_TRY(readConfiguration(options));
  hpvm::TensorSettings settings{.compiler = program.installation.tenon,
                                .configuration = configuration.text,
                                .needsConstantWeights = options.compile.precision != "fp32"};
  if (options.embedWeights || options.compile.target == "nvdla") {
    TENON_CHECK(embedArtefacts(program, options, groups, configuration, settings));
  } else {
    settings.configurationPath = absolute(configuration.name);
    TENON_CHECK(storeRecipes(program, options, groups, configuration));
  }
  hpvm::emitSettings(*program.code, settings);
  return Error::success();
}

Error writeBareLoadable(Program &program, const ProgramOptions &options) {
  const std::vector<TensorGroup> groups = TENON_TRY(findGroups(program));
  const char *advice =
      "Name the output otherwise, and it is a program that runs the loadables on the simulator";
  if (llvm::all_of(groups, [](const TensorGroup &group) { return group.results.empty(); }))
    return badInput("a .nvdla file holds tensor nodes, and the program launches none that give a result");
  if (auto leaves = program.graphs->getOps<hpvm::LeafOp>(); !leaves.empty())
    return badInput("{}: a .nvdla file holds no CPU code, but '{}' is not a tensor node. {}",
                    hpvm::describePlace((*leaves.begin()).getLoc()), hpvm::sourceName(*leaves.begin()),
                    advice);
  if (groups.size() > 1)
    return badInput("a .nvdla file holds one graph, but the program has {} and {}. {}", groups[0].title(),
                    groups[1].title(), advice);
  const Recipe recipe = TENON_TRY(Recipe::read(TENON_TRY(writeRecipe(groups.front(), options.compile)),
                                               TENON_TRY(readConfiguration(options))));
  Embedder embedder(program, options);
  // The output appears only if all is well.
  const std::string path = program.folder->pathOf("group.nvdla");
  TENON_CHECK(embedder.compile(groups.front(), recipe, path).takeError());
  TENON_CHECK(embedder.finish());
  return writeFile(options.output, TENON_TRY(MappedFile::open(path))->contents());
}

} // namespace tenon
