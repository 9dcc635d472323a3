#include "verify/localise/Localisation.h"

#include "driver/Approximating.h"
#include "driver/GivenShape.h"
#include "driver/Graph.h"
#include "import/source/Source.h"
#include "reference/Interpreter.h"
#include "verify/localise/Elements.h"
#include "verify/localise/ImportCheck.h"
#include "verify/localise/PassChecks.h"

namespace tenon::localise {
namespace {

using Judge = Verification::Judge;

bool isFault(const std::optional<Cause> &cause) { return cause && cause->kind != Cause::Kind::Rounding; }

class Search {
public:
  Search(const Evidence &evidence, Diagnosis &diagnosis)
      : evidence(evidence), verification(evidence.verification), diagnosis(diagnosis) {}

  Expected<std::optional<Cause>> run() {
    Graph graph = TENON_TRY(Graph::load(verification.source, evidence.options));
    ports = portsOf(graph.signature().outputs);
    Followed imported = follow(graph, evidence.inputs, {});
    if (imported.failure)
      return blameImport(imported.lastNodes,
                         "The model as imported cannot be run: " + imported.failure->message);
    interpreted = TENON_TRY(putTogether(ports, imported.trace.outputs));

    std::optional<Cause> ofImport;
    if (!evidence.expected.empty() && !agreeClosely(interpreted, evidence.expected))
      ofImport =
          TENON_TRY(graph.approximation() && evidence.options.target != "nvdla" ? examineApproximation()
                                                                                : examineImport(graph));
    if (isFault(ofImport) && ofImport->part == Cause::Part::Importer)
      return ofImport;

    CheckedPasses passes;
    if (evidence.options.target != "reference" && !evidence.foreignArtefact)
      passes = TENON_TRY(checkPasses(graph, std::move(imported.trace), evidence.options, evidence.inputs));
    diagnosis.passes = passes.passes;
    if (passes.fault)
      return passes.fault;
    if (evidence.stepped && evidence.stepped->fault)
      return evidence.stepped->fault;
    if (diagnosis.passed || evidence.actual.empty())
      return std::nullopt;
    if (std::ranges::all_of(diagnosis.outputs, &compare::Comparison::passed))
      return Cause{.part = Cause::Part::Outside,
                   .kind = Cause::Kind::Fault,
                   .explanation = "These inputs give only empty outputs, which show nothing. Give others."};
    // No pass can explain a difference that is there before the first.
    if (ofImport && !agree(interpreted, evidence.expected))
      return ofImport;
    if (passes.suspect)
      return passes.suspect;
    return explainDrift(passes.drift);
  }

private:
  bool agree(llvm::ArrayRef<ModelValue> actual, llvm::ArrayRef<ModelValue> expected,
             const OutputLimits &limits) const {
    const std::optional<PairedOutputs> pairs = llvm::expectedToOptional(pairOutputs(ports, actual, expected));
    return pairs && judgeOutputs(*pairs, limits).passed;
  }

  bool agree(llvm::ArrayRef<ModelValue> actual, llvm::ArrayRef<ModelValue> expected) const {
    return agree(actual, expected, evidence.limits);
  }

  /// The wider limit of a model that rounds inside could hide a fault, so it does not end the search.
  bool agreeClosely(llvm::ArrayRef<ModelValue> actual, llvm::ArrayRef<ModelValue> expected) const {
    return agree(actual, expected) && agree(actual, expected, {evidence.limits.given});
  }

  Cause blameImport(std::vector<std::string> nodes, std::string explanation) const {
    return {.part = Cause::Part::Importer,
            .kind = Cause::Kind::Fault,
            .name = operatorOf(verification.source, nodes),
            .nodes = std::move(nodes),
            .explanation = std::move(explanation)};
  }

  /// Why the interpreter disagrees with the judge.
  Expected<std::optional<Cause>> examineImport(const Graph &graph) {
    if (verification.judge == Judge::Reference)
      return compareImports(graph);
    std::string advice;
    if (!isMlirPath(verification.source)) {
      Expected<CheckedImport> checked = checkImport(graph, verification.inputs, evidence.inputs);
      if (!checked)
        diagnosis.notes.push_back("the import was not checked node by node: " +
                                  takeFailure(checked.takeError()).message);
      else if (verification.judge == Judge::OnnxRuntime || agree(checked->outputs, evidence.expected))
        return checked->cause;
      else
        advice = " ONNX Runtime does not give them either.";
    }
    const bool byFiles = verification.judge == Judge::Expected;
    if (byFiles)
      advice +=
          " Check that they come from this model and these inputs, and are in the order of its outputs.";
    return Cause{.part = Cause::Part::Outside,
                 .kind = Cause::Kind::Fault,
                 .explanation =
                     fmt::format("Tenon's interpreter does not give {} outputs from the model as imported.{}",
                                 byFiles ? "the expected" : "ONNX Runtime's", advice)};
  }

