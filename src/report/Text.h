// Makes a name from a model safe to show.
#pragma once

#include <string>
#include <string_view>

namespace tenon::report {

/// Valid UTF-8 that hides nothing. Stray bytes, control characters other than line feeds, and the
/// characters that reorder text become escapes such as `\xff`.
std::string visible(std::string_view bytes);

/// `visible` text for the inside of an element or a quoted attribute.
std::string escapeMarkup(std::string_view bytes);

/// `visible` text on one line, cut at the front to `limit` characters: exporters put a layer's own name last.
std::string lastCharacters(std::string_view bytes, size_t limit);

} // namespace tenon::report
