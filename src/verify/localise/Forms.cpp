#include "verify/localise/Forms.h"

#include "reference/Numbers.h"
#include "reference/Operations.h"
#include "transforms/NarrowOperands.h"

namespace tenon::localise {
namespace {

bool isBlockedFormOf(const Tensor &blocked, const Tensor &plain) {
  if (plain.rank() < 2 || blocked.rank() != plain.rank() + 1 || blocked.size() == 0)
    return false;
  const int64_t block = blocked.shape().back();
  Extents shape(plain.shape());
  shape[1] = (shape[1] + block - 1) / block;
  return llvm::equal(shape, blocked.shape().drop_back());
}

} // namespace

std::optional<Tensor> inLayoutOf(const Tensor &like, const Tensor &tensor) {
  if (tensor.type() != like.type())
    return std::nullopt;
  if (tensor.shape() == like.shape())
    return tensor;
  if (isBlockedFormOf(tensor, like))
    return reference::fromBlocked(tensor, like.shape()[1]);
  return std::nullopt;
}

Tensor inTypeOf(const Tensor &like, const Tensor &tensor) {
  auto widens = [](const Tensor &from, const Tensor &to) {
    return transforms::isNarrowFloat(from.type()) && to.type() == ElementType::Float32;
  };
  if (like.shape() != tensor.shape() || !(widens(tensor, like) || widens(like, tensor)))
    return tensor;
  return Tensor::fromDoubles(like.type(), like.shape(), reference::loadAll<double>(tensor));
}

} // namespace tenon::localise
