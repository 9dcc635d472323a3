// The value check that the other tests rely on fails when a "pass" changes a result by 1%.
//
// RUN: sed 's/dense<1.0>/dense<1.01>/' %s > %t.mlir
// RUN: not tenon verify %t.mlir --target reference --model %s | FileCheck %s
// CHECK: FAILED

func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {
  %scale = tn.constant dense<1.0> : tensor<f32> -> tensor<f32>
  %0 = tn.binary mul %x, %scale : (tensor<8xf32>, tensor<f32>) -> tensor<8xf32>
  return %0 : tensor<8xf32>
}
