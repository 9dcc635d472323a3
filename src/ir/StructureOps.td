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

def Tn_YieldOp : Op<Tn_Dialect, "yield", [Pure, Terminator, HasParent<"FusedOp">]> {
  let summary = "The result of a region";
  let arguments = (ins Tn_Tensor:$value);
  let assemblyFormat = "$value attr-dict `:` type($value)";
}
