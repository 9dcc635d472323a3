tenon_library(TenonIO HOT
  SOURCES ExternalData.cpp Npy.cpp PackedElements.cpp RawElements.cpp TensorFile.cpp TensorProto.cpp ValueFile.cpp
  LINK TenonSupport)