  /// The same for an approximated model. Only the reference judge computes that too.
  Expected<std::optional<Cause>> examineApproximation() {
    if (verification.judge == Judge::Reference || agree(interpreted, evidence.expected))
      return std::nullopt;
    const Graph exact = TENON_TRY(Graph::load(verification.source, exactly(evidence.options)));
    const Followed run = follow(exact, evidence.inputs, {});
    if (run.failure || !agree(TENON_TRY(putTogether(ports, run.trace.outputs)), evidence.expected))
      return examineImport(exact);
    return Cause{.part = Cause::Part::Outside,
                 .kind = Cause::Kind::Rounding,
                 .explanation =
                     "The exact model agrees with the judge, and its approximation is too far from "
                     "both. To check only the compiler, judge by the reference."};
  }

  /// The reference judge runs the model imported with fixed shapes, which `graph` may have left open.
  Expected<std::optional<Cause>> compareImports(const Graph &graph) const {
    const Graph fixed = TENON_TRY(importForInputs(verification));
    Trace right = follow(fixed, evidence.inputs, {}).trace;
    right.computed.clear();
    const Followed open = follow(graph, evidence.inputs, right);
    std::optional<Cause> cause =
        findChange(right, open, "between the imports with open and with fixed shapes");
    if (!cause || open.wrongOutputs.empty())
      return std::nullopt;
    cause->part = Cause::Part::Importer;
    cause->name = operatorOf(verification.source, cause->nodes);
    return cause;
  }

  /// For outputs that are too far from the interpreter's, when no part is at fault.
  Cause explainDrift(const std::optional<Cause> &ofPasses) const {
    if (!evidence.stepped && evidence.options.target != "reference")
      return {.part = Cause::Part::Outside,
              .kind = Cause::Kind::Fault,
              .explanation = "The artefact cannot be traced to this model. Verify the model itself; if that "
                             "passes, compile it again."};
    std::optional<Cause> cause = evidence.stepped ? evidence.stepped->drift : std::nullopt;
    if (cause && cause->part == Cause::Part::Plugin)
      return *cause;
    if (cause && !cause->comparison.passed) {
      cause->explanation =
          "Every pass keeps the values and every kernel is within its bound. This is the first "
          "step at which the roundings so far add up to more than the limit. " +
          cause->explanation;
      if (cause->name == "winograd")
        cause->explanation +=
            " Winograd's algorithm rounds more than the direct one, and spreads an infinity or a NaN "
            "over its tile; --no-winograd avoids it.";
      return *cause;
    }
    if (ofPasses && (!cause || cause->comparison.rmsRelativeError < ofPasses->comparison.rmsRelativeError))
      cause = ofPasses;
    if (!cause)
      cause = Cause{Cause::Part::Outside, Cause::Kind::Rounding};
    cause->explanation =
        "Every pass keeps the values and every kernel is within its bound, but the outputs are "
        "sensitive to their roundings. This is the largest.";
    return *cause;
  }

  const Evidence &evidence;
  const Verification &verification;
  Diagnosis &diagnosis;
  std::vector<Port> ports;
  std::vector<ModelValue> interpreted;
};

} // namespace

Expected<Graph> importForInputs(const Verification &verification) {
  CompileOptions options;
  if (!isMlirPath(verification.source)) {
    const onnx::ModelFacts facts = TENON_TRY(source::readFacts(verification.source));
    for (auto [input, value] : llvm::zip(facts.inputs, verification.inputs))
      if (const std::optional<Extents> shape = shapeGivenBy(value, input))
        options.shapes[input.name].assign(shape->begin(), shape->end());
  }
  return Graph::load(verification.source, options);
}

Expected<std::vector<ModelValue>> interpret(const Graph &graph, llvm::ArrayRef<Tensor> inputs) {
  Expected<std::vector<Tensor>> parts = reference::run(graph.function(), inputs);
  if (!parts)
    return withContext(parts.takeError(), graph.name());
  std::ranges::transform(*parts, parts->begin(), copyOf);
  return putTogether(portsOf(graph.signature().outputs), *parts);
}

Error findCause(const Evidence &evidence, Diagnosis &diagnosis) {
  diagnosis.cause = TENON_TRY(Search(evidence, diagnosis).run());
  if (!diagnosis.cause)
    return Error::success();
  diagnosis.cause->explanation = llvm::StringRef(diagnosis.cause->explanation).rtrim().str();
  if (diagnosis.passed)
    diagnosis.reason = "the outputs are within their limits, but a fault was found on the way to them";
  diagnosis.passed = false;
  return Error::success();
}

} // namespace tenon::localise
