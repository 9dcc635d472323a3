// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<2x3xi1>) {
  // expected-error @below {{needs numbers, not bool[2x3]}}
  %0 = tn.unary neg %a : (tensor<2x3xi1>) -> tensor<2x3xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{needs bools or integers, not float32[2x3]}}
  %0 = tn.unary not %a : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi32>) {
  // expected-error @below {{needs floats, not int32[2x3]}}
  %0 = tn.unary exp %a : (tensor<2x3xi32>) -> tensor<2x3xi32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xi32>) {
  // expected-error @below {{the element types of float32[2x3] and int32[2x3] differ}}
  %0 = tn.binary add %a, %b : (tensor<2x3xf32>, tensor<2x3xi32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi1>, %b: tensor<2x3xi1>) {
  // expected-error @below {{needs numbers}}
  %0 = tn.binary add %a, %b : (tensor<2x3xi1>, tensor<2x3xi1>) -> tensor<2x3xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{needs bools or integers}}
  %0 = tn.binary xor %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{needs bools or integers}}
  %0 = tn.binary shl %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x4xf32>) {
  // expected-error @below {{the shapes 2x3 and 2x4 do not broadcast}}
  %0 = tn.binary add %a, %b : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<3xf32>) {
  // expected-error @below {{the shapes 2x3 and 3 do not broadcast}}
  %0 = tn.binary add %a, %b : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<?xf32, #tn.dims<"s0">>, %b: tensor<?xf32, #tn.dims<"s1">>) {
  // expected-error @below {{the shapes s0 and s1 do not broadcast}}
  %0 = tn.binary add %a, %b
      : (tensor<?xf32, #tn.dims<"s0">>, tensor<?xf32, #tn.dims<"s1">>) -> tensor<?xf32, #tn.dims<"s0">>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xi32>) {
  // expected-error @below {{the element types}}
  %0 = tn.compare lt %a, %b : (tensor<2x3xf32>, tensor<2x3xi32>) -> tensor<2x3xi1>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>, %c: tensor<2x3xf32>) {
  // expected-error @below {{the condition must be bool, not float32[2x3]}}
  %0 = tn.select %a, %b, %c : (tensor<2x3xf32>, tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xi1>, %b: tensor<2x3xf32>, %c: tensor<2x3xi32>) {
  // expected-error @below {{the element types}}
  %0 = tn.select %a, %b, %c : (tensor<2x3xi1>, tensor<2x3xf32>, tensor<2x3xi32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>) {
  // expected-error @below {{the element type is not supported}}
  %0 = tn.cast %a {to = i3} : (tensor<2x3xf32>) -> tensor<2x3xi32>
  return
}

// -----

func.func @f(%a: tensor<2x3xf32>, %b: tensor<2x3xf32>) {
  // expected-error @below {{should have the result type 'tensor<2x3xi1>'}}
  %0 = tn.compare eq %a, %b : (tensor<2x3xf32>, tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{a type of another width}}
  %0 = tn.bitcast %a {to = i64} : (tensor<2xf32>) -> tensor<2xi64>
  return
}
