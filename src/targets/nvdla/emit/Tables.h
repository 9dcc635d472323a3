// Fills the look-up tables of SDP and CDP. Each has a short table, LE, and a long one, LO, and interpolates.
#pragma once

#include "targets/nvdla/layers/Network.h"

namespace tenon::nvdla::compiler {

struct Table {
  Lut lut;
  /// What a unit of an integer result is worth.
  double unit = 1;
};

/// For SDP. In int8 a unit of the input is worth `unit`, and the input stays below 2^31.
Table curveTable(const Step &curve, double unit, const Hardware &hardware);

/// For CDP, with an entry for each int8 value.
Table lookupTable(const Lookup &lookup, double inputScale, double outputScale);

/// For CDP: the factor, from the sum of squares.
Table normTable(const ResponseNorm &norm, double inputScale, const Hardware &hardware);

/// The integer converter nearest to multiplying by `factor`.
Converter converterFor(double factor, int maxShift);

} // namespace tenon::nvdla::compiler
