// The harnesses of the parsers, which libFuzzer and the unit suite both run. docs/fuzzing.md describes them.
//
// An input is a format's name, a newline, and a payload in that format. So one program replays any input, and
// the folder of inputs that it starts from decides which parser it fuzzes.
#pragma once

#include "fuzz/mutation/Mutation.h"
#include "support/Error.h"

#include <optional>
#include <string>
#include <vector>

namespace tenon::parsers {

using Payloads = std::vector<std::string>;

/// Some seeds are slow to make. The first of a format is small, and is in both sets.
enum class Seeds : std::uint8_t { Few, All };

struct Format {
  std::string name;
  /// Does what Tenon does with such a file, and uses the result.
  std::function<Error(std::string_view payload)> read;
  /// Valid payloads.
  std::function<Payloads(Seeds)> seeds;
  void (*mutate)(std::string &payload, Mutation &mutation) = mutateBytes;
};

using Formats = std::vector<Format>;

/// The formats that are fuzzed together.
struct Parser {
  std::string name;
  Formats formats;
};

const std::vector<Parser> &allParsers();

Formats artefactFormats();
Formats dataFormats();
Formats kerasFileFormats();
Formats kerasLayerFormats();
Formats loadableFormats();
Formats mlirFormats();
Formats onnxFormats();
Formats tableFormats();

struct Input {
  const Format *format;
  std::string_view payload;
};

/// Nothing unless the first line names a format.
std::optional<Input> splitInput(std::string_view bytes);

/// Empty if the payload is read or is refused as bad input. Otherwise, what went wrong.
std::string faultOf(const Format &format, std::string_view payload);

/// Writes a file in the process's own temporary folder, and gives its path.
std::string scratchFile(const std::string &name, std::string_view contents);
std::string contentsOf(const std::string &path);
/// Of a file of the project, by its path from the root.
std::string projectFile(const std::string &path);

/// Reads each byte, so that AddressSanitizer sees a view that is too long or has outlived its owner.
void touch(std::string_view bytes);

/// For a harness that tries several readers: keeps an error only if it is Tenon's fault.
Error unlessBadInput(Error error);

template <typename T>
std::string bytesOfNumber(T number) {
  return {reinterpret_cast<const char *>(&number), sizeof number};
}

} // namespace tenon::parsers
