#include "import/keras/TensorFlow.h"

namespace tenon::keras {
namespace {

struct Counterpart {
  std::string_view operation;
  /// The names of TensorFlow's functions without their modules, and of its graph operators.
  std::string_view names;
};

constexpr auto counterparts = std::to_array<Counterpart>({
    {"Absolute", "abs Abs"},
    {"Add", "add Add AddV2"},
    {"All", "reduce_all All"},
    {"Any", "reduce_any Any"},
    {"Cast", "cast"},
    {"Clip", "clip_by_value"},
    {"Concatenate", "concat ConcatV2"},
    {"ConvertToTensor", "convert_to_tensor"},
    {"Cos", "cos Cos"},
    {"Divide", "truediv divide RealDiv"},
    {"Elu", "elu Elu"},
    {"Equal", "equal eq Equal"},
    {"Erf", "erf Erf"},
    {"Exp", "exp Exp"},
    {"ExpandDims", "expand_dims ExpandDims"},
    {"Gelu", "gelu"},
    {"GetItem", "getitem"},
    {"Greater", "greater Greater"},
    {"GreaterEqual", "greater_equal GreaterEqual"},
    {"LeakyRelu", "leaky_relu"},
    {"Less", "less Less"},
    {"LessEqual", "less_equal LessEqual"},
    {"Log", "log Log"},
    {"LogSoftmax", "log_softmax LogSoftmax"},
    {"Matmul", "matmul"},
    {"Max", "reduce_max Max"},
    {"Maximum", "maximum Maximum"},
    {"Mean", "reduce_mean Mean"},
    {"Min", "reduce_min Min"},
    {"Minimum", "minimum Minimum"},
    {"Multiply", "multiply Mul"},
    {"Negative", "negative Neg"},
    {"NotEqual", "not_equal ne NotEqual"},
    {"Pad", "pad Pad"},
    {"Power", "pow Pow"},
    {"Relu", "relu Relu"},
    {"Relu6", "relu6 Relu6"},
    {"Reshape", "reshape Reshape"},
    {"Rsqrt", "rsqrt Rsqrt"},
    {"Sigmoid", "sigmoid Sigmoid"},
    {"Silu", "silu swish"},
    {"Sin", "sin Sin"},
    {"Softmax", "softmax Softmax"},
    {"Softplus", "softplus Softplus"},
    {"Sqrt", "sqrt Sqrt"},
    {"Square", "square Square"},
    {"Squeeze", "squeeze"},
    {"Stack", "stack"},
    {"StopGradient", "stop_gradient identity StopGradient Identity"},
    {"Subtract", "subtract Sub"},
    {"Sum", "reduce_sum Sum"},
    {"Tanh", "tanh Tanh"},
    {"Transpose", "transpose Transpose"},
});

/// TensorFlow's names for arguments, and those of keras.ops.
constexpr auto argumentNames = std::to_array<std::pair<const char *, const char *>>({
    {"y", "x2"},
    {"b", "x2"},
    {"perm", "axes"},
    {"shape", "newshape"},
    {"paddings", "pad_width"},
    {"slice_spec", "key"},
    {"clip_value_min", "x_min"},
    {"clip_value_max", "x_max"},
    {"keep_dims", "keepdims"},
});

std::string counterpartOf(llvm::StringRef function) {
  const size_t dot = function.rfind('.');
  const llvm::StringRef module = dot == llvm::StringRef::npos ? "" : function.take_front(dot);
  if (llvm::is_contained({"", "math", "nn", "linalg", "__operators__", "compat.v1"}, module))
    for (const Counterpart &row : counterparts)
      if (llvm::is_contained(llvm::split(row.names, ' '), function.substr(dot + 1)))
        return std::string(row.operation);
  return "tf." + function.str();
}

void renameArguments(const Layer &layer, Json &named) {
  const auto rename = [&](const char *from, const char *to) {
    if (named.contains(from)) {
      named[to] = Json(named[from]);
      named.erase(from);
    }
  };
  for (const auto &[from, to] : argumentNames)
    rename(from, to);
  if (layer.className == "LeakyRelu")
    rename("alpha", "negative_slope");
  if (layer.className == "Gelu" && !named.contains("approximate"))
    named["approximate"] = false;
}

/// A graph operator takes only positional inputs, and the layer keeps those that are constant.
void spreadInputs(const Layer &layer, Arguments &call) {
  Json inputs = call.positional.empty() ? Json::array() : call.positional[0];
  if (!inputs.is_array())
    inputs = Json::array({inputs});
  const Json &constants = member(layer.config, "constants");
  for (size_t index = 0; index <= inputs.size(); ++index)
    if (const Json &constant = member(constants, std::to_string(index)); !constant.is_null())
      inputs.insert(inputs.begin() + static_cast<ptrdiff_t>(index), constant);
  if (layer.className == "Concatenate" && !inputs.empty()) {
    call.named["axis"] = inputs.back();
    inputs.erase(inputs.size() - 1);
    inputs = Json::array({inputs});
  }
  if (layer.className == "Pad" && inputs.size() == 2) {
    call.named["pad_width"] = inputs.back();
    inputs.erase(1);
  }
  call.positional = std::move(inputs);
  const Json &keep = member(member(member(layer.config, "node_def"), "attr"), "keep_dims");
  if (!keep.is_null())
    call.named["keepdims"] = member(keep, "b") == true;
}

} // namespace

void convertTensorFlowLayers(Layer &model) {
  for (Layer &layer : model.parts) {
    convertTensorFlowLayers(layer);
    const bool isOperator = layer.className == "TensorFlowOpLayer";
    if (layer.origin != Layer::Origin::BuiltIn ||
        (!isOperator && layer.className != "TFOpLambda" && layer.className != "SlicingOpLambda"))
      continue;
    layer.origin = Layer::Origin::Operation;
    layer.className = counterpartOf(isOperator ? textOf(member(layer.config, "node_def"), "op")
                                               : textOf(layer.config, "function"));
    for (Arguments &call : layer.calls)
      if (isOperator)
        spreadInputs(layer, call);
      else
        renameArguments(layer, call.named);
    layer.config = Json::object();
  }
}

} // namespace tenon::keras
