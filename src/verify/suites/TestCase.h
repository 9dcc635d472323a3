// Cases in ONNX's test layout: a folder with model.onnx and test_data_set_N/{input,output}_M.pb.
#pragma once

#include "verify/Suite.h"

#include <llvm/ADT/ArrayRef.h>

namespace tenon {

/// What the compiler is told about a case's inputs.
enum class TestMode : std::uint8_t {
  Static,   ///< Their shapes.
  Dynamic,  ///< Their ranks: each dimension is a symbol of its own, whatever the model declares.
  Constant, ///< Their values.
};

const char *nameOf(TestMode mode);
/// "all", or names with commas between them.
Expected<std::vector<TestMode>> parseTestModes(std::string_view text);

struct TestCase {
  /// The last part of the folder's path.
  std::string name;
  std::string folder;
};

/// The cases at or under each path, sorted within each.
Expected<std::vector<TestCase>> findTestCases(llvm::ArrayRef<std::string> paths);

/// Succeeds if every data set gives its outputs within ONNX's tolerance: rtol 1e-3 and atol 1e-7, unless the
/// case's data.json or `options.limits` say otherwise.
Error runTestCase(const TestCase &testCase, TestMode mode, const SuiteOptions &options);

} // namespace tenon
