// The families of models. Each function builds one model from the sketch's choices, and covers the
// parameters that ONNX gives its operators.
#pragma once

#include "verify/numerical/Sketch.h"

namespace tenon::numerical {

struct Family {
  std::string name;
  void (*build)(Sketch &sketch);
  /// How many models a sampled run checks in each variant.
  int sample;
};

std::vector<Family> convolutionFamilies();
std::vector<Family> poolingFamilies();
std::vector<Family> productFamilies();
std::vector<Family> recurrentFamilies();
std::vector<Family> attentionFamilies();
std::vector<Family> normalisationFamilies();
std::vector<Family> reductionFamilies();
std::vector<Family> loopFamilies();

} // namespace tenon::numerical
