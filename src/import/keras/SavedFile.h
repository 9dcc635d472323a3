// The two containers that Keras saves a whole model in.
#pragma once

#include "import/keras/Hdf5.h"
#include "import/keras/Json.h"

namespace tenon::keras {

/// Of the Keras that saved a file. Where versions compute differently, the model means what that one did.
struct Version {
  std::string text;
  int major = 0, minor = 0;

  bool isKeras2() const { return major == 2; }
  /// From Keras 3.16, recurrent layers and their wrappers use a mask but do not pass it on.
  bool sequencesKeepMasks() const { return isKeras2() || minor < 16; }
};

struct SavedFile {
  /// A .keras archive finds weights by each layer's class and position, and an .h5 file by lists of names.
  bool isArchive = false;
  Version version;
  Json model;
  Hdf5Contents weights;
};

/// For any other file or folder, the error says what it is and what to do.
Expected<SavedFile> readSavedFile(const std::string &path);

} // namespace tenon::keras
