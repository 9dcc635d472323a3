// The files under page/, which the build turns into strings.
#pragma once

#include <string_view>

namespace tenon::report {

extern const std::string_view pageTemplate, pageStyle, pageScript;

} // namespace tenon::report
