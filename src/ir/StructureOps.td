// Constants, shapes as values, and grouping.

def Tn_ConstantOp : Tn_Op<"constant"> {
  let summary = "A constant; a large one refers to memory outside the IR";
  let arguments = (ins ElementsAttr:$value);
  let assemblyFormat = "$value attr-dict `->` type($result)";
}

def Tn_DimsOp : Tn_Op<"dims"> {
  let summary = "The values of dimension expressions, as an int64 vector";
  let arguments = (ins Tn_Dims:$values);
  let assemblyFormat = "$values attr-dict `->` type($result)";
}

def Tn_IotaOp : Tn_Op<"iota"> {
  let summary = "An int64 tensor in which each element is its own index along an axis";
  let arguments = (ins Tn_Dims:$shape, I64Attr:$axis);
  let assemblyFormat = "$shape attr-dict `->` type($result)";
}

def Tn_RunNumberOp : Tn_Op<"run_number"> {
  let summary = "How many runs came before this one, as an int64 scalar; it seeds random numbers";
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Tn_RequireOp : Op<Tn_Dialect, "require"> {
  let summary = "Refuses a run unless every expression is at least 0, or with `zero` exactly 0";
  let arguments = (ins Tn_Dims:$expressions, UnitAttr:$zero, StrAttr:$message);
  let assemblyFormat = "$expressions attr-dict";
}

def Tn_FusedOp : Tn_Op<"fused", [IsolatedFromAbove, SingleBlock]> {
  let summary = "Operations that become one kernel";
  let description = [{
    The body takes the operands as arguments and yields the result.
  }];
  let arguments = (ins Variadic<Tn_Tensor>:$inputs);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results) $region";
}

def Tn_YieldOp : Op<Tn_Dialect, "yield", [Pure, Terminator, ParentOneOf<["FusedOp", "IfOp", "LoopOp"]>]> {
  let summary = "The results of a region";
  let arguments = (ins Variadic<Tn_Tensor>:$values);
  let assemblyFormat = "attr-dict ($values^ `:` type($values))?";
}
