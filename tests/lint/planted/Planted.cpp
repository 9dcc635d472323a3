// clang-tidy must report these faults and the header's, or the plug-in hides more than the system's headers.

#include "Planted.h"

#include <vector>

using std::vector; // finds: misc-unused-using-decls

int main(int count, char **) {
  const auto half = [](int whole) {
    return 1.5 * (whole / 2); // finds: bugprone-integer-division
  };
  int step = 0;
  while (step < count) // finds: bugprone-infinite-loop
    half(count);
  return planted::sizeAfterMove(std::string("text"));
}
