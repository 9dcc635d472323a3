// Control flow, and dimensions that depend on data.
//
// Where a value passes from a region's `tn.yield` or a loop's operand to a result or an argument, each
// dimension is either equal on both sides, or on the receiving side a lone symbol, which takes its value.

def Tn_BindOp : Op<Tn_Dialect, "bind"> {
  let summary = "Gives the symbols from `first` on the values of an int64 vector of static length";
  let description = [{
    The run fails with `message` if a value is negative or above 2^48.
  }];
  let arguments = (ins Tn_Tensor:$values, I64Attr:$first, StrAttr:$message);
  let assemblyFormat = "$values attr-dict `:` type($values)";
  let hasVerifier = 1;
}

def Tn_IfOp : Op<Tn_Dialect, "if", [SingleBlock]> {
  let summary = "Runs one of two regions, chosen by a scalar bool";
  let arguments = (ins Tn_Tensor:$condition);
  let results = (outs Variadic<Tn_Tensor>:$results);
  let regions = (region SizedRegion<1>:$if_true, SizedRegion<1>:$if_false);
  let assemblyFormat = "$condition attr-dict `:` functional-type(operands, results) $if_true `else` $if_false";
  let hasRegionVerifier = 1;
}

def Tn_LoopOp : Op<Tn_Dialect, "loop", [SingleBlock]> {
  let summary = "Runs a region up to `trips` times, carrying some values round and stacking others";
  let description = [{
    The body takes the iteration's number, as an int64 scalar, and the carried values. It yields the next
    carried values and then the values to stack. The results are the last carried values, with the types of
    the body's arguments, and then the stacks, whose first axis is the iteration.

    If `conditional`, the first carried value is a scalar bool, and the loop stops when it is false.

    A stack's first dimension is `trips`, or a lone symbol if the loop is conditional. The run fails if a
    stacked value's shape changes. Symbols that an empty stack would have set are 0.
  }];
  let arguments = (ins Variadic<Tn_Tensor>:$initial, Tn_Dims:$trips, UnitAttr:$conditional);
  let results = (outs Variadic<Tn_Tensor>:$results);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = "operands attr-dict `:` functional-type(operands, results) $region";
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    const ::tenon::Dim &tripCount() { return getTrips().getValues().front(); }
    ::mlir::Block::BlockArgListType carried() { return getBody()->getArguments().drop_front(); }
    ::mlir::OperandRange nextCarried() { return getBody()->back().getOperands().take_front(getNumOperands()); }
    ::mlir::OperandRange stacked() { return getBody()->back().getOperands().drop_front(getNumOperands()); }
    ::mlir::ResultRange stacks() { return getResults().drop_front(getNumOperands()); }
  }];
}
