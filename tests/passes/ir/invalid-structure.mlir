// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<?xf32>) {
  // expected-error @below {{must be tensor of a supported element type}}
  %0 = tn.unary abs %a : (tensor<?xf32>) -> tensor<?xf32>
  return
}

// -----

func.func @f(%a: tensor<?xf32, #tn.dims<3>>) {
  // expected-error @below {{must be tensor of a supported element type}}
  %0 = tn.unary abs %a : (tensor<?xf32, #tn.dims<3>>) -> tensor<?xf32, #tn.dims<3>>
  return
}

// -----

func.func @f(%a: tensor<?x?xf32, #tn.dims<"s0">>) {
  // expected-error @below {{must be tensor of a supported element type}}
  %0 = tn.unary abs %a : (tensor<?x?xf32, #tn.dims<"s0">>) -> tensor<?x?xf32, #tn.dims<"s0">>
  return
}

// -----

func.func @f(%a: tensor<3xf32, #tn.dims<"s0">>) {
  // expected-error @below {{must be tensor of a supported element type}}
  %0 = tn.unary abs %a : (tensor<3xf32, #tn.dims<"s0">>) -> tensor<3xf32, #tn.dims<"s0">>
  return
}

// -----

func.func @f(%a: tensor<3xi3>) {
  // expected-error @below {{must be tensor of a supported element type}}
  %0 = tn.unary abs %a : (tensor<3xi3>) -> tensor<3xi3>
  return
}

// -----

func.func @f(%a: tensor<*xf32>) {
  // expected-error @below {{must be tensor of a supported element type}}
  %0 = tn.unary abs %a : (tensor<*xf32>) -> tensor<*xf32>
  return
}

// -----

// expected-error @below {{'s0 +' is not a dimension expression}}
func.func private @f(tensor<?xf32, #tn.dims<"s0 +">>)

// -----

func.func @f() {
  // expected-error @below {{needs dense elements of a supported type}}
  %0 = tn.constant sparse<[[0]], [1.0]> : tensor<2xf32> -> tensor<2xf32>
  return
}

// -----

func.func @f() {
  // expected-error @below {{should have the result type 'tensor<2xi64>'}}
  %0 = tn.dims <1, 2> -> tensor<3xi64>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{the body's arguments must match the operands}}
  %0 = tn.fused %a : (tensor<2xf32>) -> tensor<3xf32> {
  ^bb0(%x: tensor<3xf32>):
    tn.yield %x : tensor<3xf32>
  }
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{the body must end by yielding a tensor}}
  %0 = tn.fused %a : (tensor<2xf32>) -> tensor<2xf32> {
  ^bb0(%x: tensor<2xf32>):
    %1 = tn.unary abs %x : (tensor<2xf32>) -> tensor<2xf32>
  }
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{expects parent op to be one of}}
  tn.yield %a : tensor<2xf32>
}

// -----

func.func @f() {
  // expected-error @below {{the shape 2 has no axis 1}}
  %0 = tn.iota <2> {axis = 1} -> tensor<2xi64>
  return
}
