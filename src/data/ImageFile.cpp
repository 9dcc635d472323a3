// Both libraries report errors by a long jump, so what needs destroying is kept outside the functions that
// call setjmp.
#include "data/ImageFile.h"

#include "data/Limits.h"
#include "data/Netpbm.h"
#include "support/Files.h"

#include <llvm/Support/FileSystem.h>

#include <csetjmp>
#include <cstdio>
#include <cstring>

#include <jpeglib.h>
#include <png.h>

#include <jerror.h>

namespace tenon::data {
namespace {

constexpr std::string_view jpegMagic = "\xff\xd8\xff";
constexpr std::string_view pngMagic = "\x89PNG\r\n\x1a\n";

struct Decoding {
  std::string_view rest;
  int64_t fileBytes = std::ssize(rest);
  Tensor pixels;
  std::string problem;

  bool allocate(int64_t height, int64_t width, int64_t channels) {
    if (height * width > maxPixels)
      problem = fmt::format("{}x{} pixels are too many", height, width);
    else if (height * width > limits::pixels(fileBytes))
      problem = fmt::format("its {} bytes cannot hold {}x{} pixels", fileBytes, height, width);
    else
      pixels = Tensor(ElementType::UInt8, {height, width, channels});
    return problem.empty();
  }

  uint8_t *row(int64_t number) {
    return pixels.mutableElements<uint8_t>().data() + number * pixels.shape()[1] * pixels.shape()[2];
  }
};

struct JpegDecoding : Decoding {
  jpeg_decompress_struct jpeg{};
  jpeg_error_mgr errors{};
  jpeg_progress_mgr progress{};
  std::jmp_buf escape{};
};

[[noreturn]] void failJpeg(j_common_ptr jpeg) {
  auto &decoding = *static_cast<JpegDecoding *>(jpeg->client_data);
  std::array<char, JMSG_LENGTH_MAX> message{};
  jpeg->err->format_message(jpeg, message.data());
  decoding.problem = message.data();
  std::longjmp(decoding.escape, 1);
}

/// After these warnings libjpeg would make up the missing pixels.
void warnJpeg(j_common_ptr jpeg, int /*level*/) {
  for (const int code : {JWRN_JPEG_EOF, JWRN_HIT_MARKER, JWRN_HUFF_BAD_CODE, JWRN_MUST_RESYNC})
    if (jpeg->err->msg_code == code)
      failJpeg(jpeg);
}

/// A scan of a few bytes costs a pass over the whole image.
void limitScans(j_common_ptr jpeg) {
  auto &decoding = *static_cast<JpegDecoding *>(jpeg->client_data);
  if (decoding.jpeg.input_scan_number <= limits::jpegScans)
    return;
  decoding.problem = fmt::format("it has more scans than the limit of {}", limits::jpegScans);
  std::longjmp(decoding.escape, 1);
}

void decodeJpeg(JpegDecoding &decoding) {
  jpeg_decompress_struct &jpeg = decoding.jpeg;
  jpeg.err = jpeg_std_error(&decoding.errors);
  jpeg.client_data = &decoding;
  decoding.errors.error_exit = failJpeg;
  decoding.errors.emit_message = warnJpeg;
  if (setjmp(decoding.escape) != 0)
    return;
  jpeg_create_decompress(&jpeg);
  decoding.progress.progress_monitor = limitScans;
  jpeg.progress = &decoding.progress;
  jpeg_mem_src(&jpeg, reinterpret_cast<const uint8_t *>(decoding.rest.data()), decoding.rest.size());
  jpeg_read_header(&jpeg, TRUE);
  if (!decoding.allocate(jpeg.image_height, jpeg.image_width, jpeg.num_components))
    return;
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < jpeg.output_height) {
    uint8_t *row = decoding.row(jpeg.output_scanline);
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
}

/// JPEG stores the inks inverted, so that each colour is its channel dimmed by the fourth.
Tensor rgbOfCmyk(const Tensor &inks) {
  Tensor rgb(ElementType::UInt8, {inks.shape()[0], inks.shape()[1], 3});
  const std::span<const uint8_t> from = inks.elements<uint8_t>();
  for (int64_t index = 0, size = rgb.size(); index < size; ++index) {
    const int64_t pixel = index / 3 * 4;
    rgb.mutableBytes()[index] =
        static_cast<std::byte>((from[pixel + index % 3] * from[pixel + 3] + 127) / 255);
  }
  return rgb;
}

Decoding readJpeg(std::string_view contents) {
  JpegDecoding decoding{{.rest = contents}};
  decodeJpeg(decoding);
  jpeg_destroy_decompress(&decoding.jpeg);
  const bool isCmyk = decoding.problem.empty() && decoding.pixels.shape()[2] == 4;
  return {.pixels = isCmyk ? rgbOfCmyk(decoding.pixels) : decoding.pixels, .problem = decoding.problem};
}

[[noreturn]] void failPng(png_structp png, const char *message) {
  static_cast<Decoding *>(png_get_error_ptr(png))->problem = message;
  png_longjmp(png, 1);
}

void feedPng(png_structp png, png_bytep buffer, size_t size) {
  std::string_view &rest = static_cast<Decoding *>(png_get_io_ptr(png))->rest;
  if (rest.size() < size)
    png_error(png, "the file is cut short");
  std::memcpy(buffer, rest.data(), size);
  rest.remove_prefix(size);
}

void decodePng(png_structp png, png_infop info, Decoding &decoding) {
  if (setjmp(png_jmpbuf(png)) != 0)
    return;
  png_set_read_fn(png, &decoding, feedPng);
  png_read_info(png, info);
  png_set_expand(png);
  png_set_strip_16(png);
  png_set_strip_alpha(png);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  const int64_t height = png_get_image_height(png, info);
  if (!decoding.allocate(height, png_get_image_width(png, info), png_get_channels(png, info)))
    return;
  for (int64_t row = 0; row < passes * height; ++row)
    png_read_row(png, decoding.row(row % height), nullptr);
}

Decoding readPng(std::string_view contents) {
  Decoding decoding{.rest = contents};
  png_structp png =
      png_create_read_struct(PNG_LIBPNG_VER_STRING, &decoding, failPng, [](png_structp, const char *) {});
  png_infop info = png_create_info_struct(png);
  if (info)
    decodePng(png, info, decoding);
  else
    decoding.problem = "libpng cannot start";
  png_destroy_read_struct(&png, &info, nullptr);
  return decoding;
}

} // namespace

bool isImage(std::string_view contents) {
  // Raw pixels can begin as a JPEG file does, but hardly end so too.
  return contents.starts_with(pngMagic) || isNetpbm(contents) ||
         (contents.starts_with(jpegMagic) && contents.ends_with("\xff\xd9"));
}

Expected<Tensor> readImage(const std::string &path) {
  // A table can name any path, and a pipe or a device may never end.
  if (llvm::sys::fs::file_status status;
      !llvm::sys::fs::status(path, status) && llvm::sys::fs::is_other(status))
    return badInput("{}: cannot read the image: it is a pipe or a device", path);
  const auto file = TENON_TRY(MappedFile::open(path));
  const std::string_view contents = file->contents();
  if (isNetpbm(contents)) {
    Expected<Tensor> pixels = decodeNetpbm(contents);
    if (!pixels)
      return withContext(pixels.takeError(), path + ": cannot read the image");
    return pixels;
  }
  if (!contents.starts_with(jpegMagic) && !contents.starts_with(pngMagic))
    return badInput("{}: cannot read the image: it is not JPEG, PNG, PGM or PPM", path);
  const Decoding decoding = contents.starts_with(pngMagic) ? readPng(contents) : readJpeg(contents);
  if (!decoding.problem.empty())
    return badInput("{}: cannot read the image: {}", path, decoding.problem);
  return decoding.pixels;
}

} // namespace tenon::data
