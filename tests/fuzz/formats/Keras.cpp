// Keras files are slow to read, since HDF5 is read in a child process. So their layers are fuzzed apart, in
// an outline: JSON with the configuration, and the weights' names and shapes. tests/keras/make_fuzz_seeds.py
// writes the seeds.

#include "draft/Encoding.h"
#include "fuzz/formats/Models.h"
#include "import/keras/Importer.h"
#include "import/keras/SavedFile.h"

namespace tenon::parsers {
namespace {

using keras::Json;
using keras::member;

Error importTranslation(Expected<keras::Translation> translation) {
  return translation ? importOnnx(draft::encode(translation->model)) : translation.takeError();
}

Expected<Tensor> arrayShaped(const Json &extents) {
  constexpr int64_t largest = 1 << 16;
  Extents shape;
  for (const Json &extent : extents)
    shape.push_back(extent.is_number_integer() ? extent.get<int64_t>() : -1);
  if (checkedByteSize(ElementType::Float32, shape).value_or(INT64_MAX) > largest)
    return badInput("the outline has a shape that no small file could hold");
  Tensor array(ElementType::Float32, shape);
  std::ranges::fill(array.mutableElements<float>(), 0.5F);
  return array;
}

Error readOutline(std::string_view text) {
  const Json outline = TENON_TRY(keras::parseJson(text));
  const Json &minor = member(outline, "minor");
  keras::SavedFile file{
      member(outline, "archive") == true,
      {"", member(outline, "major") == 2 ? 2 : 3, minor.is_number_integer() ? minor.get<int>() : 0},
      member(outline, "model")};
  for (const auto &item : member(outline, "arrays").items())
    file.weights.arrays[item.key()] = TENON_TRY(arrayShaped(item.value()));
  for (const auto &item : member(outline, "lists").items())
    for (const Json &name : item.value())
      if (name.is_string())
        file.weights.attributes[{item.key(), "weight_names"}].push_back(name);
  return importTranslation(keras::translateModel(file));
}

Payloads seedsEndingIn(std::string_view suffix, Seeds seeds) {
  static const Members members = membersOf(projectFile("tests/fuzz/seeds/keras.zip"));
  constexpr size_t sampled = 10;
  Payloads payloads;
  size_t count = 0;
  for (const auto &[name, contents] : members)
    if (name.ends_with(suffix) && (count++ % sampled == 0 || seeds == Seeds::All))
      payloads.push_back(contents);
  std::ranges::sort(payloads, {},
                    [](std::string_view payload) { return std::pair(payload.size(), payload); });
  return payloads;
}

Format containerFormat(const std::string &suffix, decltype(Format::mutate) mutate) {
  const std::string name = "model" + suffix;
  return {name,
          [=](std::string_view bytes) {
            return importTranslation(keras::translateModel(scratchFile(name, bytes)));
          },
          [=](Seeds seeds) { return seedsEndingIn(suffix, seeds); }, mutate};
}

} // namespace

Formats kerasFileFormats() {
  return {containerFormat(".keras", mutateZip), containerFormat(".h5", mutateInPlace)};
}

Formats kerasLayerFormats() {
  return {
      {"outline.json", readOutline, [](Seeds seeds) { return seedsEndingIn(".json", seeds); }, mutateText}};
}

} // namespace tenon::parsers
