// Most changes to a model's bytes break a length, and most changes to a tensor's shape break its size. These
// keep both right, so that the operators' own checks are reached.

#include "fuzz/mutation/Message.h"
#include "fuzz/mutation/Mutation.h"
#include "support/Tensor.h"

#include <llvm/ADT/STLFunctionalExtras.h>

#include <bit>
#include <map>

namespace tenon::parsers {
namespace {

enum Tag : std::uint8_t {
  ModelGraph = 7,
  GraphNode = 1,
  GraphInitializer = 5,
  GraphInput = 11,
  GraphOutput = 12,
  NodeInput = 1,
  NodeOutput = 2,
  NodeOperator = 4,
  TensorDims = 1,
  TensorElement = 2,
  TensorName = 8,
  TensorRaw = 9,
  ValueName = 1,
  AttributeKind = 20,
  DimensionValue = 1,
  DimensionName = 2
};

constexpr int64_t largestTensor = 4096;

struct Place {
  Field *parent, *field;
};

using Places = std::vector<Place>;

void collect(Field &message, Places &places) {
  for (Field &field : message.fields) {
    places.push_back({&message, &field});
    collect(field, places);
  }
}

Places placesIn(Field &message, llvm::function_ref<bool(const Place &)> test) {
  Places places;
  collect(message, places);
  std::erase_if(places, std::not_fn(test));
  return places;
}

bool is(const Place &place, Kind parent, uint32_t tag) {
  return place.parent->kind == parent && place.field->tag == tag;
}

bool isExtent(const Place &place) {
  return is(place, Kind::Tensor, TensorDims) || is(place, Kind::Dimension, DimensionValue);
}

/// Gives the raw data the size that the shape and the type call for. Nothing if that is too large.
std::optional<Tensor> refit(Field &tensor) {
  Extents shape;
  for (const Field &field : tensor.fields)
    if (field.tag == TensorDims)
      shape.push_back(field.number);
  Field *raw = tensor.find(TensorRaw), *element = tensor.find(TensorElement);
  const std::optional<ElementType> type = element ? elementTypeFromNumber(element->number) : std::nullopt;
  if (!raw || !type || checkedByteSize(*type, shape).value_or(INT64_MAX) > largestTensor)
    return std::nullopt;
  Tensor elements(*type, shape);
  const bool isPacked = bitWidthOf(*type) < 8 && *type != ElementType::Bool;
  const std::string old = raw->bytes.empty() ? std::string(1, 0) : raw->bytes;
  raw->bytes.resize(isPacked ? (elements.size() * bitWidthOf(*type) + 7) / 8 : elements.byteSize());
  for (size_t place = 0; place < raw->bytes.size(); ++place)
    elements.mutableBytes()[place] = static_cast<std::byte>(raw->bytes[place] = old[place % old.size()]);
  return isPacked || elements.size() == 0 ? std::nullopt : std::optional(elements);
}

void changeElement(Field &tensor, Mutation &mutation) {
  std::optional<Tensor> elements = refit(tensor);
  if (!elements)
    return;
  const auto index = static_cast<int64_t>(mutation.below(elements->size()));
  if (isFloat(elements->type()) && mutation.oneIn(2))
    elements->setDouble(index, mutation.real());
  else
    elements->setInteger(index, mutation.integer(elements->getInteger(index)));
  tensor.find(TensorRaw)->bytes.assign(reinterpret_cast<const char *>(elements->bytes()),
                                       elements->byteSize());
}

void changeValue(Field &field, Mutation &mutation) {
  if (field.kind == Kind::Integer)
    field.number = mutation.integer(field.number);
  else if (field.kind == Kind::Float)
    field.number = std::bit_cast<uint32_t>(static_cast<float>(mutation.real()));
  else if (field.kind == Kind::Tensor)
    changeElement(field, mutation);
  else if (field.kind == Kind::Dimension)
    field.fields = {{DimensionName, Kind::Bytes, 0, std::string(mutation.below(2), "nm"[mutation.below(2)])}};
  else
    mutateBytes(field.bytes, mutation);
}

/// Removes, repeats, replaces or adds a field. What it adds comes from a message of the same kind, and for a
/// node, mostly of the same operator.
void changeStructure(const Places &places, Mutation &mutation) {
  static std::map<std::pair<Kind, std::string>, std::map<uint32_t, std::vector<Field>>> pools;
  constexpr size_t mostPools = 1024, largestPart = 512;
  const auto poolOf = [&](const Place &place) -> auto & {
    const Field *type = place.parent->kind == Kind::Node ? place.parent->find(NodeOperator) : nullptr;
    const bool isOwn = type && place.field->isMessage() && pools.size() < mostPools && !mutation.oneIn(4);
    return pools[{place.parent->kind, isOwn ? type->bytes : ""}];
  };
  for (int count = 0; count < 16; ++count)
    if (const Place &place = mutation.oneOf(places);
        place.field->bytes.size() + encodeMessage(*place.field).size() < largestPart)
      remember(poolOf(place)[place.field->tag], *place.field, mutation, 256);

  const Place &place = mutation.oneOf(places);
  std::vector<Field> &fields = place.parent->fields;
  const auto position = fields.begin() + (place.field - fields.data());
  auto &pool = poolOf(place);
  const size_t choice = mutation.below(6);
  if (choice == 0 || pool.empty()) {
    fields.erase(position);
  } else if (choice == 1) {
    fields.insert(position, Field(*position));
  } else if (choice < 4 && pool.contains(place.field->tag)) {
    *position = mutation.oneOf(pool[place.field->tag]);
  } else {
    const auto other = std::next(pool.begin(), static_cast<int64_t>(mutation.below(pool.size())));
    fields.push_back(mutation.oneOf(other->second));
  }
}

/// Extents that are equal often must be.
void changeEqualExtents(Field &model, Mutation &mutation) {
  const Places extents = placesIn(model, isExtent);
  if (extents.empty())
    return;
  const int64_t old = mutation.oneOf(extents).field->number, changed = mutation.integer(old);
  for (const Place &place : extents)
    if (place.field->number == old)
      place.field->number = changed;
}

/// So that the importer computes with it.
void makeInputConstant(Field &graph) {
  Field *input = graph.find(GraphInput);
  if (!input || !input->find(ValueName))
    return;
  Field tensor{GraphInitializer, Kind::Tensor};
  for (const Place &place :
       placesIn(*input, [](const Place &one) { return one.field->kind == Kind::Integer; }))
    tensor.fields.push_back(
        {isExtent(place) ? TensorDims : TensorElement, Kind::Integer, place.field->number});
  tensor.fields.push_back({TensorName, Kind::Bytes, 0, input->find(ValueName)->bytes});
  tensor.fields.push_back({TensorRaw, Kind::Bytes});
  *input = tensor;
}

/// Appends a node of an earlier model, which reads this one's values and gives its output.
void appendNode(Field &graph, Mutation &mutation) {
  static std::vector<Field> nodes;
  const Places names = placesIn(graph, [](const Place &place) {
    return is(place, Kind::Node, NodeInput) || is(place, Kind::Node, NodeOutput);
  });
  if (names.empty() || !graph.find(GraphNode))
    return;
  remember(nodes, *graph.find(GraphNode), mutation, 1024);
  Field node = mutation.oneOf(nodes);
  std::string name;
  for (Field &field : node.fields)
    if (field.tag == NodeInput && !field.bytes.empty())
      field.bytes = mutation.oneOf(names).field->bytes;
    else if (field.tag == NodeOutput)
      name = field.bytes = "v" + std::to_string(mutation.below(10000));
  graph.fields.push_back(node);
  graph.fields.push_back({GraphOutput, Kind::Value, 0, "", {{ValueName, Kind::Bytes, 0, name}}});
}

void mutateMessage(std::string &payload, Kind kind, Mutation &mutation) {
  std::optional<Field> message = mutation.oneIn(20) ? std::nullopt : parseMessage(payload, kind);
  if (!message || message->fields.empty())
    return mutateBytes(payload, mutation);

  const size_t choice = mutation.below(20);
  const Places places = placesIn(*message, [&](const Place &place) {
    const Kind own = place.field->kind;
    // Sizes, attributes and constants are what arithmetic goes wrong on.
    if (choice < 8)
      return isExtent(place) || own == Kind::Tensor ||
             (place.parent->kind == Kind::Attribute && own < Kind::Bytes &&
              place.field->tag != AttributeKind);
    return choice >= 10 || !place.field->isMessage() || own == Kind::Dimension;
  });
  Field *graph = kind == Kind::Model ? message->find(ModelGraph) : nullptr;
  if (places.empty() || choice == 10 || choice == 11)
    changeEqualExtents(*message, mutation);
  else if (choice < 10)
    changeValue(*mutation.oneOf(places).field, mutation);
  else if (choice == 12 && graph)
    makeInputConstant(*graph);
  else if (choice == 13 && graph)
    appendNode(*graph, mutation);
  else
    changeStructure(places, mutation);

  if (!mutation.oneIn(20))
    for (const Place &place :
         placesIn(*message, [](const Place &one) { return one.field->kind == Kind::Tensor; }))
      refit(*place.field);
  payload = encodeMessage(*message);
}

} // namespace

void mutateModelProto(std::string &payload, Mutation &mutation) {
  mutateMessage(payload, Kind::Model, mutation);
}

void mutateTensorProto(std::string &payload, Mutation &mutation) {
  mutateMessage(payload, Kind::Tensor, mutation);
}

} // namespace tenon::parsers
