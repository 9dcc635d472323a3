#include "accuracy/tune/Choices.h"

namespace tenon::tune {
namespace {

/// The most of a layer's time that a knob may leave. Skipping does far more harm than rounding, so it must
/// save more.
constexpr double timeLeftByPrecision = 0.97, timeLeftBySkipping = 0.9;
/// Each costs one compilation, and a run of the probe's samples for each layer.
constexpr size_t maxSkippingsPerLayer = 6;

class ChoiceFinder {
public:
  explicit ChoiceFinder(Laboratory &laboratory)
      : laboratory(laboratory), subject(laboratory.subject()), choices(subject.layers().size()) {}

  Error addPrecisions(llvm::ArrayRef<Precision> precisions) {
    const std::vector<double> exact = TENON_TRY(timesWith({}));
    for (const auto [own, time] : llvm::zip(choices, exact))
      own.push_back({{}, time});
    for (const Precision precision : precisions) {
      const std::vector<double> times = TENON_TRY(timesWith({precision}));
      for (size_t layer = 0; layer < choices.size(); ++layer)
        if (subject.layers()[layer].takes({precision}) && times[layer] < timeLeftByPrecision * exact[layer])
          choices[layer].push_back({{precision}, times[layer]});
    }
    return Error::success();
  }

  Error addSkippings(Skipping::Kind kind, Precision base) {
    bool paid = true;
    for (const Skipping &skipping : allSkippings()) {
      if (skipping.kind != kind || skipping.offset != 0)
        continue;
      // A longer period saves less. Sampling 1 in 3 is a case apart: it drops whole taps of 3 x 3 filters.
      if (kind == Skipping::FilterElements && skipping.period == 3)
        TENON_CHECK(addEveryOffset(skipping, base).takeError());
      else if (paid)
        paid = TENON_TRY(addEveryOffset(skipping, base));
    }
    return Error::success();
  }

  Expected<std::vector<std::vector<Choice>>> finish() {
    std::vector<std::vector<Knobs>> parts;
    parts.reserve(choices.size());
    for (std::vector<Choice> &own : choices)
      parts.push_back(partsToProbe(own));
    // Each round is one probe, and takes the next part of every layer.
    for (size_t round = 0;; ++round) {
      Setting setting;
      setting.reserve(parts.size());
      for (const std::vector<Knobs> &own : parts)
        setting.push_back(round < own.size() ? own[round] : Knobs());
      if (setting == subject.fp32())
        return std::move(choices);
      const std::vector<Damage> damages = TENON_TRY(laboratory.damageOfEachLayer(setting));
      for (const auto [own, part, damage] : llvm::zip(choices, setting, damages))
        for (Choice &choice : own)
          if (part == Knobs{choice.knobs.precision} || part == Knobs{Precision::Fp32, choice.knobs.skipping})
            choice.disturbance += damage.disturbance;
    }
  }

private:
  Expected<std::vector<double>> timesWith(const Knobs &knobs) {
    return TENON_TRY(laboratory.speedOf(subject.everywhere(knobs))).layerTimes;
  }

  /// Times the first offset, which stands for all. Returns whether any layer gained.
  Expected<bool> addEveryOffset(Skipping skipping, Precision base) {
    const Knobs first{base, skipping.number()};
    const std::vector<double> whole = TENON_TRY(timesWith({base}));
    const std::vector<double> times = TENON_TRY(timesWith(first));
    bool paid = false;
    for (size_t layer = 0; layer < choices.size(); ++layer) {
      const double toBeat = std::min(whole[layer], choices[layer].front().time);
      if (!subject.layers()[layer].takes(first) || times[layer] >= timeLeftBySkipping * toBeat)
        continue;
      paid = true;
      for (skipping.offset = 0; skipping.offset < skipping.period; ++skipping.offset)
        choices[layer].push_back({{base, skipping.number()}, times[layer]});
    }
    return paid;
  }

  /// The precisions and the skippings in a layer's choices, each alone. Drops the choices that would need too
  /// many: every kind and period gets one offset before any gets a second, and the faster go first.
  static std::vector<Knobs> partsToProbe(std::vector<Choice> &own) {
    auto urgency = [](const Choice &choice) {
      const std::optional<Skipping> skipping = skippingNumbered(choice.knobs.skipping);
      return skipping ? std::pair(skipping->offset, choice.time) : std::pair<int64_t, double>(-1, 0);
    };
    llvm::stable_sort(own, [&](const Choice &a, const Choice &b) { return urgency(a) < urgency(b); });
    std::vector<Knobs> precisions, skippings;
    auto add = [](std::vector<Knobs> &parts, const Knobs &part) {
      if (part != Knobs() && !llvm::is_contained(parts, part))
        parts.push_back(part);
    };
    for (const Choice &choice : own) {
      add(precisions, {choice.knobs.precision});
      if (skippings.size() < maxSkippingsPerLayer)
        add(skippings, {Precision::Fp32, choice.knobs.skipping});
    }
    llvm::erase_if(own, [&](const Choice &choice) {
      return choice.knobs.skipping != 0 &&
             !llvm::is_contained(skippings, Knobs{Precision::Fp32, choice.knobs.skipping});
    });
    llvm::append_range(precisions, skippings);
    return precisions;
  }

  Laboratory &laboratory;
  const Subject &subject;
  std::vector<std::vector<Choice>> choices;
};

} // namespace

Expected<std::vector<std::vector<Choice>>> findChoices(Laboratory &laboratory, const KnobSet &allowed,
                                                       llvm::ArrayRef<Precision> bases) {
  ChoiceFinder finder(laboratory);
  TENON_CHECK(finder.addPrecisions(allowed.precisions));
  for (const Precision base : bases)
    for (const Skipping::Kind kind : {Skipping::Columns, Skipping::Rows, Skipping::FilterElements})
      if (kind == Skipping::FilterElements ? allowed.sampling : allowed.perforation)
        TENON_CHECK(finder.addSkippings(kind, base));
  return finder.finish();
}

} // namespace tenon::tune
