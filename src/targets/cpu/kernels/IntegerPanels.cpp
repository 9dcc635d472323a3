#include "targets/cpu/kernels/IntegerProduct.h"

#include <cstring>

namespace tenon::cpu {
namespace {

/// Where the weights of a column lie, from its first, in the order in which they are multiplied.
std::vector<int64_t> orderOfUse(const Product &product) {
  const int64_t depth = product.depth.value(), taps = product.tapCount();
  std::vector<int64_t> offsets;
  for (int64_t block = 0; block < depth; block += product.depthBlock)
    for (int64_t tap = 0; tap < taps; ++tap)
      for (int64_t k = block; k < std::min(block + product.depthBlock, depth); ++k)
        offsets.push_back(k * product.depthStride.value() + tap);
  return offsets;
}

/// Returns the sum of the column's weights, which may wrap as the kernel's sums do.
template <typename Stored>
uint32_t packColumn(const int32_t *column, llvm::ArrayRef<int64_t> order, int64_t depthPerStep, int64_t width,
                    char *to) {
  uint32_t total = 0;
  for (; !order.empty(); to += width * depthPerStep * sizeof(Stored))
    for (int64_t element = 0; element < depthPerStep && !order.empty(); ++element) {
      const int32_t weight = column[order.consume_front()];
      const auto stored = static_cast<Stored>(weight);
      std::memcpy(to + element * sizeof stored, &stored, sizeof stored);
      total += weight;
    }
  return total;
}

} // namespace

Packing packIntegerPanels(const Product &product, const IntegerPanels &panels) {
  const int64_t count = product.rightCount.value(), columns = product.columns.value();
  const int64_t paddedColumns = llvm::divideCeilSigned(columns, panels.lanes) * panels.lanes;
  const auto pack = panels.weightBytes == 1 ? packColumn<int8_t> : packColumn<int16_t>;
  auto write = [=, order = orderOfUse(product),
                columnStride = product.columnStride.value()](const Tensor &given, OutputFile &file) -> Error {
    const Tensor weights = given.aligned();
    std::vector<uint32_t> corrections(count * paddedColumns);
    std::string panel;
    for (int64_t matrix = 0; matrix < count; ++matrix)
      for (int64_t first = 0; first < paddedColumns; first += panels.width) {
        const int32_t *source = weights.elements<int32_t>().data() + matrix * columns * std::ssize(order);
        const int64_t width = std::min(panels.width, paddedColumns - first);
        panel.assign(width * panels.bytesPerColumn(), 0);
        for (int64_t column = first; column < std::min(first + width, columns); ++column)
          corrections[matrix * paddedColumns + column] =
              static_cast<uint32_t>(-panels.zeroPoint) *
              pack(source + column * columnStride, order, panels.depthPerStep, width,
                   &panel[(column - first) * panels.depthPerStep * panels.weightBytes]);
        TENON_CHECK(file.write(panel));
      }
    return file.write(
        {reinterpret_cast<const char *>(corrections.data()), corrections.size() * sizeof(int32_t)});
  };
  return {count * paddedColumns * (panels.bytesPerColumn() + static_cast<int64_t>(sizeof(int32_t))), write};
}

} // namespace tenon::cpu
