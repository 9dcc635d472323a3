// Turns a planned network into a loadable.
#pragma once

#include "targets/nvdla/emit/Schedule.h"

namespace tenon::nvdla::compiler {

struct Emitted {
  Loadable loadable;
  std::vector<Place> places;
  /// The memory behind each slot that `places` names.
  std::vector<uint16_t> memories;
  /// For each map, the operation after which it is complete.
  std::vector<Moment> completions;
};

/// `note` has the ports' names, shapes and types; the rest of it is filled in here.
Result<Emitted> emit(const Network &network, Note note);

} // namespace tenon::nvdla::compiler
