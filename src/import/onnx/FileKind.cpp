#include "import/onnx/FileKind.h"

#include <llvm/ADT/StringExtras.h>

namespace tenon::onnx {

std::optional<std::string_view> describeForeignFile(std::string_view contents) {
  const llvm::StringRef start = contents.substr(0, 512);
  if (start.empty())
    return "the file is empty";
  if (start.starts_with("version ") && start.contains("git-lfs"))
    return "this is a Git LFS pointer, not an ONNX model; fetch the model with 'git lfs pull'";
  if (start.ltrim().starts_with("<") && start.contains_insensitive("<html"))
    return "this is an HTML page, not an ONNX model; download the raw file instead";
  if (start.starts_with("PK\3\4"))
    return "this is a zip archive, such as a PyTorch file, not an ONNX model; unpack it or export "
           "it to ONNX";
  if (start.starts_with("\x89HDF\r\n"))
    return "this is an HDF5 file, not an ONNX model; if it is a Keras model, give it to tenon compile or "
           "tenon verify";
  if (start.starts_with("\x1f\x8b"))
    return "this is a gzip archive, not an ONNX model; unpack it first";
  if (start.starts_with("\x93NUMPY"))
    return "this is a NumPy array, not an ONNX model";
  if (start.starts_with("\x80\2") || start.starts_with("\x80\3") || start.starts_with("\x80\4"))
    return "this is a Python pickle, such as a PyTorch checkpoint, not an ONNX model; export it to ONNX";
  if (start.substr(4).starts_with("TFL3"))
    return "this is a TensorFlow Lite model, not an ONNX model; convert it to ONNX";
  if (start.substr(4).starts_with("ORTM"))
    return "this is in ONNX Runtime's own format; use the ONNX model that it was made from";
  if (llvm::all_of(start, [](char c) { return llvm::isPrint(c) || llvm::isSpace(c) || !llvm::isASCII(c); }))
    return "this is text, not a binary ONNX model";
  return std::nullopt;
}

} // namespace tenon::onnx
