// Operators that resample images and regions, and those for signals.
#include "verify/fuzz/Layers.h"

namespace tenon::fuzz {
namespace {

Value floatList(Sketch &s, const std::vector<double> &entries) {
  const Tensor tensor = Tensor::fromDoubles(Float32, {std::ssize(entries)}, entries);
  return s.chance(s.style.runTimeLists) ? s.runTime(tensor) : s.constant(tensor);
}

void upsample(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x, floatList(s, {1, 1, s.oneOf({1.0, 2.0}), s.oneOf({1.5, 2.0, 3.0})})},
        {{"mode", s.oneOf({"nearest", "linear"})}});
}

void resize(Sketch &s, const std::string &op, const Value &x) {
  const std::string mode =
      s.oneOf({"nearest", "nearest", "linear", "linear", x.rank() == 4 ? "cubic" : "linear"});
  Attributes attributes =
      someOf(s, {{"coordinate_transformation_mode",
                  s.oneOf({"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"})}});
  attributes["mode"] = mode;
  if (mode == "nearest")
    attributes["nearest_mode"] = s.oneOf({"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"});
  else if (mode == "cubic")
    attributes = attributes | someOf(s, {{"cubic_coeff_a", -0.5F}, {"exclude_outside", s.flag()}});
  if (mode != "nearest" && s.style.opset >= 18 && s.chance(0.15))
    attributes["antialias"] = 1;
  std::vector<double> scales{1, 1};
  Ints sizes = partOf(x.shape(), 0, 2);
  for (const int64_t extent : partOf(x.shape(), 2)) {
    scales.push_back(s.oneOf({extent > 1 ? 0.5 : 1, 1.0, 1.5, 2.0, 2.0}));
    sizes.push_back(s.between((extent + 1) / 2, (2 * extent) + 1));
  }
  s.add(op, s.flag() ? Values{x, {}, floatList(s, scales)} : Values{x, {}, {}, s.list(sizes)}, attributes);
}

void gridSample(Sketch &s, const std::string &op, const Value &x) {
  const std::string prefix = s.style.opset < 20 ? "bi" : "";
  s.add(op, {x, s.input(x.type(), {x.extent(0), s.between(1, 3), edgeSize(s, 17), 2}, Range{-1.3, 1.3})},
        someOf(s, {{"mode", s.oneOf<std::string>({"nearest", prefix + "linear", prefix + "cubic"})},
                   {"padding_mode", s.oneOf({"zeros", "border", "reflection"})},
                   {"align_corners", s.flag()}}));
}

void affineGrid(Sketch &s, const std::string &op, const Value &x) {
  const int64_t axes = s.between(2, 3), batch = s.between(1, 2);
  s.add(op, {s.input(x.type(), {batch, axes, axes + 1}), s.list(joined({batch, 1}, s.several(axes, 2, 6)))},
        someOf(s, {{"align_corners", s.flag()}}));
}

/// Rows of left, top, right and bottom, after the image's number if `numbered`.
Value regions(Sketch &s, const Value &x, int64_t count, bool numbered) {
  std::vector<double> entries;
  const auto width = static_cast<double>(x.extent(3) - 1), height = static_cast<double>(x.extent(2) - 1);
  for (int64_t region = 0; region < count; ++region) {
    if (numbered)
      entries.push_back(static_cast<double>(s.between(0, x.extent(0) - 1)));
    entries.insert(entries.end(), {s.real(0, width / 2), s.real(0, height / 2), s.real(width / 2, width),
                                   s.real(height / 2, height)});
  }
  return s.weights(Tensor::fromDoubles(x.type(), {count, numbered ? 5 : 4}, entries));
}

void roiAlign(Sketch &s, const std::string &op, const Value &x) {
  const int64_t count = s.between(1, 3);
  Attributes attributes{{"mode", s.oneOf({"avg", "max"})},
                        {"output_height", s.between(1, 3)},
                        {"output_width", s.between(1, 4)},
                        {"sampling_ratio", s.between(0, 2)},
                        {"spatial_scale", s.oneOf({0.5F, 1.0F})}};
  if (s.style.opset >= 16)
    attributes["coordinate_transformation_mode"] = s.oneOf({"half_pixel", "output_half_pixel"});
  s.add(op,
        {x, regions(s, x, count, false),
         s.weights(Int64, {count}, Range{0, static_cast<double>(x.extent(0) - 1)})},
        someOf(s, attributes));
}

