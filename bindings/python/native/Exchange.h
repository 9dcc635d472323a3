// Tensors of other libraries, reached through DLPack's C exchange API, which spares the calls into Python.
#pragma once

#include "Errors.h"

#include <memory>
#include <optional>
#include <span>
#include <vector>

namespace tenon::python {

struct ManagedTensor;

/// Keeps a tensor alive while it lives. Needs the GIL.
class ExchangedTensor {
public:
  /// Nothing unless the value's own class offers the API, and the runtime can read the tensor where it is. A
  /// subclass is not asked, since it may give its memory another meaning, or have none.
  static std::optional<ExchangedTensor> ifUsable(nb::handle value, int32_t elementType);

  void *data() const;
  size_t byteSize() const { return bytes; }
  std::span<const int64_t> shape() const { return extents; }

private:
  struct Release {
    void operator()(ManagedTensor *tensor) const;
  };

  std::unique_ptr<ManagedTensor, Release> managed;
  /// A copy, as PyTorch lends the tensor's own, which another thread may change.
  std::vector<int64_t> extents;
  size_t bytes = 0;
};

} // namespace tenon::python
