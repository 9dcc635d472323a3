// The processor that a program is built for, and the check that it runs on such a one.
#pragma once

#include "targets/cpu/machine/Machine.h"

namespace llvm {
class Module;
} // namespace llvm

namespace tenon {

/// Whether the machine has another architecture than the one that Tenon runs on.
bool isForeign(const cpu::Machine &machine);

/// clang's flags for the machine. They leave its features out if `given` chooses a processor itself.
std::vector<std::string> processorFlags(const cpu::Machine &machine, llvm::ArrayRef<std::string> given);

/// Notes in one source's module which features it may use anywhere. The notes survive linking.
void recordProcessorFeatures(llvm::Module &unit, const cpu::Machine &machine,
                             llvm::ArrayRef<std::string> given);

/// Makes the program stop with a message, before any of its own code runs, on a CPU that lacks one of them.
void addProcessorCheck(llvm::Module &code);

} // namespace tenon
