#include "data/Binding.h"

#include "data/Arrays.h"
#include "data/Words.h"
#include "io/TensorFile.h"

#include <fmt/ranges.h>
#include <llvm/Support/FileSystem.h>

namespace tenon::data {
namespace {

struct Assignment {
  /// Null if the argument names no input.
  Binding *binding = nullptr;
  std::string value;
};

/// Both a name and a path may hold "=", so the known names decide where an argument splits.
Expected<Assignment> splitArgument(const std::string &argument, std::vector<Binding> &bindings) {
  Assignment assignment{.value = argument};
  std::vector<std::string> names;
  for (Binding &binding : bindings) {
    const std::string &name = names.emplace_back(binding.input.name);
    if (argument.starts_with(name + "=") && argument.size() - name.size() <= assignment.value.size())
      assignment = {&binding, argument.substr(name.size() + 1)};
  }
  const size_t equals = argument.find('=');
  if (!assignment.binding && equals < argument.find('/') &&
      !llvm::sys::fs::exists(splitMember(argument).first))
    return badInput("there is no input named '{}'; the model's inputs are '{}'", argument.substr(0, equals),
                    fmt::join(names, "', '"));
  return assignment;
}

bool isVacant(const Binding &binding) { return binding.paths.empty() && !binding.constant; }

Error setConstant(Binding &binding, const std::string &value) {
  const ValueInfo &input = binding.input;
  if (!isVacant(binding))
    return badInput("input '{}' is given twice", input.name);
  const std::optional<double> number = parseNumber(value);
  if (!number) {
    binding.constant = TENON_TRY(readTensorFile(value)).tensor;
    return Error::success();
  }
  const auto shape = staticExtents(input.shape);
  if (!shape || !checkedByteSize(input.type, *shape))
    return badInput("a number cannot fill input '{}', of shape {}; give --shape, or a file", input.name,
                    formatShape(input.shape));
  Tensor filled(input.type, *shape);
  for (int64_t index = 0, size = filled.size(); index < size; ++index) {
    filled.setDouble(index, *number);
    if (!isFloat(input.type) && filled.getDouble(index) != *number)
      return badInput("input '{}' is {}, which cannot hold {}", input.name, nameOf(input.type), value);
  }
  binding.constant = filled;
  return Error::success();
}

} // namespace

Expected<std::vector<Binding>> bindInputs(const DataOptions &options, llvm::ArrayRef<ValueInfo> inputs) {
  std::vector<Binding> bindings;
  for (const ValueInfo &input : inputs) {
    if (input.part != Part::Whole)
      return badInput("input '{}' is a sequence or an optional, but a data set gives only tensors",
                      input.name);
    bindings.push_back({input});
  }
  if (options.data.empty())
    return badInput("give the samples with --data");

  std::vector<std::string> unnamedPaths, unnamedValues;
  Binding *lastNamed = nullptr;
  for (const std::string &argument : options.data) {
    const Assignment assignment = TENON_TRY(splitArgument(argument, bindings));
    // The files of a pattern that the shell has expanded stay together.
    lastNamed = assignment.binding ? assignment.binding : lastNamed;
    (lastNamed ? lastNamed->paths : unnamedPaths).push_back(assignment.value);
  }
  for (const std::string &argument : options.inputs) {
    const Assignment assignment = TENON_TRY(splitArgument(argument, bindings));
    if (assignment.binding)
      TENON_CHECK(setConstant(*assignment.binding, assignment.value));
    else
      unnamedValues.push_back(argument);
  }
  if (!unnamedPaths.empty()) {
    const auto first =
        llvm::find_if(bindings, [](const Binding &one) { return isVacant(one) && !one.input.shape.empty(); });
    if (first == bindings.end())
      return badInput("{}: the model has no input left to take these samples", unnamedPaths.front());
    first->paths = unnamedPaths;
  }
  for (const std::string &value : unnamedValues) {
    const auto first = llvm::find_if(bindings, isVacant);
    if (first == bindings.end())
      return badInput("--input {}: the model has no input left to take it", value);
    TENON_CHECK(setConstant(*first, value));
  }
  for (const Binding &binding : bindings) {
    if (isVacant(binding))
      return badInput(
          "nothing is given for input '{0}'; add --input {0}=NUMBER or --input {0}=FILE, or --data "
          "{0}=FILE if it differs from sample to sample",
          binding.input.name);
    if (!binding.paths.empty() && binding.input.shape.empty())
      return badInput("input '{}' is a scalar, so it cannot take a batch of samples", binding.input.name);
  }
  return bindings;
}

} // namespace tenon::data
