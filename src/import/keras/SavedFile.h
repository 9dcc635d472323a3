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
  // Keras 3 has changed what masks do in many of its releases.

  /// Merging keeps the steps that any input has, and not only those that all have.
  bool mergesAnyStep() const { return isSince(4); }
  /// Where it can, multi-head attention is one operation that does not use the Softmax layer.
  bool fusesAttention() const { return isSince(7); }
  /// Multi-head attention takes the masks off its inputs.
  bool attentionDetachesMasks() const { return isSince(8); }
  /// What a mask hides gets nothing from a softmax, even if it hides everything.
  bool softmaxZeroesHidden() const { return isSince(10); }
  bool singleHeadZeroesHidden() const { return isSince(16); }
  /// Recurrent layers and their wrappers pass their input's mask on.
  bool sequencesKeepMasks() const { return !isSince(16); }
  /// A call's saved arguments include the default of `training`.
  bool savesDefaultTraining() const { return !isKeras2() && !isSince(11); }

private:
  bool isSince(int release) const { return major == 3 && minor >= release; }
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
