// Operations whose result elements depend on one another, so that each needs a kernel of its own.

def Tn_ScatterOp : Tn_KindOp<"scatter"> {
  let summary = "The input, with entry `indices[i]` of axis 0 combined with `updates[i]`, in order of `i`";
  let description = [{
    `indices` is an int64 vector. An index that is negative or past the end makes the run fail.
  }];
  let arguments = (ins Tn_ScatterKind:$kind, Tn_Tensor:$input, Tn_Tensor:$indices, Tn_Tensor:$updates);
}

def Tn_CumulateOp : Tn_KindOp<"cumulate"> {
  let summary = "The running `sum` or `prod` along an axis, including each element itself";
  let arguments = (ins Tn_ReduceKind:$kind, Tn_Tensor:$input, I64Attr:$axis);
}

def Tn_ArgSortOp : Tn_Op<"arg_sort"> {
  let summary = "The int64 indices that put the last axis in order";
  let description = [{
    Equal elements keep their order. A NaN is greater than every number.
  }];
  let arguments = (ins Tn_Tensor:$input, UnitAttr:$descending);
}
