tenon_tablegen(Base.td Dialect.h.inc -gen-dialect-decls)
tenon_tablegen(Base.td Dialect.cpp.inc -gen-dialect-defs)
tenon_tablegen(Base.td Enums.h.inc -gen-enum-decls)
tenon_tablegen(Base.td Enums.cpp.inc -gen-enum-defs)
tenon_tablegen(Base.td Attributes.h.inc -gen-attrdef-decls)
tenon_tablegen(Base.td Attributes.cpp.inc -gen-attrdef-defs)
tenon_tablegen(Base.td Interfaces.h.inc -gen-op-interface-decls)
tenon_tablegen(Base.td Interfaces.cpp.inc -gen-op-interface-defs)
tenon_tablegen(Ops.td Ops.h.inc -gen-op-decls)
tenon_tablegen(Ops.td Ops.cpp.inc -gen-op-defs)

tenon_library(TenonIR
  SOURCES ${generated} Builder.cpp Compact.cpp Constants.cpp Dialect.cpp ElementwiseOps.cpp Model.cpp MovementOps.cpp
    ControlOps.cpp Dataflow.cpp NetworkOps.cpp Quantised.cpp SequentialOps.cpp StructureOps.cpp Symbols.cpp Types.cpp
    Size.cpp TextSize.cpp WholeLayer.cpp
  LINK TenonSupport TenonMLIR
  PRECOMPILE <ir/Dialect.h> <mlir/Dialect/Func/IR/FuncOps.h>)
