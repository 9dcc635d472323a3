tenon_library(TenonSupport HOT
  SOURCES CachePlace.cpp Dim.cpp DimSimplify.cpp DimText.cpp ElementType.cpp Error.cpp Files.cpp Leftovers.cpp Outputs.cpp
          SmallFloat.cpp Subprocess.cpp Tensor.cpp Winograd.cpp
  LINK TenonLLVM fmt::fmt)
