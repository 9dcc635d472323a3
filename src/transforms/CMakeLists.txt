tenon_tablegen(Passes.td Passes.h.inc -gen-pass-decls -name Tenon)

tenon_library(TenonTransforms
  SOURCES ${generated} BlockLayout.cpp Decompose.cpp FoldBatchNorm.cpp FoldConstants.cpp Fuse.cpp Rewriting.cpp
    SeparatePadding.cpp Simplify.cpp WidenNarrowFloats.cpp
    FuseAttention.cpp FuseRecurrence.cpp FuseRows.cpp MergeProjections.cpp Outline.cpp
  LINK TenonIR TenonReference
  PRECOMPILE Rewriting.h <mlir/Pass/Pass.h>)
