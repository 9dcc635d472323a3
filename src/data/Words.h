// What the names of files, arrays and columns, and the text of cells, say.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <optional>
#include <string>
#include <vector>

namespace tenon::data {

/// In lower case, and from before any ".gz".
std::string extensionOf(llvm::StringRef path);
bool isRawExtension(llvm::StringRef extension);
bool hasImageExtension(llvm::StringRef path);

/// The runs of letters, in lower case: "class" and "id" of "ClassId".
std::vector<std::string> wordsOf(llvm::StringRef name);
/// 2 for a name such as "label" or "class_index", 1 for one such as "y_test" or "class_name", or else 0.
int labelLikeness(llvm::StringRef name);

/// A decimal number with a point, not a comma. "nan" and "inf" count.
std::optional<double> parseNumber(llvm::StringRef text);
/// Also of "3.0" and "3e0".
std::optional<int64_t> parseWhole(llvm::StringRef text);

/// In quotes, and cut short if it is long.
std::string inQuotes(llvm::StringRef text);

} // namespace tenon::data
