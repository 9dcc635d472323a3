// Operations on single elements. Integer arithmetic wraps.

def Tn_UnaryOp : Tn_KindOp<"unary", [Tn_Elementwise]> {
  let summary = "A function of one element";
  let description = [{
    `abs` and `neg` take any number, `not` inverts a bool or an integer's bits, and the rest take floats.
    `round` takes halves to the even neighbour.
  }];
  let arguments = (ins Tn_UnaryKind:$kind, Tn_Tensor:$input);
}

def Tn_BinaryOp : Tn_KindOp<"binary", [Tn_Elementwise]> {
  let summary = "A function of two elements of one type";
  let description = [{
    `max` and `min` give NaN if either operand is NaN. Integer `div` rounds towards zero, and gives 0
    for a divisor of 0. `rem` has the dividend's sign, and for integers is 0 for a divisor of 0. An
    integer `pow` with a negative exponent is the exact result rounded towards zero, or 0 for a base of 0.
    `and`, `or` and `xor` take bools or integers. `shl` and `shr` take integers, and shift every bit out
    if the count is negative or too large; `shr` keeps a signed integer's sign.
  }];
  let arguments = (ins Tn_BinaryKind:$kind, Tn_Tensor:$lhs, Tn_Tensor:$rhs);
}

def Tn_CompareOp : Tn_KindOp<"compare", [Tn_Elementwise]> {
  let summary = "A comparison; with a NaN only `ne` holds";
  let arguments = (ins Tn_CompareKind:$kind, Tn_Tensor:$lhs, Tn_Tensor:$rhs);
}

def Tn_SelectOp : Tn_Op<"select", [Tn_Elementwise]> {
  let summary = "One of two elements, chosen by a bool";
  let arguments = (ins Tn_Tensor:$condition, Tn_Tensor:$if_true, Tn_Tensor:$if_false);
}

def Tn_CastOp : Tn_Op<"cast", [Tn_Elementwise]> {
  let summary = "Conversion to another element type";
  let description = [{
    To a float: rounds to nearest even. Float to integer: truncates and saturates, and NaN gives 0.
    Integer to integer: wraps. To bool: whether the value is not zero.

    A value too large for an 8-bit float becomes its infinity or else NaN, or with `saturate` its largest
    number. Overflow always saturates in the 4-bit float.
  }];
  let arguments = (ins Tn_Tensor:$input, TypeAttr:$to, UnitAttr:$saturate);
}

def Tn_BitcastOp : Tn_Op<"bitcast", [Tn_Elementwise]> {
  let summary = "The same bits as another element type of the same width";
  let arguments = (ins Tn_Tensor:$input, TypeAttr:$to);
}
