// The models suite: whole networks, each judged by `verify` on seeded inputs.
#pragma once

#include "verify/suites/TestCase.h"

namespace tenon {

/// `paths` are .onnx files, or folders that are searched for them. Without any, the networks of Networks.h
/// are judged. Static mode fixes a model's open dimensions, and dynamic mode keeps them open.
Expected<std::vector<SuiteCase>> modelsSuite(llvm::ArrayRef<std::string> paths,
                                             llvm::ArrayRef<TestMode> modes, const SuiteOptions &options);

} // namespace tenon
