// A diagnosis as `tenon verify --json` prints it. docs/verification.md lists the keys.
#pragma once

#include "verify/Diagnosis.h"

#include <nlohmann/json_fwd.hpp>

namespace tenon {

nlohmann::ordered_json toJson(const Cause &cause);
nlohmann::ordered_json toJson(const Diagnosis &diagnosis);

} // namespace tenon
