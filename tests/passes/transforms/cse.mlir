// MLIR's own pass, which relies on the dialect to say which operations are pure.
//
// RUN: tenon-opt %s --cse | FileCheck %s
// RUN: %same-values %s --cse

// CHECK-LABEL: @only_equal_operations_merge
// CHECK-NEXT: tn.reduce sum %arg0
// CHECK-NEXT: tn.reduce max %arg0
// CHECK-NEXT: return %0, %0, %1
func.func @only_equal_operations_merge(%x: tensor<4xf32>) -> (tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) {
  %0 = tn.reduce sum %x {axes = array<i64: 0>} : (tensor<4xf32>) -> tensor<1xf32>
  %1 = tn.reduce sum %x {axes = array<i64: 0>} : (tensor<4xf32>) -> tensor<1xf32>
  %2 = tn.reduce max %x {axes = array<i64: 0>} : (tensor<4xf32>) -> tensor<1xf32>
  return %0, %1, %2 : tensor<1xf32>, tensor<1xf32>, tensor<1xf32>
}

!row = tensor<1x?xf32, #tn.dims<"s0">>

// CHECK-LABEL: @requirement_stays
// CHECK-NEXT: tn.require
func.func @requirement_stays(%x: !row) -> !row {
  tn.require <"s0 - 2"> {message = "too narrow"}
  return %x : !row
}
