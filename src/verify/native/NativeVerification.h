// `verify` for a model that is compiled for the CPU or a GPU, or that the interpreter runs.
#pragma once

#include "verify/Verification.h"

namespace tenon {

Expected<Diagnosis> verifyNatively(const Verification &verification);

} // namespace tenon
