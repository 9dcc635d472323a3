// Tensor files, and the samples, labels and class names of data sets.

#include "data/DataSet.h"
#include "fuzz/Format.h"
#include "io/Npy.h"
#include "io/RawElements.h"
#include "io/TensorProto.h"
#include "io/ValueFile.h"

// jpeglib.h needs these first.
#include <cstdio>

#include <jpeglib.h>
#include <zlib.h>

namespace tenon::parsers {
namespace {

using namespace std::string_literals;
using enum ElementType;

constexpr int64_t classCount = 3;

Tensor counting(ElementType type, llvm::ArrayRef<int64_t> shape) {
  Tensor tensor(type, shape);
  for (int64_t index = 0; index < tensor.size(); ++index)
    tensor.setInteger(index, index % classCount);
  return tensor;
}

std::string rawOf(ElementType type, llvm::ArrayRef<int64_t> shape) {
  return std::string(bytesOf(counting(type, shape)));
}

std::string npyOf(ElementType type, llvm::ArrayRef<int64_t> shape) {
  return llvm::cantFail(encodeNpyHeader(counting(type, shape))) + rawOf(type, shape);
}

std::string replaced(std::string text, std::string_view old, std::string_view by) {
  return text.replace(text.find(old), old.size(), by);
}

std::string pngSeed(char colourType, char bits, bool isInterlaced) {
  const std::string rows(160, 0);
  uLongf size = 64;
  std::string pixels(size, 0);
  compress(reinterpret_cast<Bytef *>(pixels.data()), &size, reinterpret_cast<const Bytef *>(rows.data()),
           rows.size());
  return pngOf(
      {{"IHDR", "\0\0\0\4\0\0\0\3"s + std::string{bits, colourType, 0, 0, static_cast<char>(isInterlaced)}},
       {"PLTE", "abcdef"},
       {"IDAT", pixels.substr(0, size)},
       {"IEND", ""}});
}

std::string jpegSeed(J_COLOR_SPACE colours, int channels, bool isProgressive) {
  jpeg_compress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_compress(&jpeg);
  uint8_t *bytes = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&jpeg, &bytes, &size);
  jpeg.image_width = jpeg.image_height = 9;
  jpeg.input_components = channels;
  jpeg.in_color_space = colours;
  jpeg_set_defaults(&jpeg);
  if (isProgressive)
    jpeg_simple_progression(&jpeg);
  jpeg_start_compress(&jpeg, TRUE);
  Tensor pixels = counting(UInt8, {9, channels});
  for (uint8_t *row = pixels.mutableElements<uint8_t>().data(); jpeg.next_scanline < jpeg.image_height;)
    jpeg_write_scanlines(&jpeg, &row, 1);
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(bytes, std::free);
  return {bytes, bytes + size};
}

/// A table may name files, and must not lead the harness out of its own folder.
bool mayNameOtherFolder(llvm::StringRef text) { return text.contains('/') || text.contains('\\'); }

Error useSet(const DataOptions &options, const Shape &sample) {
  constexpr int64_t mostBatches = 3;
  Shape shape{Dim::symbol(0)};
  shape.append(sample);
  const DataSet set =
      TENON_TRY(DataSet::open(options, ValueInfo{"x", Float32, shape}, Labels::IfPresent, classCount));
  touch(set.origin(set.size() - 1) + set.recipe());
  if (set.hasLabels())
    touch(set.labelOrigin(set.size() - 1));
  for (int64_t batch = std::max<int64_t>(set.batchCount() - mostBatches, 0); batch < set.batchCount();
       ++batch)
    touch(bytesOf(TENON_TRY(set.inputsOf(batch)).front()));
  return set.checkLabels(classCount);
}

/// Succeeds if the samples suit one of three models.
Error useSamples(const std::string &path) {
  const DataOptions plain{.data = {path}},
      resized{.data = {path}, .preprocessing = {.resize = {4, 4}, .mean = {1, 2, 3}, .layout = "nchw"}};
  Error flat = useSet(plain, {4});
  if (!flat)
    return flat;
  TENON_CHECK(unlessBadInput(std::move(flat)));
  Error image = useSet(resized, {3, 4, 4});
  if (!image)
    return image;
  TENON_CHECK(unlessBadInput(std::move(image)));
  return useSet(plain, {Dim::symbol(1)});
}

/// A list of three images, beside the files that the harness writes.
const std::string &imageList() {
  static const std::string path = [] {
    for (const char *name : {"a.png", "b.png", "c.png"})
      scratchFile(name, pngSeed(2, 8, false));
    return scratchFile("images.txt", "a.png\nb.png\nc.png\n");
  }();
  return path;
}

Error useLabels(const std::string &path) {
  return useSet({.data = {imageList()}, .labels = {path}, .preprocessing = {.layout = "nchw"}}, {3, 3, 4});
}

Error useClasses(const std::string &path) {
  static const std::string labels = scratchFile("names.txt", "cat\ndog\ncat\n");
  return useSet(
      {.data = {imageList()}, .labels = {labels}, .classes = path, .preprocessing = {.layout = "nchw"}},
      {3, 3, 4});
}

auto useValue(ValueKind kind) {
  return [=](const std::string &path) -> Error {
    for (const Tensor &item : TENON_TRY(readValueFile(path, kind)).items)
      touch(bytesOf(item));
    return Error::success();
  };
}

std::string valueSeed(ValueKind kind) {
  const std::string path = scratchFile("seed.pb", "");
  llvm::cantFail(writeValueFile(path, "x", {kind, {counting(Float32, {2})}}, TensorFormat::Pb));
  return contentsOf(path);
}

Format fileFormat(const std::string &name, const std::function<Error(const std::string &)> &use,
                  const Payloads &seeds, decltype(Format::mutate) mutate = mutateText) {
  const auto read = [=](std::string_view bytes) -> Error {
    if (name == "samples.csv" && mayNameOtherFolder(bytes))
      return badInput("it may name a file in another folder");
    imageList();
    return use(scratchFile(name, bytes));
  };
  return {name, read, [=](Seeds) { return seeds; }, mutate};
}

Formats tensorFormats() {
  using enum ValueKind;
  const auto pbOf = [](ElementType type) { return encodeTensorProto("x", counting(type, {2, 3})); };
  return {
      fileFormat("tensor.npy", useValue(Tensor),
                 {npyOf(Float32, {2, 3}), npyOf(Bool, {}),
                  replaced(replaced(npyOf(Int16, {2, 3}), "False", "True "), "<", ">")}),
      fileFormat("tensor.pb", useValue(Tensor),
                 {pbOf(Float32), pbOf(Int4), pbOf(Bool), "\x08\2\x10\6\x2a\2\1\2", "\x08\1\x10\1\x22\4abcd",
                  "\x08\1\x10\x0b\x52\x08zbcdefgh", "\x08\1\x10\7\x38\5", "\x08\1\x10\x0d\x58\5"},
                 mutateTensorProto),
      fileFormat("sequence.pb", useValue(Sequence), {valueSeed(Sequence)}, mutateBytes),
      fileFormat("optional.pb", useValue(Optional), {valueSeed(Optional)}, mutateBytes),
      fileFormat("optional-sequence.pb", useValue(OptionalSequence), {valueSeed(OptionalSequence)},
                 mutateBytes)};
}

Formats sampleFormats() {
  const std::string table = "id,a,b,c,d,label\n0,1,2,3,4,0\n1,.5,6,7,8e1,2\n", picture = rawOf(UInt8, {3072});
  const std::string idx = "\0\0\x08\3\0\0\0\2\0\0\0\2\0\0\0\2"s + rawOf(UInt8, {8});
  return {
      fileFormat("samples.npy", useSamples,
                 {npyOf(Float32, {2, 4}), npyOf(UInt8, {2, 5, 5, 3}), npyOf(Float64, {3, 2, 2})}),
      fileFormat("samples.npz", useSamples,
                 {zipOf({{"x_test.npy", npyOf(UInt8, {3, 4})}, {"y_test.npy", npyOf(Int64, {3})}})},
                 mutateZip),
      fileFormat(
          "samples.csv", useSamples,
          {table,
           "\xef\xbb\xbf\"a\";\"b\nb\";c;d;class name\r\n1,5;2;3;4;cat\r\n1;2;3;4;dog\r\n1;2;3;4;eel\r\n",
           "# note\n1 2 3 4\n5 6 7 8\n", "file\tlabel\na.png\t0\nb.png\t1\n",
           "\xff\xfe\x31\0,\0\x32\0\n\0"s}),
      fileFormat("samples.gz", useSamples, {gzipOf(idx), gzipOf(table) + gzipOf("2,1,2,3,4,1\n")},
                 mutateBytes),
      fileFormat("samples.idx", useSamples, {idx, "\0\0\x0d\2\0\0\0\1\0\0\0\4"s + std::string(16, 0)},
                 mutateBytes),
      fileFormat("samples.bin", useSamples, {rawOf(Float32, {2, 4}), "\1" + picture, "\1\2" + picture},
                 mutateBytes),
      fileFormat("samples.pickle", useSamples,
                 {"\x80\2}(U\6labels]K\1aU\4datacnumpy\ndtype\nU\2u1U\1|\x89T\0\x0c\0\0"s + picture + "u."},
                 mutateBytes),
      fileFormat("samples.png", useSamples,
                 {pngSeed(2, 8, false), pngSeed(3, 1, false), pngSeed(4, 16, true)}, mutatePng),
      fileFormat(
          "samples.jpg", useSamples,
          {jpegSeed(JCS_GRAYSCALE, 1, false), jpegSeed(JCS_RGB, 3, true), jpegSeed(JCS_CMYK, 4, false)},
          mutateBytes),
      fileFormat("samples.ppm", useSamples, {"P6 # note\n2 1 255\nabcdef", "P2\n2 2\n15\n0 5 10 15\n"})};
}

Formats labelFormats() {
  return {
      fileFormat("labels.csv", useLabels,
                 {"image,label,name\nc.png,2,eel\nb.png,1,dog\na.png,0,cat\n", "Labels\ncat\ndog\neel\n",
                  "1,0,0\n0,1,0\n0,0,1\n", "a 0\nb 1\nc 1\n", "id;weight;y\n0;.5;2\n1;.25;1\n2;.75;1\n"}),
      fileFormat("labels.npy", useLabels, {npyOf(Int64, {3}), npyOf(Float32, {3, 1})}),
      fileFormat("labels.npz", useLabels,
                 {zipOf({{"x.npy", npyOf(UInt8, {3, 2})}, {"labels.npy", npyOf(UInt8, {3})}})}, mutateZip),
      fileFormat("labels.bin", useLabels, {rawOf(Int32, {3})}, mutateBytes),
      fileFormat("classes.txt", useClasses, {"Class\n---\ncat\ndog\neel\n", "1,dog\n0,cat\n2,\"eel\"\n"})};
}

} // namespace

Formats dataFormats() {
  Formats formats = tensorFormats();
  llvm::append_range(formats, sampleFormats());
  llvm::append_range(formats, labelFormats());
  return formats;
}

} // namespace tenon::parsers
