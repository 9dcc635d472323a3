// Translates a Keras model into ONNX's operators, which the ONNX importer takes from there. Nothing in the
// file is executed.
#pragma once

#include "draft/Draft.h"

namespace tenon::keras {

struct SavedFile;

struct Translation {
  /// Its nodes are named after the layers, and its inputs and outputs are the Keras model's own.
  draft::Model model;
  /// Of the Keras that saved the file.
  std::string version;
  /// By class, with those of nested models.
  std::map<std::string, int64_t> layerCounts;
};

/// Whether the name or the contents say so. The model may still be damaged or unsupported.
bool isKerasModel(const std::string &path);

/// `path` is a .keras or .h5 file, or the folder that a .keras file unpacks to.
Expected<Translation> translateModel(const std::string &path);
Expected<Translation> translateModel(const SavedFile &file);

} // namespace tenon::keras
