// The program that libFuzzer drives. `--list` names the parsers, and `--write-seeds=PARSER FOLDER` writes
// inputs.

#include "fuzz/Format.h"
#include "support/Files.h"

#include <sanitizer/allocator_interface.h>
#include <sys/mman.h>
#include <unistd.h>

#include <filesystem>

using namespace tenon;
using namespace tenon::parsers;

namespace {

void writeSeeds(const std::filesystem::path &folder, llvm::StringRef wanted) {
  for (const Parser &parser : allParsers()) {
    if (wanted != parser.name)
      continue;
    for (const Format &format : parser.formats)
      for (const auto [number, payload] : llvm::enumerate(format.seeds(Seeds::All)))
        llvm::cantFail(
            writeFile(folder / fmt::format("seed-{}-{}", number, format.name), format.name + "\n" + payload));
  }
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming, bugprone-reserved-identifier)
extern "C" {

size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

/// LLVM's arenas poison their memory in inline functions, and its library, which is not instrumented, then
/// uses that memory without telling. Only poisoning by hand is switched off: the heap and the stack are
/// checked.
const char *__asan_default_options() {
  return "allow_user_poisoning=0:quarantine_size_mb=32:malloc_context_size=2:handle_abort=1";
}
const char *__ubsan_default_options() { return "print_stacktrace=1"; }

void *__real_mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset);
int __real_munmap(void *address, size_t size);

/// A read past the end of a mapped file stays within its last page unseen, so files are copied to the heap.
void *__wrap_mmap(void *address, size_t size, int protection, int flags, int descriptor, off_t offset) {
  if (address || descriptor < 0 || protection != PROT_READ)
    return __real_mmap(address, size, protection, flags, descriptor, offset);
  void *copy = std::malloc(size);
  if (pread(descriptor, copy, size, offset) >= 0)
    return copy;
  std::free(copy);
  return MAP_FAILED;
}

int __wrap_munmap(void *address, size_t size) {
  if (!__sanitizer_get_ownership(address))
    return __real_munmap(address, size);
  std::free(address);
  return 0;
}

/// libFuzzer leaves alone the arguments that start with two dashes.
int LLVMFuzzerInitialize(const int *count, char ***arguments) {
  const llvm::ArrayRef<char *> words(*arguments, *count);
  if (words.size() == 2 && llvm::StringRef(words[1]) == "--list") {
    for (const Parser &parser : allParsers())
      fmt::print("{}\n", parser.name);
    std::exit(0);
  }
  if (llvm::StringRef parser = words.size() == 3 ? words[1] : ""; parser.consume_front("--write-seeds=")) {
    writeSeeds(words[2], parser);
    std::exit(0);
  }
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
  const std::optional<Input> input = splitInput({reinterpret_cast<const char *>(bytes), size});
  if (!input)
    return -1;
  if (const std::string fault = faultOf(*input->format, input->payload); !fault.empty()) {
    fmt::print(stderr, "{}: {}\n", input->format->name, fault);
    std::abort();
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed) {
  const std::optional<Input> input = splitInput({reinterpret_cast<const char *>(bytes), size});
  if (!input)
    return LLVMFuzzerMutate(bytes, size, room);
  Mutation mutation(seed, LLVMFuzzerMutate);
  std::string payload(input->payload);
  input->format->mutate(payload, mutation);
  return (input->format->name + "\n" + payload).copy(reinterpret_cast<char *>(bytes), room);
}

} // extern "C"
// NOLINTEND(readability-identifier-naming, bugprone-reserved-identifier)
