#include "driver/Graph.h"

#include "artefact/Ports.h"
#include "driver/Approximating.h"
#include "driver/Plugins.h"
#include "driver/Targets.h"
#include "import/source/Source.h"
#include "ir/Compact.h"
#include "ir/Constants.h"
#include "ir/Size.h"
#include "ir/Symbols.h"
#include "ir/TextSize.h"
#include "ir/TextVersion.h"
#include "ir/Types.h"
#include "support/Files.h"

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Support/SourceMgr.h>
#include <mlir/IR/Verifier.h>
#include <mlir/Parser/Parser.h>

namespace tenon {
namespace {

Part partNamed(mlir::Attribute attribute) {
  auto name = mlir::dyn_cast_if_present<mlir::StringAttr>(attribute);
  return llvm::StringSwitch<Part>(name ? name.getValue() : "")
      .Case("present", Part::Present)
      .Case("tensor", Part::Tensor)
      .Case("shapes", Part::Shapes)
      .Case("elements", Part::Elements)
      .Default(Part::Whole);
}

/// For the inputs that leave only their first axis open.
std::map<std::string, Extents> shapesOfOneItem(const onnx::ModelFacts &facts) {
  std::map<std::string, Extents> shapes;
  for (const onnx::ModelFacts::Input &input : facts.inputs)
    if (input.kind == ValueKind::Tensor && input.shape.size() > 1 && !input.shape.front() &&
        llvm::count(input.shape, std::nullopt) == 1)
      for (const std::optional<int64_t> &extent : input.shape)
        shapes[input.name].push_back(extent.value_or(1));
  return shapes;
}

} // namespace

bool isMlirPath(std::string_view path) { return llvm::StringRef(path).ends_with_insensitive(".mlir"); }

Graph::Graph(std::string name)
    : source(std::move(name)),
      context(std::make_shared<mlir::MLIRContext>(mlir::MLIRContext::Threading::DISABLED)) {
  context->printOpOnDiagnostic(false);
  tn::loadDialects(*context);
}

Graph::Graph(std::string name, std::shared_ptr<mlir::MLIRContext> context)
    : source(std::move(name)), context(std::move(context)) {}

Graph Graph::emptySibling() const {
  Graph sibling(source, context);
  sibling.owned = mlir::ModuleOp::create(module().getLoc());
  return sibling;
}

Expected<Graph> Graph::load(const std::string &path, const CompileOptions &options) {
  Graph graph = TENON_TRY(read(path, options));
  TENON_CHECK(graph.approximate(options));
  return graph;
}

Error Graph::approximate(const CompileOptions &options) {
  if (chosen)
    return Error::success();
  chosen = TENON_TRY(resolveApproximation(options));
  if (!chosen || options.target == "nvdla")
    return Error::success();
  return withContext(tenon::approximate(function(), *chosen), source);
}

Expected<Graph> Graph::read(const std::string &path, const CompileOptions &options) {
  if (isMlirPath(path)) {
    if (!options.shapes.empty())
      return badInput("{}: --shape does not apply to a .mlir file, whose types give the shapes", path);
    const auto file = TENON_TRY(MappedFile::open(path));
    return parse(file->contents(), path);
  }
  onnx::ImportOptions importOptions;
  for (const auto &[name, shape] : options.shapes)
    importOptions.shapes[name].assign(shape.begin(), shape.end());
  importOptions.keepLayers = isPlugin(options);
  if (isOffloading(options) && options.shapes.empty())
    importOptions.shapes = shapesOfOneItem(TENON_TRY(source::readFacts(path)));
  return importSource(path, importOptions);
}

Expected<Graph> Graph::importSource(const std::string &path, const onnx::ImportOptions &options) {
  Graph graph(path);
  graph.owned = TENON_TRY(source::importModel(*graph.context, path, options));
  tn::compact(graph.owned);
  return graph;
}

Expected<Graph> Graph::parse(std::string_view text, const std::string &name) {
  Graph graph(name);
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff"))
    return badInput("{}: the text is UTF-16; save it as UTF-8", name);
  if (const std::string_view byteOrderMark = "\xef\xbb\xbf"; text.starts_with(byteOrderMark))
    text.remove_prefix(byteOrderMark.size());
  TENON_CHECK(withContext(irHeading.check(text), name));
  TENON_CHECK(withContext(tn::checkTextSize(text), name));

  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBufferCopy(text, name), {});
  std::string problem;
  const mlir::ScopedDiagnosticHandler handler(graph.context.get(), [&](mlir::Diagnostic &diagnostic) {
    auto place = diagnostic.getLocation()->findInstanceOf<mlir::FileLineColLoc>();
    if (problem.empty())
      problem = (place ? fmt::format("line {}, column {}: ", place.getLine(), place.getColumn()) : "") +
                diagnostic.str();
  });
  graph.owned = mlir::parseSourceFile<mlir::ModuleOp>(
      sources, mlir::ParserConfig(graph.context.get(), /*verifyAfterParse=*/false));
  if (graph.owned)
    TENON_CHECK(withContext(tn::checkSize(*graph.owned), name));
  if (!graph.owned || mlir::failed(mlir::verify(*graph.owned)))
    return badInput("{}: {}", name, problem);
  TENON_CHECK(withContext(graph.checkForm(), name));
  return graph;
}

Error Graph::checkForm() const {
  mlir::func::FuncOp main = function();
  if (!main || !main.getBody().hasOneBlock())
    return badInput("needs a func.func @main with one block");
  if (!llvm::all_of(llvm::concat<const mlir::Type>(main.getArgumentTypes(), main.getResultTypes()),
                    tn::isWellFormed))
    return badInput("@main must take and give tensors of the tn dialect");
  mlir::Operation *foreign = nullptr;
  main.getBody().walk([&](mlir::Operation *op) {
    if (!mlir::isa<tn::TnDialect>(op->getDialect()) && !mlir::isa<mlir::func::ReturnOp>(op))
      foreign = op;
  });
  if (foreign)
    return badInput("'{}' is not an operation of the tn dialect", foreign->getName().getStringRef().str());

  TENON_CHECK(tn::checkSymbols(main));
  TENON_CHECK(checkParts(signature().inputs));
  TENON_CHECK(checkParts(signature().outputs));
  return tn::checkConstantData(main);
}

Signature Graph::signature() const {
  mlir::func::FuncOp main = function();
  Signature signature{.symbolNames = tn::symbolNames(main)};
  for (mlir::BlockArgument input : main.getArguments())
    signature.inputs.push_back({tn::inputName(main, input.getArgNumber()), tn::elementTypeOf(input),
                                tn::shapeOf(input),
                                partNamed(main.getArgAttr(input.getArgNumber(), "tn.part"))});
  for (mlir::OpOperand &output : main.front().getTerminator()->getOpOperands())
    signature.outputs.push_back({tn::outputName(main, output.getOperandNumber()),
                                 tn::elementTypeOf(output.get()), tn::shapeOf(output.get()),
                                 partNamed(main.getResultAttr(output.getOperandNumber(), "tn.part"))});
  return signature;
}

} // namespace tenon
