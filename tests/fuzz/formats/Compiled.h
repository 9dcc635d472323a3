// What the harnesses of artefacts and of loadables share.
#pragma once

#include "draft/Draft.h"
#include "fuzz/Format.h"
#include "tenon/compiler.hpp"

namespace tenon::parsers {

/// The file that Tenon writes. The extension of `name` chooses between an artefact and a loadable.
std::string compiled(const draft::Model &model, const CompileOptions &options, const std::string &name);

/// What `tenon inspect` and `tenon verify` read of an artefact or a loadable. It loads no code.
Error inspectCompiled(const std::string &path, const CompileOptions &options);

} // namespace tenon::parsers
