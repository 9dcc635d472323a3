// Operations that move elements without changing them.

def Tn_ReshapeOp : Tn_Op<"reshape", [Tn_Movement]> {
  let summary = "The same row-major elements under another shape";
  let description = [{
    Where the element counts are symbolic and not provably equal, a `tn.require` must guard them.
  }];
  let arguments = (ins Tn_Tensor:$input, Tn_Dims:$shape);
}

def Tn_BroadcastOp : Tn_Op<"broadcast", [Tn_Movement]> {
  let summary = "Repeats the axes of extent 1";
  let description = [{
    The rank stays. A symbolic extent may turn out to be 1 or the result's.
  }];
  let arguments = (ins Tn_Tensor:$input, Tn_Dims:$shape);
}

def Tn_TransposeOp : Tn_Op<"transpose", [Tn_Movement]> {
  let summary = "Axis `i` of the result is axis `permutation[i]` of the input";
  let arguments = (ins Tn_Tensor:$input, DenseI64ArrayAttr:$permutation);
}

def Tn_SliceOp : Tn_Op<"slice", [Tn_Movement]> {
  let summary = "On each axis, `sizes` elements from `starts`, `steps` apart; a step may be negative";
  let arguments = (ins Tn_Tensor:$input, Tn_Dims:$starts, Tn_Dims:$sizes, DenseI64ArrayAttr:$steps);
}

def Tn_ConcatOp : Tn_Op<"concat", [Tn_Movement]> {
  let summary = "Joins tensors along an axis";
  let arguments = (ins Variadic<Tn_Tensor>:$inputs, I64Attr:$axis);
}

def Tn_PadOp : Tn_KindOp<"pad", [Tn_Movement]> {
  let summary = "Adds `low` elements before and `high` after, on each axis";
  let description = [{
    Pads are not negative. `value` is a scalar, which only `constant` uses. `reflect` mirrors about
    the edge element, as often as needed.
  }];
  let arguments = (ins Tn_PadKind:$kind, Tn_Tensor:$input, Tn_Tensor:$value, Tn_Dims:$low, Tn_Dims:$high);
}

def Tn_GatherOp : Tn_Op<"gather", [Tn_Movement]> {
  let summary = "Replaces an axis by the entries that `indices` picks from it";
  let description = [{
    A negative index counts from the end. An index out of range makes the run fail.
  }];
  let arguments = (ins Tn_Tensor:$input, Tn_Tensor:$indices, I64Attr:$axis);
}

def Tn_BlockOp : Tn_Op<"block"> {
  let summary = "From [N, C, ...] to the blocked layout [N, ceil(C / size), ..., size]";
  let description = [{
    Channel `c` goes to block `c / size`, lane `c % size`. The spare lanes of the last block are zero.
  }];
  let arguments = (ins Tn_Tensor:$input, I64Attr:$size);
}

def Tn_UnblockOp : Tn_Op<"unblock", [Tn_Movement]> {
  let summary = "From the blocked layout back to [N, channels, ...]";
  let arguments = (ins Tn_Tensor:$input, I64Attr:$channels);
}
