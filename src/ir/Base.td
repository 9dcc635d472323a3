// The dialect, its attributes and what all its operations share.
#ifndef TENON_IR_BASE_TD
#define TENON_IR_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tn_Dialect : Dialect {
  let name = "tn";
  let cppNamespace = "::tenon::tn";
  let summary = "Tensor graphs with value semantics";
  let description = [{
    A model is a `func.func` named `main`. Its arguments and results carry `tn.name`, and
    `tn.symbols` names the symbolic dimensions. Each operation's location names its source nodes.

    Values are ranked tensors. Integers written `iN` are signed, `uiN` unsigned, and `i1` is bool.
    A `?` dimension always has an expression, in the type's `#tn.dims` encoding.

    The first symbols are dimensions of the inputs. Later ones get their values during a run, from
    `tn.bind`, `tn.if` and `tn.loop`, and may be used only after that operation.
  }];
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    /// Keeps the memory of large constants alive; see Constants.h.
    ::llvm::DenseMap<::mlir::Attribute, ::tenon::Tensor> sharedTensors;
  }];
}

def Tn_Dims : AttrDef<Tn_Dialect, "Dims"> {
  let mnemonic = "dims";
  let summary = "A list of dimensions, such as `#tn.dims<3, \"2*s0 + 1\">`";
  let parameters = (ins AttrOrTypeParameter<"::tenon::Shape", "dimensions", "const ::tenon::Shape &">:$values);
  let hasCustomAssemblyFormat = 1;
}

def Tn_Tensor : Type<CPred<"::tenon::tn::isWellFormed($_self)">,
    "tensor of a supported element type with an expression for each dynamic dimension",
    "::mlir::RankedTensorType">;

def Tn_ShapeFunction : OpInterface<"ShapeFunction"> {
  let cppNamespace = "::tenon::tn";
  let description = [{
    Computes the result's type from operands and attributes, or says which rule they break.
    Builders use it to type a new operation, and the verifier to check an existing one.
  }];
  let methods = [InterfaceMethod<"", "::llvm::Expected<::mlir::RankedTensorType>", "inferType">];
  let verify = [{ return ::tenon::tn::verifyResultType($_op); }];
}

// Each result element depends on the operands' elements at the same index alone. An operand may
// be a scalar, or have extent 1 on any axis, and is then repeated.
def Tn_Elementwise : NativeOpTrait<"Elementwise"> { let cppNamespace = "::tenon::tn"; }

// Each result element is a copy of one operand element.
def Tn_Movement : NativeOpTrait<"Movement"> { let cppNamespace = "::tenon::tn"; }

class Tn_Op<string mnemonic, list<Trait> traits = []>
    : Op<Tn_Dialect, mnemonic, traits # [Pure, DeclareOpInterfaceMethods<Tn_ShapeFunction>]> {
  let results = (outs Tn_Tensor:$result);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results)";
}

class Tn_KindOp<string mnemonic, list<Trait> traits = []> : Tn_Op<mnemonic, traits> {
  let assemblyFormat = "$kind operands attr-dict `:` functional-type(operands, results)";
}

class Tn_Enum<string name, list<string> cases>
    : I32EnumAttr<name, name, !foreach(i, !range(cases),
        I32EnumAttrCase<!toupper(!substr(cases[i], 0, 1)) # !substr(cases[i], 1), i, cases[i]>)> {
  let cppNamespace = "::tenon::tn";
}

def Tn_UnaryKind : Tn_Enum<"UnaryKind",
    ["abs", "neg", "not", "floor", "ceil", "sqrt", "exp", "log", "tanh", "sigmoid", "erf", "softplus",
     "round", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "asinh", "acosh", "atanh"]>;
def Tn_BinaryKind : Tn_Enum<"BinaryKind",
    ["add", "sub", "mul", "div", "max", "min", "pow", "and", "or", "xor", "rem", "shl", "shr"]>;
def Tn_CompareKind : Tn_Enum<"CompareKind", ["eq", "ne", "lt", "le", "gt", "ge"]>;
def Tn_ReduceKind : Tn_Enum<"ReduceKind", ["sum", "mean", "prod", "max", "min"]>;
def Tn_ScatterKind : Tn_Enum<"ScatterKind", ["replace", "add", "mul", "max", "min"]>;
def Tn_PoolKind : Tn_Enum<"PoolKind", ["max", "average"]>;
def Tn_PadKind : Tn_Enum<"PadKind", ["constant", "edge", "reflect", "wrap"]>;

#endif
