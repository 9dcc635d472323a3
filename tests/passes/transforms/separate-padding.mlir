// RUN: tenon-opt %s --tn-separate-padding %with-locations | FileCheck %s
// RUN: %same-values %s --tn-separate-padding

// CHECK-LABEL: @dense
// CHECK: tn.pad constant %arg0, %0 {high = #tn.dims<0, 0, 0, 3>, low = #tn.dims<0, 0, 1, 2>} {{.*}} loc("conv")
// CHECK-NEXT: tn.conv %1, %arg1, %arg2 {{.*}} pad_high = #tn.dims<0, 0>, pad_low = #tn.dims<0, 0>
// CHECK-SAME: loc("conv")
func.func @dense(%x: tensor<1x2x4x4xf32>, %w: tensor<3x2x2x2xf32>, %bias: tensor<3xf32>)
    -> tensor<1x3x2x7xf32> {
  %0 = tn.conv %x, %w, %bias {strides = array<i64: 2, 1>, dilations = array<i64: 1, 2>,
      pad_low = #tn.dims<1, 2>, pad_high = #tn.dims<0, 3>}
      : (tensor<1x2x4x4xf32>, tensor<3x2x2x2xf32>, tensor<3xf32>) -> tensor<1x3x2x7xf32> loc("conv")
  return %0 : tensor<1x3x2x7xf32>
}

!blocked = tensor<1x2x?x4xf32, #tn.dims<"s0">>

// CHECK-LABEL: @blocked_and_symbolic
// CHECK: tn.pad constant %arg0, %0 {high = #tn.dims<0, 0, 1, 0>, low = #tn.dims<0, 0, 1, 0>}
// CHECK-NEXT: tn.conv %1, {{.*}} output_block = 4
func.func @blocked_and_symbolic(%x: !blocked, %w: tensor<6x7x3xf32>) -> !blocked {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>, output_block = 4}
      : (!blocked, tensor<6x7x3xf32>) -> !blocked
  return %0 : !blocked
}

// CHECK-LABEL: @blocked_depthwise_keeps_its_padding
// CHECK-NEXT: tn.conv %arg0, {{.*}} pad_low = #tn.dims<1>
func.func @blocked_depthwise_keeps_its_padding(%x: !blocked, %w: tensor<6x1x3xf32>) -> !blocked {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>, groups = 6, output_block = 4}
      : (!blocked, tensor<6x1x3xf32>) -> !blocked
  return %0 : !blocked
}

// CHECK-LABEL: @unpadded_conv_and_pool_stay
// CHECK-NEXT: tn.conv %arg0
// CHECK-NEXT: tn.pool max %0
func.func @unpadded_conv_and_pool_stay(%x: tensor<1x2x5xf32>, %w: tensor<4x2x3xf32>) -> tensor<1x4x3xf32> {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>}
      : (tensor<1x2x5xf32>, tensor<4x2x3xf32>) -> tensor<1x4x3xf32>
  %1 = tn.pool max %0 {window = array<i64: 3>, strides = array<i64: 1>, dilations = array<i64: 1>,
      pad_low = #tn.dims<1>, pad_high = #tn.dims<1>}
      : (tensor<1x4x3xf32>) -> tensor<1x4x3xf32>
  return %1 : tensor<1x4x3xf32>
}

// CHECK-LABEL: @plain_depthwise
// CHECK: tn.pad constant %arg0
// CHECK-NEXT: tn.conv %1, {{.*}} groups = 2 {{.*}} pad_low = #tn.dims<0>
func.func @plain_depthwise(%x: tensor<1x2x5xf32>, %w: tensor<2x1x3xf32>) -> tensor<1x2x5xf32> {
  %0 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<1>, groups = 2}
      : (tensor<1x2x5xf32>, tensor<2x1x3xf32>) -> tensor<1x2x5xf32>
  return %0 : tensor<1x2x5xf32>
}
