// `verify` for a model that is compiled for the NVDLA, and for anybody's loadable.
#pragma once

#include "verify/Verification.h"

namespace tenon {

bool isForNvdla(const Verification &verification);
Expected<Diagnosis> verifyOnNvdla(const Verification &verification);

} // namespace tenon
