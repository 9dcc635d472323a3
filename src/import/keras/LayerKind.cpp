#include "import/keras/LayerKind.h"

namespace tenon::keras {
namespace {

using Table = std::map<std::pair<Layer::Origin, std::string>, LayerKind>;

Table makeTable() {
  Table table;
  for (const auto family : {activationKinds, applicationKinds, attentionKinds, convolutionKinds, coreKinds,
                            mergingKinds, modelKinds, normalizationKinds, poolingKinds, preprocessingKinds,
                            recurrentKinds, reshapingKinds, arithmeticOperationKinds, movementOperationKinds})
    for (const LayerKind &kind : family())
      for (const llvm::StringRef name : llvm::split(kind.classNames, ' '))
        table.emplace(std::pair(kind.origin, name.str()), kind);
  return table;
}

constexpr std::string_view replaceIt = "replace it with Keras's own layers or keras.ops, or export the model "
                                       "to ONNX";

std::string whyClassIsUnknown(const Layer &layer, const SavedFile &file) {
  if (layer.className == "Lambda" && layer.origin != Layer::Origin::Custom)
    return fmt::format("it holds Python code, which Tenon never runs; {}", replaceIt);
  if (layer.origin == Layer::Origin::Custom || llvm::StringRef(layer.className).contains('>'))
    return fmt::format("it is a custom layer, whose code is not in the file; {}", replaceIt);
  if (layer.origin == Layer::Origin::Operation)
    return "Tenon lacks this operation; express it with others, or export the model to ONNX";
  if (findKind({.className = layer.className, .origin = Layer::Origin::Application}))
    return "an .h5 file does not show whether it is a custom layer or that of keras.applications; save the "
           "model as .keras";
  return fmt::format(
      "{}; {}", file.isArchive ? "Tenon lacks this layer" : "it is a custom layer, or one that Tenon lacks",
      replaceIt);
}

/// Empty if the layer is supported.
std::string whyUnsupported(const Layer &layer, const SavedFile &file) {
  if (!findKind(layer))
    return whyClassIsUnknown(layer, file);
  if (layer.origin == Layer::Origin::Operation || layer.className == "InputLayer")
    return "";
  for (const char *key : {"activation", "recurrent_activation"})
    if (const Json &activation = member(layer.config, key); !isKnownActivation(activation))
      return fmt::format("its activation '{}' is a custom function, or one that Tenon lacks; {}",
                         activationName(activation), replaceIt);
  if (layer.has("stateful", false))
    return "it is stateful, and a compiled model keeps nothing between runs; pass the state with "
           "initial_state and return_state instead";
  const std::string policy = policyOf(layer);
  if (llvm::StringRef(policy).contains("_from_") || !member(layer.config, "quantization_config").is_null())
    return "Keras has quantised it; save the model before quantize(), and use --precision int8";
  if (!elementTypeNamed(policy) && !llvm::is_contained({"mixed_float16", "mixed_bfloat16", "_infer"}, policy))
    return fmt::format("its dtype policy '{}' is not supported; use a float policy", policy);
  if (!file.isArchive && !member(layer.config, "lora_rank").is_null())
    return "an .h5 file keeps its LoRA weights apart; save the model as .keras, which merges them";
  return "";
}

/// The paths of layers, by their class and what is wrong.
using Findings = std::map<std::pair<std::string, std::string>, std::vector<std::string>>;

void findUnsupported(const Layer &holder, const std::string &path, const SavedFile &file, Findings &found) {
  for (const Layer &layer : holder.parts) {
    if (std::string reason = whyUnsupported(layer, file); !reason.empty())
      found[{layer.className, std::move(reason)}].push_back(layer.pathIn(path));
    findUnsupported(layer, layer.pathIn(path), file, found);
  }
}

} // namespace

const LayerKind *findKind(const Layer &layer) {
  static const Table table = makeTable();
  const auto found = table.find({layer.origin, layer.className});
  return found == table.end() ? nullptr : &found->second;
}

Error checkSupported(const Layer &model, const SavedFile &file) {
  constexpr size_t mostNamed = 5;
  Findings found;
  findUnsupported(model, "", file, found);
  std::string list;
  for (const auto &[problem, paths] : found)
    list += fmt::format("\n  {} '{}'{}: {}", problem.first,
                        fmt::join(llvm::ArrayRef(paths).take_front(mostNamed), "', '"),
                        paths.size() > mostNamed ? fmt::format(" and {} more", paths.size() - mostNamed) : "",
                        problem.second);
  return list.empty() ? Error::success() : badInput("unsupported layers:{}", list);
}

Slots kernelAndBias(const Layer &layer) {
  return layer.has("use_bias", true) ? Slots{{"kernel"}, {"bias"}} : Slots{{"kernel"}};
}

} // namespace tenon::keras
