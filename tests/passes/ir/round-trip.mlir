// Every operation reads back as it prints, in its own form and in the generic one.
//
// RUN: tenon-opt %s -o %t
// RUN: FileCheck %s < %t
// RUN: tenon-opt %t | diff - %t
// RUN: tenon-opt %s --mlir-print-op-generic | tenon-opt | diff - %t

// CHECK-LABEL: @elementwise
func.func @elementwise(%x: tensor<2x3xf32>, %row: tensor<1x3xf32>, %scalar: tensor<f32>) {
  // CHECK: tn.unary softplus %arg0 : (tensor<2x3xf32>) -> tensor<2x3xf32>
  %0 = tn.unary softplus %x : (tensor<2x3xf32>) -> tensor<2x3xf32>
  // CHECK: tn.binary pow %arg0, %arg1 :
  %1 = tn.binary pow %x, %row : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<2x3xf32>
  // CHECK: tn.compare le %arg1, %arg2 : {{.*}} -> tensor<1x3xi1>
  %2 = tn.compare le %row, %scalar : (tensor<1x3xf32>, tensor<f32>) -> tensor<1x3xi1>
  // CHECK: tn.select %2, %arg0, %arg2 :
  %3 = tn.select %2, %x, %scalar : (tensor<1x3xi1>, tensor<2x3xf32>, tensor<f32>) -> tensor<2x3xf32>
  // CHECK: tn.cast %arg0 {to = ui8}
  %4 = tn.cast %x {to = ui8} : (tensor<2x3xf32>) -> tensor<2x3xui8>
  return
}

