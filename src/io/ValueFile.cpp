#include "io/ValueFile.h"

#include "io/Npy.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace tenon {
namespace {

using protozero::tag_and_type;
using Wire = protozero::pbf_wire_type;

/// SequenceProto and OptionalProto number their fields, and their kinds of content, alike.
enum Field : std::uint8_t { Name = 1, ContentKind = 2, Tensors = 3, Sequences = 5 };
enum Content : std::uint8_t { UndefinedContent = 0, TensorContent = 1, SequenceContent = 3 };

/// The messages inside a container, which may hold only this kind of content.
Expected<std::vector<std::string_view>> contentsOf(std::string_view message, Content content) {
  const Field field = content == TensorContent ? Tensors : Sequences;
  const char *wanted = content == TensorContent ? "tensors" : "a sequence";
  std::vector<std::string_view> contents;
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
      if (reader.tag_and_type() == tag_and_type(Name, Wire::length_delimited)) {
        reader.skip();
      } else if (reader.tag_and_type() == tag_and_type(field, Wire::length_delimited)) {
        const protozero::data_view view = reader.get_view();
        contents.emplace_back(view.data(), view.size());
      } else if (reader.tag_and_type() != tag_and_type(ContentKind, Wire::varint)) {
        return badInput("it holds something other than {}", wanted);
      } else if (const int32_t declared = reader.get_int32();
                 declared != UndefinedContent && declared != content) {
        return badInput("it declares something other than {}", wanted);
      }
    }
  } catch (const protozero::exception &) {
    return badInput("it is cut or damaged");
  }
  return contents;
}

Expected<ModelValue> decode(const std::shared_ptr<const MappedFile> &file, const std::string &path,
                            ValueKind kind) {
  std::vector<std::string_view> messages{file->contents()};
  if (isOptional(kind)) {
    messages = TENON_TRY(contentsOf(messages.front(), isSequence(kind) ? SequenceContent : TensorContent));
    if (messages.empty())
      return ModelValue{kind, {}, false};
    if (messages.size() > 1)
      return badInput("it holds {} values", messages.size());
  }
  if (isSequence(kind))
    messages = TENON_TRY(contentsOf(messages.front(), TensorContent));
  ModelValue value{kind};
  ExternalData externalData(path);
  for (std::string_view message : messages)
    value.items.push_back(TENON_TRY(decodeTensorProto(message, file, externalData)).tensor.aligned());
  return value;
}

std::string encodeContainer(std::string_view name, Content content, llvm::ArrayRef<std::string> contents) {
  std::string message;
  protozero::pbf_writer writer(message);
  if (!name.empty())
    writer.add_string(Name, name.data(), name.size());
  writer.add_int32(ContentKind, content);
  for (const std::string &inner : contents)
    writer.add_message(content == TensorContent ? Tensors : Sequences, inner);
  return message;
}

} // namespace

Expected<ModelValue> readValueFile(const std::string &path, ValueKind kind) {
  if (kind != ValueKind::Tensor) {
    const auto file = TENON_TRY(MappedFile::open(path));
    if (!file->contents().starts_with(npyMagic)) {
      Expected<ModelValue> value = decode(file, path, kind);
      if (!value)
        return withContext(
            value.takeError(),
            fmt::format("{}: as an ONNX {}", path, isOptional(kind) ? "OptionalProto" : "SequenceProto"));
      return value;
    }
    if (isSequence(kind))
      return badInput("{}: a .npy file holds one tensor; save a sequence with onnx.numpy_helper.{}", path,
                      isOptional(kind) ? "from_optional" : "from_list");
  }
  return ModelValue{kind, {TENON_TRY(readTensorFile(path)).tensor}};
}

Error writeValueFile(const std::string &path, std::string_view name, const ModelValue &value,
                     TensorFormat format) {
  if (value.kind == ValueKind::Tensor)
    return writeTensorFile(path, name, value.items.front(), format);
  std::vector<std::string> contents;
  size_t bytes = 0;
  for (const Tensor &item : value.items) {
    bytes += item.byteSize();
    if (bytes > INT32_MAX)
      return badInput("{}: the {} exceeds protobuf's limit of 2 GiB", path, nameOf(value.kind));
    contents.push_back(encodeTensorProto("", item));
  }
  if (value.kind != ValueKind::OptionalSequence)
    return writeFile(path, encodeContainer(name, TensorContent, contents));
  if (value.present)
    contents = {encodeContainer("", TensorContent, contents)};
  return writeFile(path, encodeContainer(name, SequenceContent, contents));
}

} // namespace tenon
