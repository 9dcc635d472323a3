#include "import/keras/Call.h"

#include "import/keras/LayerKind.h"

#include <llvm/ADT/SmallVectorExtras.h>

namespace tenon::keras {
namespace {

constexpr int64_t rankLimit = 32;

bool isList(const Json &argument) {
  return argument.is_structured() && !markedTensor(argument) && !argument.contains("class_name");
}

Error checkRanks(const Values &values) {
  for (const Value &value : values)
    if (value.rank > rankLimit)
      return badInput("a tensor has rank {}, and at most {} is supported", value.rank, rankLimit);
  return Error::success();
}

ElementType commonType(ElementType a, ElementType b) {
  using enum ElementType;
  if (a == b || b == Bool || a == Bool)
    return a == Bool ? b : a;
  if (isFloat(a) != isFloat(b))
    return isFloat(a) ? a : b;
  const ElementType wider = byteSizeOf(a) < byteSizeOf(b) ? b : a, other = wider == a ? b : a;
  if (isFloat(a))
    return byteSizeOf(a) == byteSizeOf(b) ? Float32 : wider;
  if (isSignedInteger(a) == isSignedInteger(b) ||
      (isSignedInteger(wider) && byteSizeOf(other) < byteSizeOf(wider)))
    return wider;
  return byteSizeOf(wider) == 1 ? Int16 : byteSizeOf(wider) == 2 ? Int32 : Int64;
}

/// Gives each argument its parameter's name.
Expected<Json> nameArguments(const Layer &layer, const LayerKind &kind, const Arguments &arguments) {
  Json named = arguments.named;
  const auto parameters = llvm::to_vector(llvm::split(kind.parameters, ' '));
  if (arguments.positional.size() > parameters.size())
    return badInput("it is called with {} arguments, but takes {}", arguments.positional.size(),
                    parameters.size());
  for (auto [parameter, argument] : llvm::zip(parameters, arguments.positional))
    named[parameter.str()] = argument;
  if (const std::string first = parameters.front().str(); first != "inputs" && named.contains(first)) {
    named["inputs"] = Json(named[first]);
    named.erase(first);
  }
  if (layer.origin == Layer::Origin::Operation)
    named.update(layer.config);
  return named;
}

} // namespace

Expected<int64_t> resolveAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    return badInput("a tensor of rank {} has no axis {}", rank, axis);
  return axis < 0 ? axis + rank : axis;
}

Expected<Extents> resolveAxes(llvm::ArrayRef<int64_t> axes, int64_t rank) {
  Extents resolved;
  for (const int64_t given : axes) {
    const int64_t axis = TENON_TRY(resolveAxis(given, rank));
    if (llvm::is_contained(resolved, axis))
      return badInput("axis {} is given twice", axis);
    resolved.push_back(axis);
  }
  return resolved;
}

void promote(Builder &graph, Values &values) {
  ElementType type = ElementType::Bool;
  for (const Value &value : values)
    type = commonType(type, value.type);
  for (Value &value : values)
    value = graph.cast(value, type);
}

Call::Call(Builder &graph, const Version &version, const Layer &layer, std::string path, Json named,
           Values tensors)
    : graph(graph), version(version), layer(layer), path(std::move(path)),
      config(layer.origin == Layer::Origin::Operation ? Json::object() : layer.config, "setting"),
      arguments(std::move(named), "argument"), tensors(std::move(tensors)) {
  config.ignore({"dtype"});
  const std::string policy = policyOf(layer);
  llvm::StringRef name = policy;
  name.consume_front("mixed_");
  if (const std::optional<ElementType> own = elementTypeNamed(name); own && isFloat(*own))
    type = *own;
}

Expected<Value> Call::valueOf(const Json &argument) {
  if (const std::optional<size_t> number = markedTensor(argument); number && *number < tensors.size())
    return tensors[*number];
  const std::optional<Tensor> array = arrayOf(argument);
  if (!array || array->rank() > rankLimit)
    return badInput("it needs a tensor, not {}",
                    isList(argument) ? fmt::format("a list of {}", argument.size()) : excerptOf(argument));
  // Keras makes Python's and NumPy's numbers 32 bits wide.
  const Value value = graph.constant(*array);
  return graph.cast(value, value.type == ElementType::Float64 ? ElementType::Float32
                           : value.type == ElementType::Int64 ? ElementType::Int32
                                                              : value.type);
}

Expected<Value> Call::input(Settings::Key key) {
  const Values all = TENON_TRY(inputs(key));
  if (all.size() != 1)
    return badInput("the argument '{}' must be one tensor, not {}", key, all.size());
  return all.front();
}

Expected<Values> Call::inputs(Settings::Key key) {
  const bool casts = layer.origin != Layer::Origin::Operation && !layer.isModel();
  Values all;
  for (std::vector pending{&arguments.raw(key)}; !pending.empty();) {
    const Json &next = *pending.back();
    pending.pop_back();
    if (isList(next) && !arrayOf(next)) {
      for (auto item = next.rbegin(); item != next.rend(); ++item)
        pending.push_back(&*item);
    } else if (!next.is_null()) {
      const Value value = TENON_TRY(valueOf(next));
      all.push_back(casts && isFloat(value.type) ? graph.cast(value, type) : value);
    }
  }
  return all;
}

Expected<Values> Call::maskedInputs() {
  Values all = TENON_TRY(inputs());
  const Json &given = arguments.raw("mask");
  const Json masks = isList(given) ? given : Json::array({given});
  for (auto [x, mask] : llvm::zip(all, masks))
    if (!mask.is_null())
      x = x.withMask(graph.cast(TENON_TRY(valueOf(mask)), ElementType::Bool));
  return all;
}

