// RUN: tenon-opt %s --tn-simplify %with-locations | FileCheck %s
// RUN: %same-values %s --tn-simplify

// CHECK-LABEL: @identities
// CHECK-NEXT: return %arg0
func.func @identities(%x: tensor<2x3xf32>, %value: tensor<f32>) -> tensor<2x3xf32> {
  %0 = tn.reshape %x {shape = #tn.dims<2, 3>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %1 = tn.broadcast %0 {shape = #tn.dims<2, 3>} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %2 = tn.concat %1 {axis = 0} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %3 = tn.cast %2 {to = f32} : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %4 = tn.pad edge %3, %value {low = #tn.dims<0, 0>, high = #tn.dims<0, 0>}
      : (tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  %5 = tn.slice %4 {starts = #tn.dims<0, 0>, sizes = #tn.dims<2, 3>, steps = array<i64: 1, 1>}
      : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return %5 : tensor<2x3xf32>
}

// CHECK-LABEL: @same_type_but_other_values
// CHECK-NEXT: tn.slice
// CHECK-NEXT: tn.transpose
func.func @same_type_but_other_values(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tn.slice %x {starts = #tn.dims<0, 2>, sizes = #tn.dims<3, 3>, steps = array<i64: 1, -1>}
      : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %1 = tn.transpose %0 {permutation = array<i64: 1, 0>} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  return %1 : tensor<3x3xf32>
}

// CHECK-LABEL: @cast_that_rounds_stays
// CHECK-COUNT-2: tn.cast
func.func @cast_that_rounds_stays(%x: tensor<8xf32>) -> tensor<8xf32> {
  %0 = tn.cast %x {to = bf16} : (tensor<8xf32>) -> tensor<8xbf16>
  %1 = tn.cast %0 {to = f32} : (tensor<8xbf16>) -> tensor<8xf32>
  return %1 : tensor<8xf32>
}

// CHECK-LABEL: @transpose_of_unit_axes_is_a_reshape
// CHECK-NEXT: tn.reshape %arg0 {shape = #tn.dims<2, 1, 3>}
// CHECK-NEXT: return
func.func @transpose_of_unit_axes_is_a_reshape(%x: tensor<6xf32>) -> tensor<2x1x3xf32> {
  %0 = tn.reshape %x {shape = #tn.dims<1, 2, 3>} : (tensor<6xf32>) -> tensor<1x2x3xf32>
  %1 = tn.transpose %0 {permutation = array<i64: 1, 0, 2>} : (tensor<1x2x3xf32>) -> tensor<2x1x3xf32>
  return %1 : tensor<2x1x3xf32>
}

// CHECK-LABEL: @transposes_merge
// CHECK-NEXT: tn.transpose %arg0 {permutation = array<i64: 2, 1, 0>} {{.*}} loc(fused["first", "second"])
// CHECK-NEXT: return
func.func @transposes_merge(%x: tensor<2x3x4xf32>) -> tensor<4x3x2xf32> {
  %0 = tn.transpose %x {permutation = array<i64: 1, 2, 0>}
      : (tensor<2x3x4xf32>) -> tensor<3x4x2xf32> loc("first")
  %1 = tn.transpose %0 {permutation = array<i64: 1, 0, 2>}
      : (tensor<3x4x2xf32>) -> tensor<4x3x2xf32> loc("second")
  return %1 : tensor<4x3x2xf32>
}

// CHECK-LABEL: @transpose_sinks_to_its_inverse
// CHECK-NEXT: tn.constant {{.*}} -> tensor<1x3x1xf32>
// CHECK-NEXT: tn.binary sub %arg0, %0 {{.*}} loc("shift")
// CHECK-NEXT: tn.pad edge {{.*}} -> tensor<2x3x5xf32>
// CHECK-NEXT: tn.reduce sum %2 {axes = array<i64: 0>}
// CHECK-NEXT: return
func.func @transpose_sinks_to_its_inverse(%x: tensor<2x3x4xf32>, %value: tensor<f32>) -> tensor<1x3x5xf32> {
  %shift = tn.constant dense<[[[1.0, 2.0, 3.0]]]> : tensor<1x1x3xf32> -> tensor<1x1x3xf32>
  %0 = tn.transpose %x {permutation = array<i64: 2, 0, 1>} : (tensor<2x3x4xf32>) -> tensor<4x2x3xf32>
  %1 = tn.binary sub %0, %shift : (tensor<4x2x3xf32>, tensor<1x1x3xf32>) -> tensor<4x2x3xf32> loc("shift")
  %2 = tn.pad edge %1, %value {low = #tn.dims<1, 0, 0>, high = #tn.dims<0, 0, 0>}
      : (tensor<4x2x3xf32>, tensor<f32>) -> tensor<5x2x3xf32>
  %3 = tn.reduce sum %2 {axes = array<i64: 1>} : (tensor<5x2x3xf32>) -> tensor<5x1x3xf32>
  %4 = tn.transpose %3 {permutation = array<i64: 1, 2, 0>} : (tensor<5x1x3xf32>) -> tensor<1x3x5xf32>
  return %4 : tensor<1x3x5xf32>
}

// CHECK-LABEL: @transpose_of_one_operand_stays
// CHECK-NEXT: tn.transpose
// CHECK-NEXT: tn.binary add %0, %arg0
func.func @transpose_of_one_operand_stays(%x: tensor<3x3xf32>) -> tensor<3x3xf32> {
  %0 = tn.transpose %x {permutation = array<i64: 1, 0>} : (tensor<3x3xf32>) -> tensor<3x3xf32>
  %1 = tn.binary add %0, %x : (tensor<3x3xf32>, tensor<3x3xf32>) -> tensor<3x3xf32>
  return %1 : tensor<3x3xf32>
}

// CHECK-LABEL: @conv_takes_zero_padding
// CHECK-NEXT: tn.conv %arg0, %arg1 {{.*}} pad_high = #tn.dims<1>, pad_low = #tn.dims<3>
// CHECK-SAME: loc(fused["pad", "conv"])
// CHECK-NEXT: return
func.func @conv_takes_zero_padding(%x: tensor<1x2x5xf32>, %w: tensor<4x2x3xf32>) -> tensor<1x4x7xf32> {
  %zero = tn.constant dense<0.0> : tensor<f32> -> tensor<f32>
  %0 = tn.pad constant %x, %zero {low = #tn.dims<0, 0, 2>, high = #tn.dims<0, 0, 0>}
      : (tensor<1x2x5xf32>, tensor<f32>) -> tensor<1x2x7xf32> loc("pad")
  %1 = tn.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>}
      : (tensor<1x2x7xf32>, tensor<4x2x3xf32>) -> tensor<1x4x7xf32> loc("conv")
  return %1 : tensor<1x4x7xf32>
}

// Ones, reflections and new channels are not a convolution's padding, and zeros are not a maximum's.
// CHECK-LABEL: @other_padding_stays
// CHECK-COUNT-4: tn.pad
func.func @other_padding_stays(%x: tensor<1x2x5xf32>, %w: tensor<2x2x3xf32>, %wide: tensor<2x3x1xf32>)
    -> tensor<1x2x5xf32> {
  %zero = tn.constant dense<0.0> : tensor<f32> -> tensor<f32>
  %one = tn.constant dense<1.0> : tensor<f32> -> tensor<f32>
  %0 = tn.pad constant %x, %one {low = #tn.dims<0, 0, 2>, high = #tn.dims<0, 0, 0>}
      : (tensor<1x2x5xf32>, tensor<f32>) -> tensor<1x2x7xf32>
  %1 = tn.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x7xf32>, tensor<2x2x3xf32>) -> tensor<1x2x5xf32>
  %2 = tn.pad reflect %1, %zero {low = #tn.dims<0, 0, 2>, high = #tn.dims<0, 0, 0>}
      : (tensor<1x2x5xf32>, tensor<f32>) -> tensor<1x2x7xf32>
  %3 = tn.conv %2, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x7xf32>, tensor<2x2x3xf32>) -> tensor<1x2x5xf32>
  %4 = tn.pad constant %3, %zero {low = #tn.dims<0, 1, 0>, high = #tn.dims<0, 0, 0>}
      : (tensor<1x2x5xf32>, tensor<f32>) -> tensor<1x3x5xf32>
  %5 = tn.conv %4, %wide {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x3x5xf32>, tensor<2x3x1xf32>) -> tensor<1x2x5xf32>
  %6 = tn.pad constant %5, %zero {low = #tn.dims<0, 0, 1>, high = #tn.dims<0, 0, 0>}
      : (tensor<1x2x5xf32>, tensor<f32>) -> tensor<1x2x6xf32>
  %7 = tn.pool max %6 {window = array<i64: 2>, strides = array<i64: 1>, dilations = array<i64: 1>,
      pad_low = #tn.dims<0>, pad_high = #tn.dims<0>}
      : (tensor<1x2x6xf32>) -> tensor<1x2x5xf32>
  return %7 : tensor<1x2x5xf32>
}

// CHECK-LABEL: @matmul_takes_a_transpose
// CHECK-NEXT: tn.matmul %arg0, %arg1 {transpose_rhs} {{.*}} loc(fused["flip", "product"])
// CHECK-NEXT: return
func.func @matmul_takes_a_transpose(%x: tensor<2x3xf32>, %y: tensor<4x3xf32>) -> tensor<2x4xf32> {
  %0 = tn.transpose %y {permutation = array<i64: 1, 0>} : (tensor<4x3xf32>) -> tensor<3x4xf32> loc("flip")
  %1 = tn.matmul %x, %0 : (tensor<2x3xf32>, tensor<3x4xf32>) -> tensor<2x4xf32> loc("product")
  return %1 : tensor<2x4xf32>
}

// CHECK-LABEL: @transpose_of_a_batch_axis_stays
// CHECK-NEXT: tn.transpose
// CHECK-NEXT: tn.matmul %arg0, %0 :
func.func @transpose_of_a_batch_axis_stays(%x: tensor<2x2x2xf32>) -> tensor<2x2x2xf32> {
  %0 = tn.transpose %x {permutation = array<i64: 2, 1, 0>} : (tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  %1 = tn.matmul %x, %0 : (tensor<2x2x2xf32>, tensor<2x2x2xf32>) -> tensor<2x2x2xf32>
  return %1 : tensor<2x2x2xf32>
}

!rows = tensor<?x6xf32, #tn.dims<"s0">>
!split = tensor<?x2x3xf32, #tn.dims<"s0">>
!flat = tensor<?xf32, #tn.dims<"6*s0">>

// CHECK-LABEL: @reshapes_merge
// CHECK-NEXT: tn.reshape %arg0 {shape = #tn.dims<"6*s0">}
// CHECK-NEXT: return
func.func @reshapes_merge(%x: !rows) -> !flat {
  %0 = tn.reshape %x {shape = #tn.dims<"s0", 2, 3>} : (!rows) -> !split
  %1 = tn.reshape %0 {shape = #tn.dims<"6*s0">} : (!split) -> !flat
  return %1 : !flat
}

// CHECK-LABEL: @movement_that_changes_the_shape_stays
// CHECK-NEXT: tn.reshape %arg0
// CHECK-NEXT: tn.broadcast %0
// CHECK-NEXT: tn.concat %1, %1
// CHECK-NEXT: tn.slice %2
// CHECK-NEXT: tn.pad edge %3
// CHECK-NEXT: tn.reduce sum %4
// CHECK-NEXT: return %5
func.func @movement_that_changes_the_shape_stays(%x: tensor<3xf32>, %value: tensor<f32>) -> tensor<3x1xf32> {
  %0 = tn.reshape %x {shape = #tn.dims<1, 3>} : (tensor<3xf32>) -> tensor<1x3xf32>
  %1 = tn.broadcast %0 {shape = #tn.dims<2, 3>} : (tensor<1x3xf32>) -> tensor<2x3xf32>
  %2 = tn.concat %1, %1 {axis = 0} : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<4x3xf32>
  %3 = tn.slice %2 {starts = #tn.dims<0, 0>, sizes = #tn.dims<3, 3>, steps = array<i64: 1, 1>}
      : (tensor<4x3xf32>) -> tensor<3x3xf32>
  %4 = tn.pad edge %3, %value {low = #tn.dims<0, 1>, high = #tn.dims<0, 0>}
      : (tensor<3x3xf32>, tensor<f32>) -> tensor<3x4xf32>
  %5 = tn.reduce sum %4 {axes = array<i64: 1>} : (tensor<3x4xf32>) -> tensor<3x1xf32>
  return %5 : tensor<3x1xf32>
}

// CHECK-LABEL: @transpose_past_a_unit_axis_that_reorders_stays
// CHECK-NEXT: tn.transpose %arg0
// CHECK-NEXT: return
func.func @transpose_past_a_unit_axis_that_reorders_stays(%x: tensor<2x1x3xf32>) -> tensor<3x1x2xf32> {
  %0 = tn.transpose %x {permutation = array<i64: 2, 1, 0>} : (tensor<2x1x3xf32>) -> tensor<3x1x2xf32>
  return %0 : tensor<3x1x2xf32>
}

!cube = tensor<3x3x3xf32>

// CHECK-LABEL: @inverse_transposes_cancel
// CHECK-NEXT: return %arg0
func.func @inverse_transposes_cancel(%x: !cube) -> !cube {
  %0 = tn.transpose %x {permutation = array<i64: 1, 2, 0>} : (!cube) -> !cube
  %1 = tn.transpose %0 {permutation = array<i64: 2, 0, 1>} : (!cube) -> !cube
  return %1 : !cube
}

// CHECK-LABEL: @equal_transposes_sink_together
// CHECK-NEXT: tn.binary sub %arg0, %arg1
// CHECK-NEXT: tn.binary mul %0, %arg2
// CHECK-NEXT: tn.transpose %1 {permutation = array<i64: 1, 2, 0>}
// CHECK-NEXT: return
func.func @equal_transposes_sink_together(%x: !cube, %y: !cube, %scale: tensor<f32>) -> !cube {
  %0 = tn.transpose %x {permutation = array<i64: 1, 2, 0>} : (!cube) -> !cube
  %1 = tn.transpose %y {permutation = array<i64: 1, 2, 0>} : (!cube) -> !cube
  %2 = tn.binary sub %0, %1 : (!cube, !cube) -> !cube
  %3 = tn.binary mul %2, %scale : (!cube, tensor<f32>) -> !cube
  return %3 : !cube
}

// CHECK-LABEL: @different_transposes_stay
// CHECK-NEXT: tn.transpose %arg0
// CHECK-NEXT: tn.transpose %arg1
// CHECK-NEXT: tn.binary sub %0, %1
func.func @different_transposes_stay(%x: !cube, %y: !cube) -> !cube {
  %0 = tn.transpose %x {permutation = array<i64: 1, 2, 0>} : (!cube) -> !cube
  %1 = tn.transpose %y {permutation = array<i64: 2, 0, 1>} : (!cube) -> !cube
  %2 = tn.binary sub %0, %1 : (!cube, !cube) -> !cube
  return %2 : !cube
}

// CHECK-LABEL: @transpose_stays_above_work_along_an_axis
// CHECK-NEXT: tn.transpose %arg0
// CHECK-NEXT: tn.softmax %0
func.func @transpose_stays_above_work_along_an_axis(%x: !cube) -> !cube {
  %0 = tn.transpose %x {permutation = array<i64: 1, 2, 0>} : (!cube) -> !cube
  %1 = tn.softmax %0 {axis = 0} : (!cube) -> !cube
  return %1 : !cube
}

// CHECK-LABEL: @transpose_undoes_a_matmuls_own
// CHECK-NEXT: tn.matmul %arg0, %arg1 :
// CHECK-NEXT: return
func.func @transpose_undoes_a_matmuls_own(%x: !cube, %y: !cube) -> !cube {
  %0 = tn.transpose %y {permutation = array<i64: 0, 2, 1>} : (!cube) -> !cube
  %1 = tn.matmul %x, %0 {transpose_rhs} : (!cube, !cube) -> !cube
  return %1 : !cube
}

// CHECK-LABEL: @transpose_of_the_left_operand_stays
// CHECK-NEXT: tn.transpose %arg0
// CHECK-NEXT: tn.matmul %0, %arg1 :
func.func @transpose_of_the_left_operand_stays(%x: !cube, %y: !cube) -> !cube {
  %0 = tn.transpose %x {permutation = array<i64: 0, 2, 1>} : (!cube) -> !cube
  %1 = tn.matmul %0, %y : (!cube, !cube) -> !cube
  return %1 : !cube
}

// CHECK-LABEL: @padding_of_the_batch_or_with_a_run_time_value_stays
// CHECK-COUNT-2: tn.pad
func.func @padding_of_the_batch_or_with_a_run_time_value_stays(%x: tensor<1x2x5xf32>, %w: tensor<2x2x1xf32>,
    %value: tensor<f32>) -> tensor<2x2x6xf32> {
  %zero = tn.constant dense<0.0> : tensor<f32> -> tensor<f32>
  %0 = tn.pad constant %x, %zero {low = #tn.dims<0, 0, 0>, high = #tn.dims<1, 0, 0>}
      : (tensor<1x2x5xf32>, tensor<f32>) -> tensor<2x2x5xf32>
  %1 = tn.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<2x2x5xf32>, tensor<2x2x1xf32>) -> tensor<2x2x5xf32>
  %2 = tn.pad constant %1, %value {low = #tn.dims<0, 0, 1>, high = #tn.dims<0, 0, 0>}
      : (tensor<2x2x5xf32>, tensor<f32>) -> tensor<2x2x6xf32>
  %3 = tn.conv %2, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<2x2x6xf32>, tensor<2x2x1xf32>) -> tensor<2x2x6xf32>
  return %3 : tensor<2x2x6xf32>
}

// CHECK-LABEL: @padding_of_a_blocked_input_stays
// CHECK: tn.pad
func.func @padding_of_a_blocked_input_stays(%x: tensor<1x1x5x4xf32>, %w: tensor<4x4x3xf32>)
    -> tensor<1x1x5x4xf32> {
  %zero = tn.constant dense<0.0> : tensor<f32> -> tensor<f32>
  %0 = tn.pad constant %x, %zero {low = #tn.dims<0, 0, 2, 0>, high = #tn.dims<0, 0, 0, 0>}
      : (tensor<1x1x5x4xf32>, tensor<f32>) -> tensor<1x1x7x4xf32>
  %1 = tn.conv %0, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, output_block = 4}
      : (tensor<1x1x7x4xf32>, tensor<4x4x3xf32>) -> tensor<1x1x5x4xf32>
  return %1 : tensor<1x1x5x4xf32>
}

// CHECK-LABEL: @inside_a_loop
// CHECK: ^bb0
// CHECK-NEXT: tn.unary tanh %arg2
// CHECK-NEXT: tn.yield
func.func @inside_a_loop(%x: !cube) -> !cube {
  %0 = tn.loop %x {trips = #tn.dims<3>} : (!cube) -> !cube {
  ^bb0(%number: tensor<i64>, %carried: !cube):
    %1 = tn.transpose %carried {permutation = array<i64: 1, 2, 0>} : (!cube) -> !cube
    %2 = tn.unary tanh %1 : (!cube) -> !cube
    %3 = tn.transpose %2 {permutation = array<i64: 2, 0, 1>} : (!cube) -> !cube
    tn.yield %3 : !cube
  }
  return %0 : !cube
}

// CHECK-LABEL: @reshape_between_a_product_and_its_activation
// CHECK: tn.matmul
// CHECK: tn.unary sigmoid {{.*}} -> tensor<6x4xf32>
// CHECK: tn.binary mul {{.*}} -> tensor<6x4xf32>
// CHECK: tn.binary add {{.*}} -> tensor<6x4xf32>
// CHECK-NEXT: tn.reshape
// CHECK-NEXT: return
func.func @reshape_between_a_product_and_its_activation(%x: tensor<6x4xf32>, %w: tensor<4x4xf32>,
    %bias: tensor<1x1x4xf32>) -> tensor<2x3x4xf32> {
  %0 = tn.matmul %x, %w : (tensor<6x4xf32>, tensor<4x4xf32>) -> tensor<6x4xf32>
  %1 = tn.reshape %0 {shape = #tn.dims<2, 3, 4>} : (tensor<6x4xf32>) -> tensor<2x3x4xf32>
  %2 = tn.unary sigmoid %1 : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  %3 = tn.binary mul %1, %2 : (tensor<2x3x4xf32>, tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
  %4 = tn.binary add %3, %bias : (tensor<2x3x4xf32>, tensor<1x1x4xf32>) -> tensor<2x3x4xf32>
  return %4 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @reshape_whose_axes_an_operand_needs
// CHECK-NEXT: tn.matmul
// CHECK-NEXT: tn.reshape
// CHECK-NEXT: tn.binary add
// CHECK-NEXT: return
func.func @reshape_whose_axes_an_operand_needs(%x: tensor<6x4xf32>, %w: tensor<4x4xf32>,
    %positions: tensor<1x3x4xf32>) -> tensor<2x3x4xf32> {
  %0 = tn.matmul %x, %w : (tensor<6x4xf32>, tensor<4x4xf32>) -> tensor<6x4xf32>
  %1 = tn.reshape %0 {shape = #tn.dims<2, 3, 4>} : (tensor<6x4xf32>) -> tensor<2x3x4xf32>
  %2 = tn.binary add %1, %positions : (tensor<2x3x4xf32>, tensor<1x3x4xf32>) -> tensor<2x3x4xf32>
  return %2 : tensor<2x3x4xf32>
}
