// Every operation of the dialect. Their shape functions are in the *Ops.cpp files.
include "Base.td"
include "ElementwiseOps.td"
include "MovementOps.td"
include "NetworkOps.td"
include "StructureOps.td"
include "SequentialOps.td"
include "ControlOps.td"
