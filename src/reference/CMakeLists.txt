tenon_library(TenonReference HOT
  SOURCES Elementwise.cpp Interpreter.cpp Movement.cpp Numbers.cpp Products.cpp Reductions.cpp Runs.cpp
  LINK TenonIR
  PRECOMPILE ../ir/Model.h)
# Integer arithmetic in tn wraps, and fused multiply-adds would make results differ between machines.
target_compile_options(TenonReference PRIVATE -fwrapv -ffp-contract=off)
