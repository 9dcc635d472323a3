tenon_library(TenonCpu
  SOURCES ArenaPlan.cpp CpuTarget.cpp EntryPoints.cpp Lowering.cpp Machine.cpp MachineCode.cpp Schedule.cpp
    code/Cast.cpp code/Code.cpp code/Int.cpp code/Math.cpp code/Memory.cpp code/Vec.cpp
    kernels/ConvKernel.cpp kernels/DepthwiseKernel.cpp kernels/Elements.cpp kernels/ElementwiseElements.cpp
    kernels/Epilogue.cpp kernels/Kernel.cpp kernels/KernelCache.cpp kernels/MapKernel.cpp
    kernels/MatMulKernel.cpp kernels/MovedElements.cpp kernels/Product.cpp kernels/ProductTiling.cpp
    kernels/ReducedElements.cpp
  LINK TenonTarget TenonTransforms lldELF lldCommon
  PRECOMPILE <ir/Model.h> <mlir/Dialect/Arith/IR/Arith.h> <mlir/Dialect/LLVMIR/LLVMDialect.h>
    <mlir/Dialect/Vector/IR/VectorOps.h>)
