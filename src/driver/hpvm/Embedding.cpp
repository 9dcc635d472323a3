#include "driver/hpvm/Embedding.h"

#include "hpvm/tensors/ShapeRules.h"

namespace tenon {
namespace {

using hpvm::NodeOp;
using hpvm::host::Maker;
using hpvm::tensors::Role;
using Kind = Maker::Kind;

std::vector<NodeOp> nodesThatRun(hpvm::Definition definition) {
  std::vector<NodeOp> nodes;
  definition->getParentOp()->walk([&](NodeOp node) {
    if (node.getCallee() == definition.getSymName())
      nodes.push_back(node);
  });
  return nodes;
}

/// Extents that are not known are 0.
Extents shapeOf(const Maker &maker) {
  return llvm::map_to_vector<6>(maker.shape,
                                [](std::optional<int64_t> extent) { return extent.value_or(0); });
}

bool isWeight(Role role, llvm::ArrayRef<Maker> makers) {
  const auto mayBeBias = [](const Maker &maker) {
    return maker.kind == Kind::WeightFile && maker.shape[0].value_or(1) == 1;
  };
  return role == Role::Parameter || (role == Role::Addend && llvm::any_of(makers, mayBeBias));
}

} // namespace

Embedder::Embedder(Program &program, const ProgramOptions &options)
    : program(program), options(options), host(*program.code), files(options.weightsFolder) {}

std::vector<Maker> Embedder::makersOf(mlir::Value value, bool streams) {
  const auto port = mlir::dyn_cast<mlir::BlockArgument>(value);
  if (!port) {
    Maker maker{.place = "the node " + hpvm::sourceName(value.getDefiningOp<NodeOp>().getDefinition())};
    llvm::copy(resultShapes.lookup(value), maker.shape.begin());
    return {maker};
  }
  auto graph = mlir::cast<hpvm::GraphOp>(port.getOwner()->getParentOp());
  std::vector<Maker> makers;
  for (hpvm::LaunchOp launch : program.graphs->getOps<hpvm::LaunchOp>())
    if (launch.getRoot() == graph.getSymName())
      llvm::append_range(makers, host.makersOf(graph.getSymName().str(), port.getArgNumber(),
                                               streams && launch.getStreaming()));
  for (NodeOp node : nodesThatRun(graph))
    llvm::append_range(
        makers, makersOf(node.getInputs()[port.getArgNumber()], node.isStreaming(port.getArgNumber())));
  return makers.empty() ? std::vector{Maker{.place = "the host"}} : makers;
}

Expected<Extents> Embedder::inputShape(const std::string &name, llvm::ArrayRef<Maker> makers,
                                       bool isOnlyInput) {
  inputNames.insert(name);
  const auto &shapes = options.compile.shapes;
  if (const auto given = shapes.find(isOnlyInput && !shapes.contains(name) ? "" : name);
      given != shapes.end()) {
    usedShapes.insert(given->first);
    if (!hpvm::isTensorShape(given->second))
      return badInput("--shape gives it {}, but a tensor has four positive extents",
                      formatExtents(given->second));
    return Extents(llvm::ArrayRef(given->second));
  }
  Extents shape = shapeOf(makers.front());
  for (const Maker &maker : makers) {
    Extents own = shapeOf(maker);
    own[0] = shape[0] = std::max<int64_t>({shape[0], own[0], 1});
    if (own != shape || !hpvm::isTensorShape(own))
      return badInput(
          "its shape is not known before the program runs (see {}); give it with --shape {}=NxCxHxW",
          maker.place, name);
  }
  // A loadable grows with its batch and gains nothing from it, and a program runs a larger batch in parts.
  if (options.compile.target == "nvdla" && options.form != ProgramForm::Loadable && isOnlyInput &&
      hpvm::hasOneGroup(*program.graphs))
    shape[0] = 1;
  return shape;
}

Expected<WeightFile> Embedder::readWeight(llvm::ArrayRef<Maker> makers) {
  const Maker &first = makers.front();
  for (const Maker &maker : makers) {
    if (maker.kind != Kind::WeightFile)
      return badInput("it cannot be traced from {} to a call of readTrainedWeights. Store the handle "
                      "straight in the launch's struct, and give that struct to no library function",
                      maker.place);
    if (maker.path != first.path || maker.shape != first.shape)
      return badInput("it may come from {} or from {}, but only one file can be compiled in", first.place,
                      maker.place);
    // A program checks its weights at each launch.
    if (!maker.isUntouched && options.form == ProgramForm::Loadable)
      return badInput(
          "the host may change it after reading it at {}, and a loadable would hold the file's values",
          maker.place);
  }
  if (!hpvm::isTensorShape(shapeOf(first)))
    return badInput("{}: its four extents must be positive constants", first.place);
  Expected<WeightFile> file = files.read(first.path, shapeOf(first));
  if (!file)
    return withContext(file.takeError(), first.place);
  return file;
}

void Embedder::recordResults(const hpvm::TensorGroup &group, NodeOp node, const Graph &graph) {
  for (const auto [output, value] :
       llvm::zip(node.getOutputs(), group.leaf->getRegion(0).front().getTerminator()->getOperands()))
    if (const auto *found = llvm::find(group.results, value); found != group.results.end()) {
      const mlir::Type type = graph.function().getResultTypes()[found - group.results.begin()];
      resultShapes[output] = Extents(mlir::cast<mlir::RankedTensorType>(type).getShape());
      resultShapes[output].resize(4, 1);
    }
}

Expected<hpvm::EmbeddedGroup> Embedder::compile(const hpvm::TensorGroup &group, const Recipe &recipe,
                                                const std::string &outputPath) {
  NodeOp node = nodesThatRun(group.leaf).front();
  const size_t count = group.operands.size();
  hpvm::EmbeddedGroup embedded{outputPath, std::vector<hpvm::tensors::Binding>(count),
                               std::vector<std::string>(count)};
  std::vector<hpvm::KnownOperand> operands(count);
  std::map<size_t, std::vector<Maker>> inputs;
  std::map<std::string, size_t> named;
  size_t halves = 0;
  for (const auto [index, operand] : llvm::enumerate(group.operands)) {
    const unsigned port = operand.port.getArgNumber();
    std::vector<Maker> makers = makersOf(node.getInputs()[port], node.isStreaming(port));
    if (!isWeight(operand.role, makers)) {
      inputs[index] = std::move(makers);
      continue;
    }
    Expected<WeightFile> file = readWeight(makers);
    if (!file)
      return withContext(file.takeError(), fmt::format("cannot embed the weight '{}'", operand.name));
    operands[index] = {Extents(file->elements.shape()), file->elements};
    embedded.bindings[index] = {.isWeight = 1, .digest = file->digest};
    embedded.paths[index] = file->path;
    halves += file->holdsHalves ? 1 : 0;
    if (makers.front().path.isWhole)
      named[makers.front().path.ending] = index;
  }
  for (const auto &[index, makers] : inputs) {
    const std::string &name = group.operands[index].name;
    Expected<Extents> shape = inputShape(name, makers, inputs.size() == 1);
    if (!shape)
      return withContext(shape.takeError(), fmt::format("the input '{}' of {}", name, group.title()));
    operands[index] = {*shape};
  }
  for (auto [operand, binding] : llvm::zip(operands, embedded.bindings))
    llvm::copy(operand.shape, binding.shape.begin());
  for (const auto &[path, index] : named)
    embedded.namedFiles[path] = embedded.bindings[index];
  embedded.hasHalves = halves != 0;
  if (embedded.hasHalves)
    program.notes.push_back(
        fmt::format("{} of the {} weight files have the length of float16, and were read as that", halves,
                    count - inputs.size()));

  Graph graph = TENON_TRY(recipe.convert(operands));
  operands.clear();
  recordResults(group, node, graph);
  const std::vector<std::string> notes = TENON_TRY(recipe.compile(graph, outputPath));
  llvm::append_range(program.notes, notes);
  return embedded;
}

bool Embedder::onlyGroupsUseWeights() {
  const auto passesHandleOn = [](hpvm::TensorLeafOp leaf) {
    return llvm::any_of(leaf.getRegion().front().getTerminator()->getOperands(), [](mlir::Value output) {
      return mlir::isa<mlir::BlockArgument>(output) && mlir::isa<hpvm::PointerType>(output.getType());
    });
  };
  return program.graphs->getOps<hpvm::LeafOp>().empty() &&
         llvm::none_of(program.graphs->getOps<hpvm::TensorLeafOp>(), passesHandleOn) &&
         host.leavesWeightsAlone();
}

Error Embedder::finish() const {
  for (const auto &[name, shape] : options.compile.shapes)
    if (!usedShapes.contains(name))
      return badInput("--shape {}{} names none of the tensor nodes' inputs, which are: {}",
                      name.empty() ? "" : name + "=", formatExtents(shape), fmt::join(inputNames, ", "));
  return Error::success();
}

} // namespace tenon
