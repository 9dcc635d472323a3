#include "tenon/testing/test.hpp"

#include "testing/GuardedMemory.h"
#include "testing/Judging.h"
#include "testing/Limits.h"
#include "testing/Pairing.h"
#include "testing/Random.h"
#include "testing/Words.h"

#include <algorithm>

namespace tenon::testing {
namespace {

/// Empty, with a failed check added, if the reference throws.
std::optional<Expectations> ask(const Reference &reference, const Request &request, Verdict &verdict) {
  try {
    return reference ? reference(request) : throw Error("it is empty");
  } catch (const std::exception &error) {
    // libtorch appends its own call stack.
    const std::string message = error.what();
    verdict.checks.push_back(
        failure("", "the reference failed: ", message.substr(0, message.find("\nException raised from"))));
    return std::nullopt;
  }
}

/// Those of a step, under their plain names; or all, for step 0.
Named<const Expected *> expectedAfter(const Expectations &all, int step) {
  const std::string suffix = step > 0 ? nameAfterStep("", step) : "";
  Named<const Expected *> chosen;
  for (const auto &[name, expected] : all)
    if (name.size() >= suffix.size() && name.compare(name.size() - suffix.size(), suffix.size(), suffix) == 0)
      chosen.add(name.substr(0, name.size() - suffix.size()), &expected);
  return chosen;
}

} // namespace

std::string nameAfterStep(const std::string &name, int step) { return joined(name, " after step ", step); }

Test::Test(std::string name, Storage storage, uint64_t seed)
    : subject(std::move(name)), usual(storage), seed(seed) {}

Buffer Test::allocate(const std::string &name, Shape shape, const Storage &storage) {
  return allocated.emplace_back(std::make_shared<GuardedMemory>(
      name, storage.type.value_or(usual.type.value_or(Type::Float32)), std::move(shape),
      storage.order.value_or(usual.order.value_or(Order::RowMajor)),
      storage.memory.value_or(usual.memory.value_or(Memory::Host)), allocated.size()));
}

Buffer Test::addInput(const std::string &name, Shape shape, const Values &values, const Storage &storage) {
  Buffer buffer = allocate(name, std::move(shape), storage);
  Tensor tensor(buffer.type(), buffer.shape());
  values(tensor, hashOf(name, seed));
  buffer.write(tensor);
  if (inputs.find(name))
    misuses.push_back(failure(name, "the input is registered twice"));
  else
    inputs.add(name, tensor.to(buffer.type()));
  return buffer;
}

void Test::addResult(const std::string &name, Result result) {
  if (results.find(name))
    misuses.push_back(failure(name, "the result is registered twice"));
  else
    results.add(name, std::move(result));
}

Buffer Test::input(const std::string &name, Shape shape, const Values &values, Storage storage) {
  const bool isNew = !inputs.find(name);
  Buffer buffer = addInput(name, std::move(shape), values, storage);
  if (isNew)
    readOnly.add(name, buffer);
  return buffer;
}

Buffer Test::inOut(const std::string &name, Shape shape, const Values &values, Storage storage) {
  Buffer buffer = addInput(name, std::move(shape), values, storage);
  addResult(name, {buffer, {}});
  return buffer;
}

Buffer Test::output(const std::string &name, Shape shape, Storage storage) {
  Buffer buffer = allocate(name, std::move(shape), storage);
  addResult(name, {buffer, {}});
  return buffer;
}

Buffer Test::gradient(const std::string &input) {
  const Shape &shape = inputs[input].shape();
  const Buffer *buffer = readOnly.find(input);
  const GuardedMemory &like = (buffer ? *buffer : results[input].buffer).present();
  return output("d" + input, shape, {like.type, like.order, like.memory});
}

void Test::result(const std::string &name, const View &view) { addResult(name, {{}, Tensor(view)}); }

Type Test::narrowestFloat() const {
  Type narrowest = Type::Float64;
  const auto meet = [&](Type type) {
    narrowest = roundoffOf(type) > roundoffOf(narrowest) ? type : narrowest;
  };
  for (const Buffer &buffer : allocated)
    meet(buffer.type());
  for (const auto &[name, result] : results)
    meet(result.copy ? result.copy->type() : result.buffer.type());
  return narrowest;
}

Verdict Test::judgeResults(const Expectations &expected, int step, bool isLastStep) const {
  Verdict verdict{subject, misuses, {}};
  // A stray write explains the wrong values that it causes, so it comes first.
  for (const Buffer &buffer : allocated)
    for (const std::string &breach : buffer.present().breaches())
      verdict.checks.push_back(failure(buffer.name(), breach));
  for (const auto &[name, buffer] : readOnly)
    if (!(buffer.read() == inputs[name]))
      verdict.checks.push_back(
          failure(name, "the kernel changed this input; if it should, register it with inOut"));

  Tensors values;
  for (const auto &[name, result] : results)
    values.add(name, result.copy ? *result.copy : result.buffer.read());
  judgePairs(verdict, {inputs, values, expectedAfter(expected, step), step, isLastStep},
             roundingOf(precision, narrowestFloat()), tolerances, listed);
  for (Check &check : verdict.checks)
    check.step = step;
  return verdict;
}

Verdict Test::against(const Reference &reference) const {
  Verdict verdict{subject, misuses, {}};
  const std::optional<Expectations> expected =
      ask(reference, {inputs, 0, precision.stored.value_or(narrowestFloat())}, verdict);
  return expected ? judgeResults(*expected, 0, false) : verdict;
}

Verdict Test::train(int steps, const std::function<void(int)> &step, const Reference &reference) {
  if (steps < 1)
    throw Error(joined("a training check needs at least one step, not ", steps));
  Verdict verdict{subject, misuses, {}};
  const std::optional<Expectations> expected =
      ask(reference, {inputs, steps, precision.stored.value_or(narrowestFloat())}, verdict);
  if (!expected)
    return verdict;
  // What a step registers belongs to that step.
  const Named<Result> lasting = results;
  for (int number = 1; number <= steps; ++number) {
    results = lasting;
    step(number);
    verdict = judgeResults(*expected, number, number == steps);
    if (const Check *first = verdict.firstFailure()) {
      if (first->provesNothing)
        return verdict;
      verdict.notes.insert(verdict.notes.begin(),
                           joined("The runs part at step ", number, " of ", steps,
                                  first->name.empty() ? "" : ", in '" + first->name + "'", "."));
      return verdict;
    }
  }
  verdict.notes.push_back(joined("The runs agree after each of the ", steps, " steps."));
  return verdict;
}

Verdict compare(const std::string &name, const View &actual, const View &expected,
                const Tolerance &tolerance) {
  std::optional<Tensor> actualCopy, expectedCopy;
  const View ours = isDenseOnHost(actual) ? actual : actualCopy.emplace(actual);
  const View theirs = isDenseOnHost(expected) ? expected : expectedCopy.emplace(expected);
  const Type coarser = roundoffOf(expected.type) > roundoffOf(actual.type) ? expected.type : actual.type;
  Verdict verdict{name, {}, {}};
  try {
    const core::Tolerance limits = limitsFor(actual.type, nullptr, {coarser, coarser}, 1, tolerance);
    verdict.checks.push_back(judgeTensor(name, ours, theirs, limits, {tolerance.allowsNan.value_or(false)}));
  } catch (const Error &error) {
    verdict.checks.push_back(failure(name, error.what()));
  }
  if (verdict.passed() && verdict.checks[0].compared == 0)
    verdict.checks[0] = failure(name, "nothing was compared: it has no element");
  return verdict;
}

} // namespace tenon::testing
