// Writes the descriptors for work on views, in as many operations as each engine needs.
#pragma once

#include "targets/nvdla/emit/Kernels.h"
#include "targets/nvdla/emit/Schedule.h"
#include "targets/nvdla/emit/SdpProgram.h"

namespace tenon::nvdla::compiler {

/// A program whose constants have been stored, at these offsets.
struct StoredProgram {
  SdpProgram program;
  std::array<int64_t, 2> offsets = {};
};

class Operations {
public:
  Operations(const Network &network, const std::vector<Place> &places, Constants &constants,
             Schedule &schedule)
      : network(network), hardware(network.hardware), places(places), constants(constants),
        schedule(schedule) {}

  /// `result` is the extent of the map that the program writes.
  StoredProgram store(SdpProgram program, const Extent &result);

  /// Also does the `images - 1` images after the shape's.
  void convolve(const DenseShape &shape, int64_t images, const int16_t *kernels,
                const StoredProgram &program);
  /// A source without a map is zeros.
  void pointwise(const View &from, const View &to, const StoredProgram &program);
  void pool(const View &from, const View &to, const Pooling &pooling);
  void lookUp(const View &from, const View &to, const CdpDescriptor &descriptor, const Lut &lut);
  void softmax(const View &from, const View &to);

private:
  Cube cubeOf(const View &view) const;
  Cube packedCube(const View &view, MemoryKind kind) const;
  Cube operandCube(const StoredProgram &program, size_t stage, const View &to) const;
  bool isStrayPixel(const View &view) const;
  void addSdp(const Cube &source, MapId read, const View &to, const StoredProgram &program);
  ConvOperation describeTile(const DenseShape &shape, const Band &rows, const Band &columns) const;

  const Network &network;
  const Hardware &hardware;
  const std::vector<Place> &places;
  Constants &constants;
  Schedule &schedule;
};

} // namespace tenon::nvdla::compiler
