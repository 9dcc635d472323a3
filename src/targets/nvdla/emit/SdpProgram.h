// The numbers that SDP needs for a layer, whichever part of the layer an operation computes.
#pragma once

#include "targets/nvdla/plan/Stages.h"

namespace tenon::nvdla::compiler {

struct SdpProgram {
  /// What an X stage reads from memory: a map, or 16-bit constants with the ALU's first in each pair.
  struct Operand {
    MapId map = noMap;
    std::vector<int16_t> constants;
  };

  SdpDescriptor descriptor;
  std::array<Operand, 2> operands;
  std::optional<Lut> lut;
  /// After a convolution: what to multiply each filter by before it is rounded and stored.
  std::vector<double> filterFactors;
};

/// For a `Convolution` or a `Pointwise` whose steps fit.
SdpProgram programFor(const Network &network, const Layer &layer);

/// Only multiplies by `factor`, which in fp16 must be 1.
SdpProgram copyingProgram(const Hardware &hardware, double factor = 1);

} // namespace tenon::nvdla::compiler
