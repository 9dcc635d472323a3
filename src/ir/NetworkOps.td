// The layers that targets need to see whole.

def Tn_ConvOp : Tn_Op<"conv"> {
  let summary = "Cross-correlation over any number of spatial axes";
  let description = [{
    The input is [N, C, spatial...], the static weights [O, C / groups, window...] and the bias [O].
    Padding is zeros.

    An input with one more axis than the weights is in the layout of `tn.block`, and its spare lanes
    are ignored. A non-zero `output_block` gives the result in that layout, with zero spare lanes.

    A non-zero `winograd` asks for Winograd's algorithm on tiles of that many pixels a side. The meaning
    stays, but the rounding errors are that algorithm's. With `bf16`, the input is bfloat16, and the float32
    weights are rounded to bfloat16 before they are multiplied.

    An input of 8-bit integers may meet int32 weights. `zero_point` is then taken from each of its
    elements before padding is added, and the int32 sums are exact by any algorithm.
  }];
  let arguments = (ins Tn_Tensor:$input, Tn_Tensor:$weights, Optional<Tn_Tensor>:$bias,
      DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations, Tn_Dims:$pad_low, Tn_Dims:$pad_high,
      DefaultValuedAttr<I64Attr, "1">:$groups, DefaultValuedAttr<I64Attr, "0">:$output_block,
      DefaultValuedAttr<I64Attr, "0">:$winograd, UnitAttr:$bf16,
      DefaultValuedAttr<I64Attr, "0">:$zero_point);
  let extraClassDeclaration = [{
    ::llvm::ArrayRef<int64_t> weightShape() { return getWeights().getType().getShape(); }
    ::llvm::ArrayRef<int64_t> window() { return weightShape().drop_front(2); }
    int64_t groupCount() { return static_cast<int64_t>(getGroups()); }
    int64_t inputChannels() { return weightShape()[1] * groupCount(); }
    int64_t outputChannels() { return weightShape()[0]; }
    bool isDepthwise() { return weightShape()[1] == 1 && outputChannels() == groupCount(); }
    bool isBlockedDepthwise() {
      return isDepthwise() && inputBlock() != 0 && inputBlock() == static_cast<int64_t>(getOutputBlock());
    }
    bool hasPadding() {
      const ::tenon::Shape none(window().size(), 0);
      return getPadLow().getValues() != none || getPadHigh().getValues() != none;
    }
    /// The input's block size, or 0 for the plain layout.
    int64_t inputBlock() {
      ::llvm::ArrayRef<int64_t> shape = getInput().getType().getShape();
      return shape.size() > weightShape().size() ? shape.back() : 0;
    }
  }];
}

def Tn_PoolOp : Tn_KindOp<"pool"> {
  let summary = "The maximum or average of each window";
  let description = [{
    The spatial axes start at axis 2. Later axes pass through, so a blocked input gives a blocked result.

    Padding takes no part in a maximum, and counts in an average's divisor only with `count_padding`.
    `ceil_mode` keeps a last window that overhangs the padding, provided that it starts before the
    input ends; the overhang is never counted. An empty window gives the type's lowest value
    (-infinity) as its maximum, and 0 as its average.
  }];
  let arguments = (ins Tn_PoolKind:$kind, Tn_Tensor:$input, DenseI64ArrayAttr:$window,
      DenseI64ArrayAttr:$strides, DenseI64ArrayAttr:$dilations, Tn_Dims:$pad_low, Tn_Dims:$pad_high,
      UnitAttr:$ceil_mode, UnitAttr:$count_padding);
}

def Tn_MatMulOp : Tn_Op<"matmul"> {
  let summary = "[batch..., M, K] times [batch..., K, N]";
  let description = [{
    The operands have one rank, and a batch axis of extent 1 is repeated. With `transpose_rhs` the
    right operand is [batch..., N, K]. With `bf16`, the left operand is bfloat16, and the float32 right
    one is rounded to bfloat16 before they are multiplied. A left operand of 8-bit integers may meet an
    int32 right one, and gives int32.
  }];
  let arguments = (ins Tn_Tensor:$lhs, Tn_Tensor:$rhs, UnitAttr:$transpose_rhs, UnitAttr:$bf16);
}

def Tn_ReduceOp : Tn_KindOp<"reduce"> {
  let summary = "Reduces the given axes, in ascending order, to extent 1";
  let description = [{
    Reducing nothing gives the identity: 0, 1, or the type's lowest or highest value (an infinity).
    An integer mean rounds towards zero. Bools have only `max` and `min`.
  }];
  let arguments = (ins Tn_ReduceKind:$kind, Tn_Tensor:$input, DenseI64ArrayAttr:$axes);
}

def Tn_SoftmaxOp : Tn_Op<"softmax"> {
  let summary = "exp(x) / sum(exp(x)) along an axis, or its logarithm";
  let arguments = (ins Tn_Tensor:$input, I64Attr:$axis, UnitAttr:$log);
}

def Tn_BatchNormOp : Tn_Op<"batch_norm"> {
  let summary = "(x - mean) / sqrt(variance + epsilon) * scale + bias, with vectors along axis 1";
  let arguments = (ins Tn_Tensor:$input, Tn_Tensor:$scale, Tn_Tensor:$bias, Tn_Tensor:$mean,
      Tn_Tensor:$variance, F64Attr:$epsilon);
}
