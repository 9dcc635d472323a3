tenon_library(TenonOnnx
  SOURCES Converter.cpp Emitter.cpp FileKind.cpp Folder.cpp GraphImporter.cpp Importer.cpp Model.cpp Node.cpp
    Schedule.cpp Signature.cpp
    operators/Activation.cpp operators/Arithmetic.cpp operators/Constant.cpp operators/Normalization.cpp
    operators/Product.cpp operators/Reduction.cpp operators/Shape.cpp operators/Slicing.cpp operators/Window.cpp
  LINK TenonIO TenonIR TenonReference
  PRECOMPILE ../../ir/Builder.h ../../ir/Model.h)
