#include "import/keras/Weights.h"

#include "import/keras/LayerKind.h"

#include <llvm/ADT/DenseMap.h>

namespace tenon::keras {
namespace {

Slots slotsOf(const Layer &layer) {
  const auto slots = findKind(layer)->slots;
  return slots ? slots(layer) : Slots();
}

Error inLayer(Error error, const Layer &layer, const std::string &path) {
  return withContext(std::move(error), fmt::format("layer '{}' ({})", path, layer.className));
}

Error fill(Layer &layer, const Slot &slot, const Tensor &array) {
  if (array.size() == 0 || (!isFloat(array.type()) && !slot.isStatistic))
    return badInput("the weight '{}' is {}, but must hold floats", slot.name, array.describe());
  layer.weights[slot.holder.empty() ? slot.name : slot.holder + "/" + slot.name] = array;
  return Error::success();
}

/// A layer that two models or wrappers share is listed in both, but its weights are saved once.
bool isSameLayer(const Layer &a, const Layer &b) {
  return a.name == b.name && a.className == b.className && a.config == b.config;
}

/// In a .keras file, a layer's group is named after its class, and numbered among those of its model.
class ArchiveWeights {
public:
  explicit ArchiveWeights(const Hdf5Contents &file) : arrays(file.arrays) {}

  Error assignParts(Layer &holder, const std::string &group, const std::string &path) {
    // Keras 2.12 and 2.13 found a model's layers through another attribute.
    const std::string list =
        group + (hasGroup(group + "layers/") ? "layers/" : "_layer_checkpoint_dependencies/");
    std::map<std::string, int64_t> counts;
    for (Layer &layer : holder.parts) {
      if (layer.origin == Layer::Origin::Operation)
        continue;
      const int64_t count = counts[layer.className]++;
      const std::string own = holder.isModel() ? fmt::format("{}{}{}/", list, snakeCase(layer.className),
                                                             count == 0 ? "" : fmt::format("_{}", count))
                                               : group + layer.role + "/";
      TENON_CHECK(inLayer(assign(layer, own), layer, layer.pathIn(path)));
      TENON_CHECK(assignParts(layer, own, layer.pathIn(path)));
    }
    return Error::success();
  }

private:
  bool hasGroup(const std::string &group) const {
    const auto next = arrays.lower_bound(group);
    return next != arrays.end() && next->first.starts_with(group);
  }

  Error share(Layer &layer) const {
    const Layer *original = nullptr;
    for (const auto &[name, earlier] : llvm::make_range(filled.equal_range(layer.name))) {
      if (isSameLayer(*earlier, layer) && std::exchange(original, earlier))
        return badInput("it shares the weights of an earlier layer, but several have its name; rename them");
    }
    if (!original)
      return badInput("the file has no weights for it; build the model before saving it, and make it "
                      "Functional if it uses a layer twice");
    layer.weights = original->weights;
    return Error::success();
  }

  Error assign(Layer &layer, const std::string &group) {
    const Slots slots = slotsOf(layer);
    if (!slots.empty() && !hasGroup(group))
      return share(layer);
    std::map<std::string, int64_t> counts{{group + "vars/", 0}};
    for (const Slot &slot : slots) {
      std::string holder = slot.holder.empty() ? group : group + slot.holder + "/";
      // Versions differ in which attributes are private.
      if (!hasGroup(holder))
        holder = group + "_" + slot.holder + "/";
      const std::string list = holder + "vars/";
      const auto array = arrays.find(list + std::to_string(counts[list]++));
      if (array == arrays.end())
        return badInput("the file lacks its weight '{}'", slot.name);
      TENON_CHECK(fill(layer, slot, array->second));
    }
    for (const auto &[list, count] : counts)
      if (arrays.contains(list + std::to_string(count)))
        return badInput("the file has more weights for it than the {} that its settings call for", count);
    if (!slots.empty())
      filled.emplace(layer.name, &layer);
    return Error::success();
  }

  const std::map<std::string, Tensor> &arrays;
  std::multimap<std::string, const Layer *> filled;
};

/// In an .h5 file, each outermost layer has one list for all the weights in it: first those that are trained,
/// and then the others.
class ListedWeights {
public:
  ListedWeights(const SavedFile &file, Layer &outermost)
      : file(file), outermost(outermost), group("model_weights/" + outermost.name) {}

  Error assign() {
    std::vector<std::string> names = file.weights.texts(group, "weight_names");
    // The state of a random layer's generator.
    std::erase_if(names, [](const std::string &name) { return name.ends_with("StateVar:0"); });
    gather(outermost, true);
    if (names.size() < places.size())
      dropRepeats();
    if (names.size() != places.size())
      return badInput("the file has {} weights for it, but its settings call for {}{}", names.size(),
                      places.size(), names.empty() ? "; build the model before saving it" : "");
    // Keras 3 lists a frozen model's weights as they come, whatever its layers say.
    if (file.version.isKeras2() || outermost.has("trainable", true))
      putTrainedFirst();
    for (auto [name, place] : llvm::zip(names, places)) {
      const auto array = file.weights.arrays.find(group + "/" + name);
      if (array == file.weights.arrays.end())
        return badInput("the file lacks its weight '{}'", name);
      if (isOtherWeight(name, place.slot))
        return badInput("the file has the weight '{}' in place of '{}' of the layer '{}'; save the model as "
                        ".keras",
                        name, place.slot.name, place.layer->name);
      TENON_CHECK(fill(*place.layer, place.slot, array->second));
    }
    for (const auto &[repeat, original] : repeats)
      repeat->weights = original->weights;
    return Error::success();
  }

private:
  struct Place {
    Layer *layer;
    Slot slot;
    bool isTrained;
  };

  /// Weights of one shape could change places unnoticed, if the file misstates which layers were frozen.
  static bool isOtherWeight(llvm::StringRef path, const Slot &slot) {
    const llvm::StringRef name = path.substr(path.rfind('/') + 1).split(':').first;
    return name != slot.name &&
           llvm::is_contained({"bias", "gamma", "beta", "moving_mean", "moving_variance"}, name);
  }

  void gather(Layer &layer, bool holderIsTrained) {
    const bool isTrained = holderIsTrained && layer.has("trainable", true);
    for (Slot &slot : slotsOf(layer))
      places.push_back({&layer, slot, isTrained && !slot.isStatistic});
    for (Layer &part : layer.parts)
      gather(part, layer.isModel() || isTrained);
  }

  void putTrainedFirst() {
    std::vector<Place> trained, others;
    for (Place &place : places)
      (place.isTrained ? trained : others).push_back(std::move(place));
    places = std::move(trained);
    llvm::append_range(places, others);
  }

  void dropRepeats() {
    std::map<std::string, Layer *> firstByName;
    std::erase_if(places, [&](const Place &place) {
      Layer *first = firstByName.emplace(place.layer->name, place.layer).first->second;
      if (first == place.layer || !isSameLayer(*first, *place.layer))
        return false;
      repeats[place.layer] = first;
      return true;
    });
  }

  const SavedFile &file;
  Layer &outermost;
  std::string group;
  std::vector<Place> places;
  llvm::DenseMap<Layer *, const Layer *> repeats;
};

} // namespace

Error assignWeights(const SavedFile &file, Layer &model) {
  if (file.isArchive)
    return ArchiveWeights(file.weights).assignParts(model, "", "");
  for (Layer &layer : model.parts)
    TENON_CHECK(inLayer(ListedWeights(file, layer).assign(), layer, layer.name));
  return Error::success();
}

} // namespace tenon::keras