Expected<Value> Call::floats(int64_t leastRank, int64_t mostRank) {
  const Value x = TENON_TRY(input());
  if (x.rank < leastRank || x.rank > mostRank)
    return badInput("the input has rank {}, but must have {}{}", x.rank,
                    leastRank == mostRank ? ""
                    : x.rank < leastRank  ? "at least "
                                          : "at most ",
                    x.rank < leastRank ? leastRank : mostRank);
  return isFloat(x.type) ? x : graph.cast(x, type);
}

Expected<Value> Call::mask(const Value &x, Settings::Key key) {
  const Json &given = arguments.raw(key);
  // A layer that is called on a list gets a list of masks.
  const Json &first = given.is_array() && !given.empty() && !arrayOf(given) ? given[0] : given;
  return first.is_null() ? x.maskOrNone() : graph.cast(TENON_TRY(valueOf(first)), ElementType::Bool);
}

Value Call::weight(const std::string &name, std::optional<ElementType> as) {
  const auto found = layer.weights.find(name);
  return found == layer.weights.end() ? Value()
                                      : graph.cast(graph.weight(found->second, name), as.value_or(type));
}

Expected<Value> Call::shapedWeight(const std::string &name, llvm::ArrayRef<int64_t> shape,
                                   std::optional<ElementType> as) {
  const auto fits = [](int64_t own, int64_t wanted) { return own == wanted || wanted == any; };
  if (!layer.weights.contains(name) || llvm::all_of_zip(shapeOf(name), shape, fits))
    return weight(name, as);
  const auto describe = [](int64_t extent) { return extent == any ? "?" : std::to_string(extent); };
  return badInput("the weight '{}' is {}, but the layer's settings need {}", name,
                  formatExtents(shapeOf(name)),
                  shape.empty() ? "a scalar" : llvm::join(llvm::map_to_vector(shape, describe), "x"));
}

llvm::ArrayRef<int64_t> Call::shapeOf(const std::string &weightName) const {
  return layer.weights.at(weightName).shape();
}

int64_t Call::spatialRank() const { return layer.className[layer.className.find_first_of("123")] - '0'; }

bool Call::isChannelsLast() {
  return config.choice("data_format", {"channels_last", "channels_first"}) == "channels_last";
}

Value Call::image(const Value &x) { return isChannelsLast() ? graph.moved(x) : graph.plain(x); }

Extents Call::spatialAxes() {
  const int64_t first = isChannelsLast() ? 1 : 2;
  return axisRange(first, first + spatialRank());
}

Expected<Values> Call::callPart(const Layer &part, const Values &inputs) {
  return callLayer(graph, version, part, part.pathIn(path), argumentsFor(inputs.size()), inputs);
}

Expected<Values> Call::run(llvm::function_ref<Expected<Results>(Call &)> translate) {
  Results results;
  const auto build = [&]() -> Error {
    TENON_CHECK(graph.checkSize());
    TENON_CHECK(checkRanks(tensors));
    Error failure = translate(*this).moveInto(results);
    // A malformed setting is the likely cause of any other failure.
    for (const Settings *settings : {&config, &arguments})
      if (Error malformed = settings->check()) {
        llvm::consumeError(std::move(failure));
        return malformed;
      }
    TENON_CHECK(std::move(failure));
    if (arguments.flag("training") && refusesTraining)
      return badInput("it is called with training=True, and Tenon compiles only inference; leave that out");
    TENON_CHECK(checkRanks(results));
    TENON_CHECK(config.checkAllRead());
    return arguments.checkAllRead();
  };
  Error error = graph.inLayer(path, build);
  if (!error)
    return std::move(results);
  // The innermost layer's path says it all.
  Failure failure = takeFailure(std::move(error));
  if (!path.empty() && !failure.message.starts_with("layer '"))
    failure.message = fmt::format("layer '{}' ({}): {}", path, layer.className, failure.message);
  return makeError(failure.blame, failure.message);
}

Expected<Values> callLayer(Builder &graph, const Version &version, const Layer &layer,
                           const std::string &path, const Arguments &arguments, Values tensors) {
  const LayerKind *kind = findKind(layer);
  if (!kind || !kind->translate)
    return badInput("layer '{}' ({}): it cannot be called here", path, layer.className);
  Expected<Json> named = nameArguments(layer, *kind, arguments);
  if (!named)
    return withContext(named.takeError(), fmt::format("layer '{}' ({})", path, layer.className));
  Call call(graph, version, layer, path, std::move(*named), std::move(tensors));
  return call.run([&](Call &) -> Expected<Results> {
    Results results = TENON_TRY(kind->translate(call));
    if (kind->masks != Masks::Set) {
      const Value mask = kind->masks == Masks::Kept ? TENON_TRY(call.mask(TENON_TRY(call.input()))) : Value();
      call.arguments.ignore({"mask"});
      for (Value &result : results)
        result = result.withMask(mask);
    }
    return results;
  });
}

Arguments argumentsFor(size_t count) {
  Json list = Json::array();
  for (size_t number = 0; number < count; ++number)
    list.push_back(tensorMark(number));
  Arguments arguments;
  arguments.positional.push_back(count == 1 ? list[0] : list);
  return arguments;
}

std::string policyOf(const Layer &layer) {
  const Json &policy = member(layer.config, "dtype");
  if (!policy.is_object())
    return policy.is_null() ? "float32" : textOf(layer.config, "dtype");
  const Json &settings = member(policy, "config");
  if (settings.contains("mode"))
    return fmt::format("{}_from_{}", textOf(settings, "mode"), textOf(settings, "source_name"));
  return settings.contains("name") ? textOf(settings, "name") : classOf(policy);
}

} // namespace tenon::keras
