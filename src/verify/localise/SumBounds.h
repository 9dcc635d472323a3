// The rules of Bounds.h for operations that add or multiply many terms.
#pragma once

#include "ir/Model.h"
#include "verify/localise/Bounds.h"

namespace tenon::localise {

/// For results that are each a sum of `length` terms, added in any order.
Expected<Bounded> boundSum(const BoundCall &call, int64_t length);
/// For results that are each a product of `length` factors, multiplied in any order.
Expected<Bounded> boundProduct(const BoundCall &call, int64_t length);
Expected<Bounded> boundConv(const BoundCall &call, tn::ConvOp conv);
Bounded boundSoftmax(const BoundCall &call, tn::SoftmaxOp softmax);

} // namespace tenon::localise
