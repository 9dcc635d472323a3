// The conformance suite: the test cases that the onnx package ships.
#pragma once

#include "verify/suites/TestCase.h"

namespace tenon {

/// Each of `testCases` in each mode.
std::vector<SuiteCase> casesInModes(llvm::ArrayRef<TestCase> testCases, llvm::ArrayRef<TestMode> modes,
                                    const SuiteOptions &options);

/// `paths` are where the cases are, such as onnx/backend/test/data. Without any, the onnx package of the
/// Python that TENON_PYTHON names has them.
Expected<std::vector<SuiteCase>> conformanceSuite(llvm::ArrayRef<std::string> paths,
                                                  llvm::ArrayRef<TestMode> modes,
                                                  const SuiteOptions &options);

/// The path of share/tenon/known_failures.txt, found from that of the program.
Expected<std::string> installedKnownFailures();

} // namespace tenon
