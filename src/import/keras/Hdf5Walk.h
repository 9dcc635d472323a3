// The only code that calls the HDF5 library. `readHdf5` runs it in a child process.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <string_view>

namespace tenon::keras {

struct Hdf5Visitor {
  llvm::function_ref<Error(const std::string &path, const Tensor &array)> array;
  llvm::function_ref<Error(const std::string &group, const std::string &name,
                           llvm::ArrayRef<std::string> texts)>
      attribute;
};

/// Reads nothing but `contents`, and at most `byteLimit` bytes of arrays. No file may be at `unusedPath`.
Error walkHdf5(std::string_view contents, const std::string &unusedPath, int64_t byteLimit,
               const Hdf5Visitor &visitor);

} // namespace tenon::keras
