// RUN: tenon-opt %s --tn-fold-batch-norm %with-locations | FileCheck %s
// RUN: %same-values %s --tn-fold-batch-norm

!y = tensor<1x2x2xf32>
!channels = tensor<2xf32>

// CHECK-LABEL: @batch_norm
// CHECK-NOT: tn.batch_norm
// CHECK: tn.conv %arg0, %0, %1 {{.*}} loc(fused["conv", "norm"])
// CHECK-NEXT: return
func.func @batch_norm(%x: tensor<1x1x3xf32>) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %bias = tn.constant dense<[0.25, -0.5]> : tensor<2xf32> -> tensor<2xf32>
  %scale = tn.constant dense<[2.0, -3.0]> : tensor<2xf32> -> tensor<2xf32>
  %shift = tn.constant dense<[0.5, 1.5]> : tensor<2xf32> -> tensor<2xf32>
  %mean = tn.constant dense<[-1.0, 0.75]> : tensor<2xf32> -> tensor<2xf32>
  %variance = tn.constant dense<[4.0, 0.0]> : tensor<2xf32> -> tensor<2xf32>
  %0 = tn.conv %x, %w, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>, !channels) -> !y loc("conv")
  %1 = tn.batch_norm %0, %scale, %shift, %mean, %variance {epsilon = 0.25}
      : (!y, !channels, !channels, !channels, !channels) -> !y loc("norm")
  return %1 : !y
}

// CHECK-LABEL: @arithmetic_by_channel
// CHECK-NOT: tn.binary
// CHECK: tn.conv {{.*}} loc(fused["conv", "add", "mul", "sub"])
// CHECK-NEXT: return
func.func @arithmetic_by_channel(%x: tensor<1x1x3xf32>) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y loc("conv")
  %each = tn.constant dense<[[[2.0], [-3.0]]]> : tensor<1x2x1xf32> -> tensor<1x2x1xf32>
  %all = tn.constant dense<0.5> : tensor<f32> -> tensor<f32>
  %1 = tn.binary add %0, %each : (!y, tensor<1x2x1xf32>) -> !y loc("add")
  %2 = tn.binary mul %each, %1 : (tensor<1x2x1xf32>, !y) -> !y loc("mul")
  %3 = tn.binary sub %2, %all : (!y, tensor<f32>) -> !y loc("sub")
  return %3 : !y
}

// CHECK-LABEL: @scale_along_another_axis_stays
// CHECK: tn.binary mul
func.func @scale_along_another_axis_stays(%x: tensor<1x1x3xf32>) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %scale = tn.constant dense<[[[2.0, -3.0]]]> : tensor<1x1x2xf32> -> tensor<1x1x2xf32>
  %1 = tn.binary mul %0, %scale : (!y, tensor<1x1x2xf32>) -> !y
  return %1 : !y
}

// CHECK-LABEL: @subtraction_from_a_constant_stays
// CHECK: tn.binary sub
func.func @subtraction_from_a_constant_stays(%x: tensor<1x1x3xf32>) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %one = tn.constant dense<1.0> : tensor<f32> -> tensor<f32>
  %1 = tn.binary sub %one, %0 : (tensor<f32>, !y) -> !y
  return %1 : !y
}

// CHECK-LABEL: @infinite_scale_stays
// CHECK: tn.binary mul
func.func @infinite_scale_stays(%x: tensor<1x1x3xf32>) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %infinity = tn.constant dense<0x7F800000> : tensor<f32> -> tensor<f32>
  %1 = tn.binary mul %0, %infinity : (!y, tensor<f32>) -> !y
  return %1 : !y
}

// CHECK-LABEL: @conv_with_another_user_stays
// CHECK: tn.binary mul
func.func @conv_with_another_user_stays(%x: tensor<1x1x3xf32>) -> (!y, !y) {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %two = tn.constant dense<2.0> : tensor<f32> -> tensor<f32>
  %1 = tn.binary mul %0, %two : (!y, tensor<f32>) -> !y
  return %0, %1 : !y, !y
}

// CHECK-LABEL: @run_time_weights_stay
// CHECK: tn.binary mul
func.func @run_time_weights_stay(%x: tensor<1x1x3xf32>, %w: tensor<2x1x2xf32>) -> !y {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %two = tn.constant dense<2.0> : tensor<f32> -> tensor<f32>
  %1 = tn.binary mul %0, %two : (!y, tensor<f32>) -> !y
  return %1 : !y
}

