// RUN: tenon-opt %s --split-input-file --verify-diagnostics

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{indices must be a vector of int64}}
  %0 = tn.scatter add %a, %a, %a : (tensor<2xf32>, tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<3xf32>, %i: tensor<2xi64>) {
  // expected-error @below {{the updates must have the shape 2, not float32[3]}}
  %0 = tn.scatter add %a, %i, %a : (tensor<3xf32>, tensor<2xi64>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @f(%a: tensor<2xf32>) {
  // expected-error @below {{the kind must be sum or prod}}
  %0 = tn.cumulate max %a {axis = 0} : (tensor<2xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @f(%a: tensor<2xi4>) {
  // expected-error @below {{cannot compute on int4[2]}}
  %0 = tn.arg_sort %a : (tensor<2xi4>) -> tensor<2xi64>
  return
}
