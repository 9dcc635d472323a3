// Checks a model end to end and kernel by kernel, and traces a mismatch to its cause.
#pragma once

#include "verify/Verification.h"

namespace tenon {

/// An error means that the check could not be made; a wrong answer is a diagnosis.
Expected<Diagnosis> verify(const Verification &verification);

/// Sets a check up as the suites and the fuzzer do for the NVDLA or a plug-in, and leaves any other as it is:
/// the shapes are its inputs', and the NVDLA's listed layers must not fall back.
void makeSuiteCase(Verification &verification);

} // namespace tenon
