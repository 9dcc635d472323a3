// What `tenon inspect` reports.
#pragma once

#include "artefact/Signature.h"
#include "support/Error.h"

#include <nlohmann/json.hpp>
#include <tenon/compiler.hpp>

namespace tenon {

using Json = nlohmann::ordered_json;

/// "inputs" and "outputs", each with "name", "kind", "type" and "shape". A symbolic dimension is a string.
Json describeSignature(const Signature &signature);

Expected<Json> inspect(const std::string &path, const CompileOptions &options);

} // namespace tenon
