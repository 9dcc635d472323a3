#include "verify/reduce/Trial.h"

#include "support/Files.h"
#include "verify/Isolation.h"
#include "verify/pipeline/Verify.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

namespace tenon::reducer {
namespace {

using Json = nlohmann::json;
using Kind = Symptom::Kind;

// The child hands its symptom over as CBOR, which unlike JSON text holds NaN and names that are not UTF-8.
// One list of members serves both directions.

template <typename Visitor>
void visitMembers(Cause &cause, Visitor visit) {
  compare::Comparison &comparison = cause.comparison;
  visit(cause.part, cause.kind, cause.name, cause.nodes, cause.tensor, cause.explanation, comparison.passed,
        comparison.reason, comparison.compared, comparison.mismatches, comparison.maxAbsoluteError,
        comparison.maxRelativeError, comparison.rmsRelativeError);
  if (cause.step)
    visit(*cause.step);
  if (auto &worst = comparison.worst)
    visit(worst->index, worst->position, worst->actual, worst->expected, worst->allowed, worst->text);
}

std::string encode(Symptom symptom) {
  Json json{{"kind", symptom.kind}, {"message", symptom.message}};
  if (std::optional<Cause> &cause = symptom.cause) {
    json["step"] = cause->step.has_value();
    json["worst"] = cause->comparison.worst.has_value();
    visitMembers(*cause, [&](auto &...members) { (json["cause"].push_back(members), ...); });
  }
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

Symptom decode(std::string_view bytes) {
  const Json json = Json::from_cbor(bytes);
  Symptom symptom{json["kind"].get<Kind>(), json["message"].get<std::string>()};
  if (!json.contains("cause"))
    return symptom;
  Cause &cause = symptom.cause.emplace();
  if (json["step"].get<bool>())
    cause.step.emplace();
  if (json["worst"].get<bool>())
    cause.comparison.worst.emplace();
  size_t next = 0;
  visitMembers(cause, [&](auto &...members) { (json["cause"][next++].get_to(members), ...); });
  return symptom;
}

Symptom observe(llvm::function_ref<Expected<Diagnosis>()> check) {
  Expected<Diagnosis> diagnosis = check();
  if (diagnosis)
    return {diagnosis->passed ? Kind::Passed : Kind::WrongAnswer, diagnosis->reason, diagnosis->cause};
  const Failure failure = takeFailure(diagnosis.takeError());
  return {failure.blame == Blame::Tenon ? Kind::Breakdown : Kind::Refused, failure.message};
}

Expected<Symptom> isolate(const TemporaryFolder &folder, const std::string &source, double seconds,
                          llvm::function_ref<Expected<Diagnosis>()> check) {
  const std::string path = folder.pathOf("symptom");
  const IsolatedOutcome outcome =
      TENON_TRY(runIsolated(seconds, [&] { return writeFile(path, encode(observe(check))); }));
  Symptom symptom{Kind::Breakdown, outcome.reason};
  if (outcome.passed)
    symptom = decode(TENON_TRY(MappedFile::open(path))->contents());
  if (symptom.kind == Kind::Breakdown && symptom.message.starts_with(source + ": "))
    symptom.message.erase(0, source.size() + 2);
  return symptom;
}

/// The message's first line without what changes from model to model: quoted names, shapes and numbers.
std::string gistOf(llvm::StringRef message) {
  std::string gist;
  bool quoted = false;
  for (const llvm::StringRef word : llvm::split(message.split('\n').first, ' ')) {
    const size_t quotes = word.count('\'');
    if (!quoted && quotes == 0 && word.find_first_of("0123456789/") == llvm::StringRef::npos)
      gist += word;
    quoted ^= quotes % 2 == 1;
  }
  return gist;
}

} // namespace

llvm::ArrayRef<std::string> Symptom::blamedNodes() const {
  // Which buffers collide, and where rounding shows, change with the nodes around them.
  if (!cause || cause->part == Cause::Part::Planner || cause->kind == Cause::Kind::Rounding)
    return {};
  return cause->nodes;
}

bool Symptom::recursAs(const Symptom &other) const {
  if (kind != other.kind || cause.has_value() != other.cause.has_value())
    return false;
  if (kind == Kind::Breakdown)
    return gistOf(message) == gistOf(other.message);
  if (!cause)
    return true;
  if (cause->part != other.cause->part || cause->kind != other.cause->kind)
    return false;
  auto isBlamed = [&](const std::string &node) { return llvm::is_contained(cause->nodes, node); };
  return blamedNodes().empty() ||
         (cause->name == other.cause->name && llvm::any_of(other.cause->nodes, isBlamed));
}

Expected<Symptom> runTrial(const Verification &verification, double seconds) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  return isolate(*folder, verification.source, seconds, [&] { return verify(verification); });
}

Expected<Symptom> runTrial(const draft::Case &subject, Verification verification, double seconds) {
  const auto folder = TENON_TRY(TemporaryFolder::create());
  verification.source = folder->pathOf("model.onnx");
  verification.inputs = subject.inputs;
  return isolate(*folder, verification.source, seconds, [&]() -> Expected<Diagnosis> {
    TENON_CHECK(draft::writeModel(subject.model, verification.source));
    return verify(verification);
  });
}

} // namespace tenon::reducer
