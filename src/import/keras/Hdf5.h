// The arrays and the text attributes of an HDF5 file.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::keras {

/// Paths have no leading slash. The optimiser's state is left out.
struct Hdf5Contents {
  std::map<std::string, Tensor> arrays;
  /// By the path of a group and the attribute's name.
  std::map<std::pair<std::string, std::string>, std::vector<std::string>> attributes;

  /// Empty if there is no such attribute.
  std::vector<std::string> texts(const std::string &group, const std::string &name) const;
  std::string text(const std::string &group, const std::string &name) const;
};

bool isHdf5(std::string_view contents);

/// The HDF5 library can crash or loop on a damaged file, so it runs in a child process with limits.
Expected<Hdf5Contents> readHdf5(std::string_view contents);

} // namespace tenon::keras
