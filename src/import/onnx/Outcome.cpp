#include "import/onnx/Outcome.h"

namespace tenon::onnx {

Error Outcome::forEachSide(Emitter &emit, llvm::function_ref<Error(size_t)> body) {
  for (size_t side = 0; side < 2; ++side)
    TENON_CHECK(emit.extend(drafts[side], [&] { return body(side); }));
  const std::optional<Failure> &first = drafts[0].failure;
  return first && drafts[1].failure ? badInput("{}", first->message) : Error::success();
}

Expected<Outcome> Outcome::fork(Emitter &emit, Value condition,
                                llvm::function_ref<Expected<Outcome>(bool)> side) {
  Outcome outcome;
  outcome.condition = condition;
  outcome.drafts = {emit.draft(), emit.draft()};
  outcome.sides.resize(2);
  TENON_CHECK(outcome.forEachSide(
      emit, [&](size_t index) { return side(index == 0).moveInto(outcome.sides[index]); }));
  return outcome;
}

Error Outcome::extend(Emitter &emit, llvm::function_ref<Expected<Outcome>(Operands)> next) {
  if (!condition)
    return next(std::move(values)).moveInto(*this);
  return forEachSide(emit, [&](size_t side) { return sides[side].extend(emit, next); });
}

void Outcome::collectEnds(std::vector<const Operands *> &ends) const {
  if (!condition)
    ends.push_back(&values);
  for (auto [draft, side] : llvm::zip(drafts, sides))
    if (!draft.failure)
      side.collectEnds(ends);
}

size_t Outcome::openEnds() const {
  std::vector<const Operands *> ends;
  collectEnds(ends);
  return ends.size();
}

std::optional<Forms> Outcome::joinedForms() const {
  std::vector<const Operands *> ends;
  collectEnds(ends);
  std::optional<Forms> forms = formsOf(*ends.front());
  for (const Operands *end : llvm::drop_begin(ends))
    if (forms)
      forms = commonForms(*forms, formsOf(*end));
  return forms;
}

bool Outcome::canJoin() const { return !condition || joinedForms(); }

Expected<Emitter::Values> Outcome::joinAs(Emitter &emit, const Forms &forms) {
  if (!condition)
    return flatten(emit, values, forms);
  std::array<Emitter::Values, 2> tensors;
  TENON_CHECK(forEachSide(
      emit, [&](size_t side) { return sides[side].joinAs(emit, forms).moveInto(tensors[side]); }));
  return emit.join(condition, drafts, tensors);
}

Expected<Operands> Outcome::join(Emitter &emit) {
  if (!condition)
    return std::move(values);
  const std::optional<Forms> forms = joinedForms();
  if (!forms)
    return badInput("the rank or type of an output depends on which branch an If takes, and must not; "
                    "declare the output's shape, or fix the inputs' with --shape");
  return unflatten(emit, TENON_TRY(joinAs(emit, *forms)), *forms);
}

} // namespace tenon::onnx
