// JSON as Keras writes it.
#pragma once

#include "support/Error.h"
#include "support/Tensor.h"

#include <nlohmann/json.hpp>

namespace tenon::keras {

/// Its objects are sorted by key, which is the order that Keras gives a dictionary's tensors.
using Json = nlohmann::json;

/// Takes Python's NaN and Infinity too, and turns Keras's wrapped tuples into lists.
Expected<Json> parseJson(std::string_view text);

/// Null if `object` lacks the key, or is no object.
const Json &member(const Json &object, std::string_view key);
/// Empty unless that member is text.
std::string textOf(const Json &object, std::string_view key);
/// The class of an object that Keras has serialised.
inline std::string classOf(const Json &object) { return textOf(object, "class_name"); }

std::optional<double> numberOf(const Json &value);
/// A number, nested lists of numbers, or a serialised array. Those that name no type are float64, int64 or
/// bool.
std::optional<Tensor> arrayOf(const Json &value);
/// By NumPy's name, for the types that Keras's layers compute with.
std::optional<ElementType> elementTypeNamed(std::string_view name);

/// A short form for messages.
std::string excerptOf(const Json &value);

} // namespace tenon::keras
