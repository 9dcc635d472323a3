#include "verify/fuzz/Check.h"

#include "driver/Executable.h"
#include "verify/Judge.h"
#include "verify/pipeline/Verify.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon::fuzz {
namespace {

constexpr llvm::StringLiteral modelFile = "model.onnx";

/// Drops the temporary path that a message starts with.
std::string withoutPath(llvm::StringRef message) {
  const auto [path, rest] = message.split((modelFile + ": ").str());
  return (rest.empty() ? path : rest).str();
}

Verdict verdictOf(const Diagnosis &diagnosis) {
  if (!diagnosis.cause)
    return {Verdict::Kind::Finding, "wrong answer of unknown cause", diagnosis.reason};
  const Cause &cause = *diagnosis.cause;
  return {cause.kind == Cause::Kind::Rounding ? Verdict::Kind::Rounding : Verdict::Kind::Finding,
          fmt::format("{} in {}{}{}", nameOf(cause.kind), nameOf(cause.part), cause.name.empty() ? "" : " ",
                      cause.name),
          llvm::StringRef(describe(cause)).rtrim().str()};
}

/// The generator imported each node alone, with static shapes and mostly constant operands. The importer
/// takes other paths for the whole graph, and the interpreter would follow it down a wrong one.
Expected<Verdict> checkImport(const Drawn &drawn, const std::string &path) {
  Tensors inputs;
  for (const ModelValue &input : drawn.testCase.inputs)
    inputs.push_back(input.items.front());
  const Tensors outputs = TENON_TRY(TENON_TRY(prepare(path, {.target = "reference"}, 1))->run(inputs));
  const compare::SetComparison comparison = judgeOutputs(outputs, drawn.outputs);
  if (comparison.passed)
    return Verdict();
  return Verdict{Verdict::Kind::Finding, "import of the whole graph differs from that of its nodes",
                 comparison.reason};
}

} // namespace

Verification verificationOf(const Drawn &drawn, const std::string &path, const Settings &settings) {
  Verification verification{.source = path,
                            .options = settings.options,
                            .threads = settings.threads.value_or(drawn.threads),
                            .inputs = drawn.testCase.inputs,
                            .judge = settings.judge,
                            .limits = settings.limits,
                            .timeout = settings.timeout};
  verification.options.optimisationLevel = settings.optimisationLevel.value_or(drawn.optimisationLevel);
  if (verification.options.tileFor.empty())
    verification.options.tileFor = drawn.tileFor;
  makeSuiteCase(verification);
  return verification;
}

Expected<Verdict> check(const Drawn &drawn, const Settings &settings) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  const std::string path = folder->pathOf(modelFile);
  TENON_CHECK(draft::writeModel(drawn.testCase.model, path));
  Expected<Diagnosis> diagnosis = verify(verificationOf(drawn, path, settings));
  if (diagnosis && settings.tally)
    settings.tally->add(*diagnosis);
  if (diagnosis)
    return diagnosis->passed ? checkImport(drawn, path) : verdictOf(*diagnosis);
  Verdict verdict = breakdown(diagnosis.takeError());
  // It has no kernels for many types.
  if (verdict.message.find("ONNX Runtime failed") != std::string::npos)
    verdict.kind = Verdict::Kind::Unjudged;
  return verdict;
}

Verdict breakdown(std::string_view message) {
  Verdict verdict{Verdict::Kind::Finding, "", std::string(message)};
  char closing = 0;
  for (const char letter : llvm::StringRef(message).split('\n').first)
    if (closing)
      closing = letter == closing ? '\0' : closing;
    else if (letter == '\'' || letter == '[')
      closing = letter == '[' ? ']' : letter;
    else if (!llvm::isDigit(letter) && !(letter == ' ' && verdict.group.ends_with(' ')))
      verdict.group += letter;
  return verdict;
}

Verdict breakdown(Error error) {
  const Failure failure = takeFailure(std::move(error));
  return breakdown((failure.blame == Blame::Tenon ? "internal error: " : "refused: ") +
                   withoutPath(failure.message));
}

} // namespace tenon::fuzz