void maxRoiPool(Sketch &s, const std::string &op, const Value &x) {
  s.add(op, {x, regions(s, x, s.between(1, 3), true)}, {{"pooled_shape", s.several(2, 1, 3)}});
}

void suppression(Sketch &s, const std::string &op, const Value & /*x*/) {
  const int64_t batch = s.between(1, 2), boxes = edgeSize(s, 17);
  s.add(op,
        {s.input(Float32, {batch, boxes, 4}, Range{0.1, 2}),
         s.input(Float32, {batch, s.between(1, 3), boxes}, Range{0, 1}), s.list({s.between(1, 6)}),
         s.weights(Float32, {1}, Range{0, 0.7}), perhaps(s, s.weights(Float32, {1}, Range{0, 0.5}))},
        someOf(s, {{"center_point_box", s.flag()}}));
}

Value length(Sketch &s, int64_t count) { return s.scalar(Int64, static_cast<double>(count)); }

void window(Sketch &s, const std::string &op, const Value &x) {
  const Value taper =
      s.add(op, {s.weights(Int64, {}, Range{4, 33})},
            someOf(s, {{"periodic", s.flag()}, {"output_datatype", static_cast<int64_t>(x.type())}}));
  s.add("Mul", {taper, s.input(taper.type(), {s.between(1, 3), taper.extent(0)})});
}

void fourier(Sketch &s, const std::string &op, const Value &x) {
  const int64_t parts = s.between(1, 2), axis = s.between(1, 2), inverse = parts == 2 && s.flag();
  const Value signal = s.input(x.type(), {s.between(1, 2), edgeSize(s, 17), edgeSize(s, 17), parts});
  const Value size = s.chance(0.3) ? length(s, edgeSize(s, 17)) : Value();
  const Attributes attributes{{"inverse", inverse}, {"onesided", parts == 1 && s.flag()}};
  if (s.style.opset < 20)
    s.add(op, {signal, size}, attributes | Attributes{{"axis", axis}});
  else
    s.add(op, {signal, size, length(s, axis)}, attributes);
}

void shortTimeFourier(Sketch &s, const std::string &op, const Value &x) {
  const int64_t frame = s.between(2, 16);
  s.add(op,
        {s.input(x.type(), {s.between(1, 2), frame + s.between(0, 40), 1}), length(s, s.between(1, 8)),
         perhaps(s, s.weights(x.type(), {frame})), length(s, frame)},
        {{"onesided", s.flag()}});
}

void melWeights(Sketch &s, const std::string &op, const Value & /*x*/) {
  const Value matrix =
      s.add(op, {length(s, s.between(2, 9)), length(s, s.oneOf({16, 32, 50})), length(s, 8000),
                 s.weights(Float32, {}, Range{0, 300}), s.weights(Float32, {}, Range{2000, 3900})});
  s.add("MatMul", {s.input(Float32, {s.between(1, 5), matrix.extent(0)}), matrix});
}

} // namespace

Recipes samplingRecipes() {
  constexpr Types wideFloats = typesOf(Float32, Float64);
  return {
      {"AffineGrid", affineGrid, floats, 0, 5, 20},
      {"BlackmanWindow", window, wideFloats, 0, 5, 17},
      {"DFT", fourier, wideFloats, 0, 5, 17},
      {"GridSample", gridSample, ieeeFloats, 4, 4, 16},
      {"HammingWindow", window, wideFloats, 0, 5, 17},
      {"HannWindow", window, wideFloats, 0, 5, 17},
      {"MaxRoiPool", maxRoiPool, ieeeFloats, 4, 4},
      {"MelWeightMatrix", melWeights, single, 0, 5, 17},
      {"NonMaxSuppression", suppression, single, 0, 5, 11},
      {"Resize", resize, floats, 3, 5, 13, 4},
      {"RoiAlign", roiAlign, ieeeFloats, 4, 4, 10},
      {"STFT", shortTimeFourier, wideFloats, 0, 5, 17},
      {"Upsample", upsample, ieeeFloats, 4, 4, 9, 1, 9},
  };
}

} // namespace tenon::fuzz
