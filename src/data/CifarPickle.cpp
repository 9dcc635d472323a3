#include "data/CifarPickle.h"

#include <cstring>

namespace tenon::data {
namespace {

struct Instruction {
  enum class Kind : std::uint8_t { Integer, Text, True, Stop, Other } kind = Kind::Other;
  uint64_t number = 0;
  std::string_view text;
};

bool isOneOf(char code, std::string_view codes) { return codes.find(code) != std::string_view::npos; }

/// The bytes of the little-endian number that follows the code; nothing for a code that no batch uses.
std::optional<size_t> operandSize(char code) {
  if (isOneOf(code, "(.)]}NRabcestu\x81\x85\x86\x87\x88\x89\x93\x94\x98"))
    return 0;
  if (isOneOf(code, "CKUhq\x80\x8c"))
    return 1;
  if (code == 'M')
    return 2;
  if (isOneOf(code, "BJTXjr"))
    return 4;
  if (isOneOf(code, "\x8e\x95\x96"))
    return 8;
  return std::nullopt;
}

std::optional<Instruction> takeInstruction(std::string_view &rest) {
  using enum Instruction::Kind;
  const std::optional<size_t> size = rest.empty() ? std::nullopt : operandSize(rest.front());
  if (!size || rest.size() <= *size)
    return std::nullopt;
  const char code = rest.front();
  Instruction instruction;
  std::memcpy(&instruction.number, rest.data() + 1, *size);
  rest.remove_prefix(1 + *size);
  if (isOneOf(code, "BCTUX\x8c\x8e\x96")) {
    if (instruction.number > rest.size())
      return std::nullopt;
    instruction = {.kind = Text, .text = rest.substr(0, instruction.number)};
    rest.remove_prefix(instruction.text.size());
  } else if (code == 'c') {
    // A module and a name, each on a line.
    for (int line = 0; line < 2; ++line)
      rest.remove_prefix(rest.find('\n') + 1);
  } else {
    instruction.kind = isOneOf(code, "JKM") ? Integer : code == '\x88' ? True : code == '.' ? Stop : Other;
  }
  return instruction;
}

} // namespace

bool isPickledDictionary(std::string_view contents) {
  constexpr size_t frameSize = 9;
  if (contents.size() < 3 + frameSize || contents[0] != '\x80' || contents[1] < 2 || contents[1] > 5)
    return false;
  return contents[contents[2] == '\x95' ? 2 + frameSize : 2] == '}';
}

std::optional<CifarPickle> scanCifarPickle(std::string_view contents, bool coarse) {
  using enum Instruction::Kind;
  constexpr size_t imageSize = 3072;
  CifarPickle batch;
  std::string_view lastText;
  bool holdsBytes = false;
  while (const std::optional<Instruction> instruction = takeInstruction(contents)) {
    if (instruction->kind == Stop)
      return holdsBytes && !batch.pixels.empty() ? std::optional(batch) : std::nullopt;
    if (instruction->kind == Integer &&
        (lastText == "labels" || lastText == (coarse ? "coarse_labels" : "fine_labels")))
      batch.labels.push_back(static_cast<int64_t>(instruction->number));
    // NumPy's flag for Fortran order follows the type, whose last text is its byte order.
    batch.isColumnMajor |= (instruction->kind == True && lastText == "|") || instruction->text == "F";
    if (instruction->kind != Text)
      continue;
    lastText = instruction->text;
    holdsBytes |= lastText == "u1";
    // Python 3 writes bytes as recoded text below protocol 3.
    if (lastText == "latin1")
      return std::nullopt;
    if (lastText.size() >= imageSize)
      batch.pixels = lastText;
  }
  return std::nullopt;
}

} // namespace tenon::data
