file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tenon_library(TenonHpvmLower
  SOURCES ${sources}
  LINK TenonHpvmIR TenonCudaToolchain
  PRECOMPILE <llvm/IR/IRBuilder.h> <llvm/IR/InstIterator.h> <llvm/IR/Module.h> <llvm/Transforms/Utils/Cloning.h>
    <hpvm/ir/Dialect.h> <support/Error.h>)