// CHECK-LABEL: @run_time_statistics_stay
// CHECK: tn.batch_norm
func.func @run_time_statistics_stay(%x: tensor<1x1x3xf32>, %mean: !channels) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %ones = tn.constant dense<1.0> : tensor<2xf32> -> tensor<2xf32>
  %1 = tn.batch_norm %0, %ones, %ones, %mean, %ones {epsilon = 0.25}
      : (!y, !channels, !channels, !channels, !channels) -> !y
  return %1 : !y
}

// CHECK-LABEL: @division_stays
// CHECK: tn.binary div
func.func @division_stays(%x: tensor<1x1x3xf32>) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %two = tn.constant dense<2.0> : tensor<f32> -> tensor<f32>
  %1 = tn.binary div %0, %two : (!y, tensor<f32>) -> !y
  return %1 : !y
}

// CHECK-LABEL: @shift_that_broadcasts_the_result_stays
// CHECK: tn.binary add
func.func @shift_that_broadcasts_the_result_stays(%x: tensor<1x1x3xf32>) -> tensor<2x2x2xf32> {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %shift = tn.constant dense<[[[1.0]], [[2.0]]]> : tensor<2x1x1xf32> -> tensor<2x1x1xf32>
  %1 = tn.binary add %0, %shift : (!y, tensor<2x1x1xf32>) -> tensor<2x2x2xf32>
  return %1 : tensor<2x2x2xf32>
}

// CHECK-LABEL: @run_time_scale_stays
// CHECK: tn.binary mul
func.func @run_time_scale_stays(%x: tensor<1x1x3xf32>, %scale: tensor<1x2x1xf32>) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %1 = tn.binary mul %0, %scale : (!y, tensor<1x2x1xf32>) -> !y
  return %1 : !y
}

// CHECK-LABEL: @run_time_bias_stays
// CHECK: tn.binary mul
func.func @run_time_bias_stays(%x: tensor<1x1x3xf32>, %bias: !channels) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w, %bias {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>, !channels) -> !y
  %two = tn.constant dense<2.0> : tensor<f32> -> tensor<f32>
  %1 = tn.binary mul %0, %two : (!y, tensor<f32>) -> !y
  return %1 : !y
}

// CHECK-LABEL: @other_types_stay
// CHECK: tn.binary mul
func.func @other_types_stay(%x: tensor<1x1x3xf64>) -> tensor<1x2x2xf64> {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf64> -> tensor<2x1x2xf64>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf64>, tensor<2x1x2xf64>) -> tensor<1x2x2xf64>
  %two = tn.constant dense<2.0> : tensor<f64> -> tensor<f64>
  %1 = tn.binary mul %0, %two : (tensor<1x2x2xf64>, tensor<f64>) -> tensor<1x2x2xf64>
  return %1 : tensor<1x2x2xf64>
}

// CHECK-LABEL: @blocked_result_stays
// CHECK: tn.binary mul
func.func @blocked_result_stays(%x: tensor<1x1x3xf32>) -> tensor<1x1x2x2xf32> {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, output_block = 2}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> tensor<1x1x2x2xf32>
  %two = tn.constant dense<2.0> : tensor<f32> -> tensor<f32>
  %1 = tn.binary mul %0, %two : (tensor<1x1x2x2xf32>, tensor<f32>) -> tensor<1x1x2x2xf32>
  return %1 : tensor<1x1x2x2xf32>
}

// CHECK-LABEL: @batch_norm_after_an_activation_stays
// CHECK: tn.batch_norm
func.func @batch_norm_after_an_activation_stays(%x: tensor<1x1x3xf32>) -> !y {
  %w = tn.constant dense<[[[1.0, 2.0]], [[3.0, -4.0]]]> : tensor<2x1x2xf32> -> tensor<2x1x2xf32>
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x1x3xf32>, tensor<2x1x2xf32>) -> !y
  %1 = tn.unary tanh %0 : (!y) -> !y
  %ones = tn.constant dense<1.0> : tensor<2xf32> -> tensor<2xf32>
  %2 = tn.batch_norm %1, %ones, %ones, %ones, %ones {epsilon = 0.25}
      : (!y, !channels, !channels, !channels, !channels) -> !y
  return %2 : !y
}
