#include "fuzz/mutation/Mutation.h"

#include <nlohmann/json.hpp>

#include <map>

namespace tenon::parsers {
namespace {

using Json = nlohmann::json;

constexpr int deepest = 64;

struct Place {
  Json *parent, *value;
  /// Its own key, or that of the list that it is in.
  std::string key;
};

void collect(Json &parent, const std::string &key, std::vector<Place> &places) {
  if (!parent.is_structured())
    return;
  for (auto item = parent.begin(); item != parent.end(); ++item) {
    const std::string own = parent.is_object() ? item.key() : key + "[]";
    places.push_back({&parent, &*item, own});
    collect(*item, own, places);
  }
}

Json anyValue(Mutation &mutation) {
  const Json number = mutation.integer(1);
  const Json values[] = {nullptr,
                         true,
                         false,
                         "",
                         "NaN",
                         "Infinity",
                         Json::array(),
                         Json::object(),
                         number,
                         mutation.real(),
                         Json::array({number}),
                         Json::array({number, number})};
  return mutation.oneOf(values);
}

void changeValue(Json &value, Mutation &mutation) {
  if (value.is_number_integer())
    value = mutation.integer(value.get<int64_t>());
  else if (value.is_number())
    value = mutation.real();
  else if (value.is_boolean())
    value = !value.get<bool>();
  else if (value.is_string())
    mutation.change(value.get_ref<std::string &>(), 16);
  else if (value.is_array() && !value.empty())
    value.push_back(Json(mutation.oneOf(value)));
  else
    value = anyValue(mutation);
}

void remove(const Place &place) {
  for (auto item = place.parent->begin(); item != place.parent->end(); ++item)
    if (&*item == place.value) {
      place.parent->erase(item);
      return;
    }
}

} // namespace

bool mutateJson(std::string &payload, Mutation &mutation) {
  static std::map<std::string, std::vector<Json>> byKey;
  constexpr size_t mostKeys = 4096;

  Json root =
      Json::parse(payload, [](int depth, Json::parse_event_t, Json &) { return depth < deepest; }, false);
  std::vector<Place> places;
  collect(root, "", places);
  if (places.empty())
    return false;
  for (int count = 0; count < 8; ++count)
    if (const Place &place = mutation.oneOf(places); byKey.size() < mostKeys || byKey.contains(place.key))
      remember(byKey[place.key], *place.value, mutation, 32);

  // Numbers are few, and are what arithmetic goes wrong on.
  if (mutation.oneIn(3) &&
      std::ranges::any_of(places, [](const Place &one) { return one.value->is_number(); }))
    std::erase_if(places, [](const Place &one) { return !one.value->is_number(); });
  const Place &place = mutation.oneOf(places);
  const auto known = byKey.find(place.key);
  const size_t choice = mutation.below(12);
  if (choice == 0) {
    remove(place);
  } else if (choice == 1) {
    *place.value = anyValue(mutation);
  } else if (choice == 2) {
    *place.value = mutation.oneIn(2) ? Json::array({*place.value}) : Json(*mutation.oneOf(places).value);
  } else if (choice == 3 && place.parent->is_object()) {
    auto &[key, values] = *std::next(byKey.begin(), static_cast<int64_t>(mutation.below(byKey.size())));
    (*place.parent)[key] = mutation.oneOf(values);
  } else if (choice < 7 && known != byKey.end()) {
    *place.value = mutation.oneOf(known->second);
  } else {
    changeValue(*place.value, mutation);
  }
  payload = root.dump(-1, ' ', false, Json::error_handler_t::replace);
  return true;
}

} // namespace tenon::parsers
