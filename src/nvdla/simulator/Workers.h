// The threads and the instruction set that a device runs on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace tenon::nvdla {

class Workers {
public:
  /// `threads` counts the caller.
  explicit Workers(unsigned threads);
  ~Workers();

  /// Calls `body` for each index below `count`. `cost` is roughly the cycles of all calls together; work too
  /// small to be worth waking a thread for stays with the caller.
  template <typename Body>
  void forEach(size_t count, uint64_t cost, const Body &body) {
    run(count, cost, &body,
        [](const void *erased, size_t index) { (*static_cast<const Body *>(erased))(index); });
  }

private:
  void run(size_t count, uint64_t cost, const void *body, void (*call)(const void *, size_t));

  struct Shared;
  std::unique_ptr<Shared> shared;
};

/// Whether this CPU can run functions marked `NVDLA_WIDE`. A hot loop is written once, always inlined, and
/// compiled both into such a function and into a plain one.
bool hasWideVectors();

#ifdef __x86_64__
#define NVDLA_WIDE [[gnu::target("avx2,fma")]]
#else
#define NVDLA_WIDE
#endif

/// What the engines run on.
struct Machine {
  uint8_t *memory;
  uint8_t *buffer;  ///< Stands for the convolution buffer.
  uint8_t *weights; ///< Room for weights that are known only at run time.
  Workers &workers;
  bool wide;
};

} // namespace tenon::nvdla
