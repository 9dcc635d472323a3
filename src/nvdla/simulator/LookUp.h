// The look-up tables. SDP and CDP choose between the two tables alike, but interpolate and round differently.
#pragma once

#include "nvdla/format/Descriptors.h"

namespace tenon::nvdla {

int32_t lookUpInSdp(const Lut &lut, int32_t x);
float lookUpInSdp(const Lut &lut, float x);
int16_t lookUpInCdp(const Lut &lut, int64_t x);
float lookUpInCdp(const Lut &lut, float x);

} // namespace tenon::nvdla