// CHECK-LABEL: @movement
func.func @movement(%x: tensor<2x3xf32>, %row: tensor<1x3xf32>, %scalar: tensor<f32>, %indices: tensor<4x5xi64>) {
  // CHECK: tn.reshape %arg0 {shape = #tn.dims<6>}
  %0 = tn.reshape %x {shape = #tn.dims<6>} : (tensor<2x3xf32>) -> tensor<6xf32>
  // CHECK: tn.broadcast %arg1 {shape = #tn.dims<4, 3>}
  %1 = tn.broadcast %row {shape = #tn.dims<4, 3>} : (tensor<1x3xf32>) -> tensor<4x3xf32>
  // CHECK: tn.transpose %arg0 {permutation = array<i64: 1, 0>}
  %2 = tn.transpose %x {permutation = array<i64: 1, 0>} : (tensor<2x3xf32>) -> tensor<3x2xf32>
  // CHECK: tn.slice %arg0 {sizes = #tn.dims<1, 2>, starts = #tn.dims<1, 2>, steps = array<i64: 1, -2>}
  %3 = tn.slice %x {starts = #tn.dims<1, 2>, sizes = #tn.dims<1, 2>, steps = array<i64: 1, -2>}
      : (tensor<2x3xf32>) -> tensor<1x2xf32>
  // CHECK: tn.concat %arg0, %arg1 {axis = 0 : i64}
  %4 = tn.concat %x, %row {axis = 0} : (tensor<2x3xf32>, tensor<1x3xf32>) -> tensor<3x3xf32>
  // CHECK: tn.pad reflect %arg0, %arg2 {high = #tn.dims<0, 4>, low = #tn.dims<1, 0>}
  %5 = tn.pad reflect %x, %scalar {low = #tn.dims<1, 0>, high = #tn.dims<0, 4>}
      : (tensor<2x3xf32>, tensor<f32>) -> tensor<3x7xf32>
  // CHECK: tn.gather %arg0, %arg3 {axis = 1 : i64}
  %6 = tn.gather %x, %indices {axis = 1} : (tensor<2x3xf32>, tensor<4x5xi64>) -> tensor<2x4x5xf32>
  // CHECK: tn.block %arg0 {size = 2 : i64}
  %7 = tn.block %x {size = 2} : (tensor<2x3xf32>) -> tensor<2x2x2xf32>
  // CHECK: tn.unblock %7 {channels = 3 : i64}
  %8 = tn.unblock %7 {channels = 3} : (tensor<2x2x2xf32>) -> tensor<2x3xf32>
  return
}

// CHECK-LABEL: @network
func.func @network(%x: tensor<1x4x9xf32>, %w: tensor<6x2x3xf32>, %bias: tensor<6xf32>, %v: tensor<4xf32>) {
  // CHECK: tn.conv %arg0, %arg1, %arg2 {dilations = array<i64: 2>, groups = 2 : i64,
  // CHECK-SAME: pad_high = #tn.dims<0>, pad_low = #tn.dims<1>, strides = array<i64: 2>}
  %0 = tn.conv %x, %w, %bias {strides = array<i64: 2>, dilations = array<i64: 2>, pad_low = #tn.dims<1>,
      pad_high = #tn.dims<0>, groups = 2}
      : (tensor<1x4x9xf32>, tensor<6x2x3xf32>, tensor<6xf32>) -> tensor<1x6x3xf32>
  // CHECK: tn.conv %arg0, %arg1 {{.*}} output_block = 4 : i64
  %1 = tn.conv %x, %w {strides = array<i64: 1>, dilations = array<i64: 1>, pad_low = #tn.dims<0>,
      pad_high = #tn.dims<0>, groups = 2, output_block = 4}
      : (tensor<1x4x9xf32>, tensor<6x2x3xf32>) -> tensor<1x2x7x4xf32>
  // CHECK: tn.pool average %arg0 {ceil_mode, count_padding, {{.*}} window = array<i64: 2>}
  %2 = tn.pool average %x {window = array<i64: 2>, strides = array<i64: 2>, dilations = array<i64: 1>,
      pad_low = #tn.dims<0>, pad_high = #tn.dims<0>, ceil_mode, count_padding}
      : (tensor<1x4x9xf32>) -> tensor<1x4x5xf32>
  // CHECK: tn.matmul %0, %arg1 {transpose_rhs}
  %3 = tn.matmul %0, %w {transpose_rhs} : (tensor<1x6x3xf32>, tensor<6x2x3xf32>) -> tensor<6x6x2xf32>
  // CHECK: tn.reduce mean %arg0 {axes = array<i64: 0, 2>}
  %4 = tn.reduce mean %x {axes = array<i64: 0, 2>} : (tensor<1x4x9xf32>) -> tensor<1x4x1xf32>
  // CHECK: tn.softmax %arg0 {axis = 1 : i64, log}
  %5 = tn.softmax %x {axis = 1, log} : (tensor<1x4x9xf32>) -> tensor<1x4x9xf32>
  // CHECK: tn.batch_norm %arg0, %arg3, %arg3, %arg3, %arg3 {epsilon = 1.000000e-05 : f64}
  %6 = tn.batch_norm %x, %v, %v, %v, %v {epsilon = 1.0e-5}
      : (tensor<1x4x9xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>, tensor<4xf32>) -> tensor<1x4x9xf32>
  return
}

// CHECK-LABEL: @structure
func.func @structure(%x: tensor<2xf32>) {
  // CHECK: tn.constant dense<[true, false]> : tensor<2xi1> -> tensor<2xi1>
  %0 = tn.constant dense<[true, false]> : tensor<2xi1> -> tensor<2xi1>
  // CHECK: tn.constant dense_resource<weights> : tensor<2xf32> -> tensor<2xf32>
  %1 = tn.constant dense_resource<weights> : tensor<2xf32> -> tensor<2xf32>
  // CHECK: tn.fused %arg0 : (tensor<2xf32>) -> tensor<2xf32> {
  // CHECK: tn.yield %{{.*}} : tensor<2xf32>
  %2 = tn.fused %x : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%inner: tensor<2xf32>):
    %3 = tn.unary abs %inner : (tensor<2xf32>) -> tensor<2xf32>
    tn.yield %3 : tensor<2xf32>
  }
  return
}

!image = tensor<?x3x?xf32, #tn.dims<"s0", "s1">>

// Expressions print in one canonical form, however they were written.
// CHECK-LABEL: @symbolic
// CHECK-SAME: tensor<?x3x?xf32, #tn.dims<"s0", "s1">> {tn.name = "image"}
// CHECK-SAME: tn.symbols = ["batch", "width"]
func.func @symbolic(%x: !image {tn.name = "image"}) attributes {tn.symbols = ["batch", "width"]} {
  // CHECK: tn.require <"s1 - 2"> {message = "too narrow"}
  tn.require <"s1 - 2"> {message = "too narrow"}
  // CHECK: tn.require <"s0 - 1"> {message = "one image only", zero}
  tn.require <"s0 - 1"> {message = "one image only", zero}
  // CHECK: tn.dims <3, "2*s0 + 1"> -> tensor<2xi64>
  %0 = tn.dims <3, "s0 + 1 + s0"> -> tensor<2xi64>
  // CHECK: tn.reshape %arg0 {shape = #tn.dims<"3*s0*s1">}
  %1 = tn.reshape %x {shape = #tn.dims<"s1*3*s0">} : (!image) -> tensor<?xf32, #tn.dims<"3*s0*s1">>
  // CHECK: tn.pool max {{.*}} -> tensor<?x3x?xf32, #tn.dims<"s0", "floordiv(s1, 2)">>
  %2 = tn.pool max %x {window = array<i64: 2>, strides = array<i64: 2>, dilations = array<i64: 1>,
      pad_low = #tn.dims<0>, pad_high = #tn.dims<0>}
      : (!image) -> tensor<?x3x?xf32, #tn.dims<"s0", "floordiv(s1, 2)">>
  return
}

// CHECK: weights: "0x040000000000803F00000040"
{-# dialect_resources: {builtin: {weights: "0x040000000000803F00000040"}} #-}
