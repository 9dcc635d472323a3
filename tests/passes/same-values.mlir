// The value check that the other tests rely on fails when a "pass" changes a result by 1%.
//
// RUN: split-file %s %t
// RUN: not tenon verify %t/after.mlir --target reference --model %t/before.mlir | FileCheck %s
// CHECK: FAILED

//--- before.mlir
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %scale = tn.constant dense<1.0> : tensor<f32> -> tensor<f32>
  %0 = tn.binary mul %x, %scale : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}

//--- after.mlir
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %scale = tn.constant dense<1.01> : tensor<f32> -> tensor<f32>
  %0 = tn.binary mul %x, %scale : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
