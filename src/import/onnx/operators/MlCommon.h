// What the operators of ai.onnx.ml share: tables from attributes, look-ups, scores and labels.
#pragma once

#include "import/onnx/Converter.h"

namespace tenon::onnx::ml {

inline constexpr Name domain = "ai.onnx.ml";

/// The numbers are those of TreeEnsemble's `post_transform`.
enum class Transform : std::uint8_t { None, Softmax, Logistic, SoftmaxZero, Probit };

/// The position of an attribute's text among those that it may have.
Expected<int64_t> choose(Name attribute, std::string_view text, llvm::ArrayRef<Name> choices);
Expected<Transform> readTransform(Node &node);
/// Fails, with advice, if the node has one of these attributes.
Error refuseStrings(const Node &node, llvm::ArrayRef<Name> attributes);
/// A classifier's integer labels, of which there is at least one.
Expected<Extents> readLabels(Node &node, Name attribute);
Error checkLength(Name attribute, size_t length, size_t expected);

Result integerTable(Emitter &emit, llvm::ArrayRef<int64_t> values);
Result realTable(Emitter &emit, llvm::ArrayRef<double> values, ElementType type = ElementType::Float32);
/// A matrix of `rows` rows from the attribute that lists them.
Result matrixFrom(Emitter &emit, Node &node, Name attribute, int64_t rows);
Result areEqual(Emitter &emit, const Term &a, const Term &b);

/// Input 0 as [samples, features]. A vector is one sample.
Result samplesOf(Emitter &emit, Node &node);
/// The dot product of each sample with each row.
Result dotProducts(Emitter &emit, Value samples, Value rows);
/// The position of each int64 among `keys`, which ascend, or the number of keys if it is not there.
Result findKeys(Emitter &emit, const Term &values, llvm::ArrayRef<int64_t> keys);

// Scores are [samples, classes or targets].
Result transformScores(Emitter &emit, const Term &scores, Transform transform);
/// The label of each sample's first highest score.
Result bestLabels(Emitter &emit, Value scores, llvm::ArrayRef<int64_t> labels);
/// The scores of two classes, from that of the second alone.
Result withOpposite(Emitter &emit, Value scores);

} // namespace tenon::onnx::ml
