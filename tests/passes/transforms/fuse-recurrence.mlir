// RUN: tenon-opt %s --tn-fuse-recurrence %with-locations | FileCheck %s
// RUN: %same-values %s --tn-fuse-recurrence

!state = tensor<3x2xf32>
!gates = tensor<3x4xf32>
!weights = tensor<2x4xf32>
!inputs = tensor<5x3x4xf32>
!steps = tensor<5x3x2xf32>

// The kernel gives the initial state, the five that follow, and the five gates.
// CHECK-LABEL: @gated_cell
// CHECK: %[[ALL:.*]] = tn.fused {{.*}} -> tensor<11x3x2xf32>
// CHECK: tn.loop
// CHECK: tn.matmul {{.*}} loc("product")
// CHECK: tn.concat
// CHECK: } loc("layer")
// CHECK-NEXT: tn.slice %[[ALL]] {sizes = #tn.dims<1, 3, 2>, starts = #tn.dims<5, 0, 0>
// CHECK-NEXT: tn.reshape
// CHECK-NEXT: tn.slice %[[ALL]] {sizes = #tn.dims<5, 3, 2>, starts = #tn.dims<1, 0, 0>
// CHECK-NEXT: tn.slice %[[ALL]] {sizes = #tn.dims<5, 3, 2>, starts = #tn.dims<6, 0, 0>
// CHECK-NEXT: return
func.func @gated_cell(%initial: !state, %inputs: !inputs) -> (!state, !steps, !steps) {
  %w = tn.constant dense<[[1., -1., 0.5, 2.], [0.5, 1., -2., 1.]]> : !weights -> !weights
  %last, %states, %gates = tn.loop %initial {trips = #tn.dims<5>} : (!state) -> (!state, !steps, !steps) {
  ^bb0(%step: tensor<i64>, %h: !state):
    %0 = tn.gather %inputs, %step {axis = 0} : (!inputs, tensor<i64>) -> !gates
    %1 = tn.matmul %h, %w : (!state, !weights) -> !gates loc("product")
    %2 = tn.binary add %0, %1 : (!gates, !gates) -> !gates
    %3 = tn.slice %2 {starts = #tn.dims<0, 0>, sizes = #tn.dims<3, 2>, steps = array<i64: 1, 1>} : (!gates) -> !state
    %4 = tn.slice %2 {starts = #tn.dims<0, 2>, sizes = #tn.dims<3, 2>, steps = array<i64: 1, 1>} : (!gates) -> !state
    %5 = tn.unary sigmoid %3 : (!state) -> !state
    %6 = tn.binary mul %4, %5 : (!state, !state) -> !state
    tn.yield %6, %6, %5 : !state, !state, !state
  } loc("layer")
  return %last, %states, %gates : !state, !steps, !steps
}

// CHECK-LABEL: @slice_across_gates
// CHECK-NOT: tn.fused
func.func @slice_across_gates(%initial: !state) -> !state {
  %w = tn.constant dense<[[1., -1., 0.5, 2.], [0.5, 1., -2., 1.]]> : !weights -> !weights
  %last = tn.loop %initial {trips = #tn.dims<5>} : (!state) -> !state {
  ^bb0(%step: tensor<i64>, %h: !state):
    %0 = tn.matmul %h, %w : (!state, !weights) -> !gates
    %1 = tn.slice %0 {starts = #tn.dims<0, 1>, sizes = #tn.dims<3, 2>, steps = array<i64: 1, 1>} : (!gates) -> !state
    tn.yield %1 : !state
  }
  return %last : !state
}

// CHECK-LABEL: @weights_that_are_an_input
// CHECK-NOT: tn.fused
func.func @weights_that_are_an_input(%initial: !state, %w: tensor<2x2xf32>) -> !state {
  %last = tn.loop %initial {trips = #tn.dims<5>} : (!state) -> !state {
  ^bb0(%step: tensor<i64>, %h: !state):
    %0 = tn.matmul %h, %w : (!state, tensor<2x2xf32>) -> !state
    tn.yield %0 : !state
  }
  return %last : !state
}
