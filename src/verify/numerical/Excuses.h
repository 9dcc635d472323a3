// Matches drawn models with the known failures that name parameters.
#pragma once

#include "verify/Suite.h"
#include "verify/numerical/Choices.h"

namespace tenon::numerical {

bool namesCase(const ExcusedDraws &excused, std::string_view name);

/// The first that covers this model of the case `name`, or null.
const ExcusedDraws *excuseFor(llvm::ArrayRef<ExcusedDraws> excused, std::string_view name,
                              llvm::ArrayRef<Choice> choices);

} // namespace tenon::numerical
