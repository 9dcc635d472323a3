#include "accuracy/tune/Plot.h"

#include "report/Text.h"

#include <cmath>

namespace tenon::tune {
namespace {

constexpr double width = 680, height = 440;
constexpr double left = 64, right = width - 24, top = 64, bottom = height - 52;
constexpr const char *blue = "#2563eb", *green = "#15803d", *grey = "#9ca3af", *red = "#dc2626";

/// Covers some values with round ticks.
class Axis {
public:
  Axis(llvm::ArrayRef<double> values, double from, double to) : from(from), to(to) {
    const auto [lowest, highest] = std::ranges::minmax(values);
    constexpr double narrowest = 0.1, mostTicks = 7, room = 0.04;
    const double span = std::max(highest - lowest, narrowest);
    const double power = std::pow(10, std::floor(std::log10(span / mostTicks)));
    for (const double multiple : {10, 5, 2})
      if (span / (multiple * power) <= mostTicks)
        step = multiple * power;
    first = std::lround(std::floor((lowest - room * span) / step));
    last = std::lround(std::ceil((highest + room * span) / step));
  }

  double place(double value) const {
    return from +
           (to - from) * (value / step - static_cast<double>(first)) / static_cast<double>(last - first);
  }

  std::vector<double> ticks() const {
    std::vector<double> values;
    for (int64_t tick = first; tick <= last; ++tick)
      values.push_back(static_cast<double>(tick) * step);
    return values;
  }

private:
  double from, to, step = 1;
  int64_t first = 0, last = 1;
};

std::string line(double x1, double y1, double x2, double y2, std::string_view style) {
  return fmt::format("<line x1='{:.1f}' y1='{:.1f}' x2='{:.1f}' y2='{:.1f}' {}/>\n", x1, y1, x2, y2, style);
}

std::string label(double x, double y, std::string_view style, std::string_view text) {
  return fmt::format("<text x='{:.1f}' y='{:.1f}' {}>{}</text>\n", x, y, style, report::escapeMarkup(text));
}

std::string dot(double x, double y, const char *colour, std::string_view hint) {
  return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='4.5' fill='{}'><title>{}</title></circle>\n", x, y,
                     colour, report::escapeMarkup(hint));
}

std::string drawAxes(const Axis &loss, const Axis &speed) {
  constexpr std::string_view faint = "stroke='#e5e7eb'", centred = "text-anchor='middle'";
  std::string svg;
  for (const double tick : loss.ticks())
    svg += line(loss.place(tick), top, loss.place(tick), bottom, faint) +
           label(loss.place(tick), bottom + 18, centred, fmt::format("{:g}", tick));
  for (const double tick : speed.ticks())
    svg += line(left, speed.place(tick), right, speed.place(tick), faint) +
           label(left - 8, speed.place(tick) + 4, "text-anchor='end'", fmt::format("{:g}", tick));
  return svg +
         label((left + right) / 2, height - 12, centred, "Points of top-1 lost on the search's samples") +
         label(-(top + bottom) / 2, 18, "text-anchor='middle' transform='rotate(-90)'", "Speed-up over fp32");
}

std::string drawLegend() {
  std::string svg;
  double x = left;
  for (const auto &[colour, meaning] : {std::pair{green, "chosen"},
                                        {blue, "Pareto set"},
                                        {grey, "other trials"},
                                        {red, "failed on the held-out samples"}}) {
    svg += dot(x + 5, top - 18, colour, meaning) + label(x + 14, top - 14, "", meaning);
    x += 104;
  }
  return svg;
}

const char *colourOf(const SearchResult &result, size_t trial) {
  if (trial == result.chosen)
    return green;
  if (llvm::is_contained(result.paretoSet, trial))
    return blue;
  return result.trials[trial].rejected ? red : grey;
}

} // namespace

std::string plotTrials(const SearchResult &result, double maxLoss, const std::string &title) {
  std::vector<double> losses{maxLoss}, speedups;
  for (const Trial &trial : result.trials) {
    losses.push_back(trial.damage.loss());
    speedups.push_back(trial.speedup);
  }
  const Axis loss(losses, left, right), speed(speedups, bottom, top);
  std::string svg = fmt::format("<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' "
                                "viewBox='0 0 {0} {1}' font-family='sans-serif' font-size='12'>\n"
                                "<rect width='{0}' height='{1}' fill='white'/>\n",
                                width, height);
  constexpr size_t longestTitle = 64;
  svg += label(left, 24, "font-size='15' font-weight='bold'", report::lastCharacters(title, longestTitle));
  svg += drawLegend() + drawAxes(loss, speed);
  svg += line(loss.place(maxLoss), top, loss.place(maxLoss), bottom, "stroke='black' stroke-dasharray='5 4'");
  svg += label(loss.place(maxLoss) + 4, bottom - 6, "", "budget");
  // The Pareto set goes on top.
  for (const bool inSet : {false, true})
    for (const auto [place, trial] : llvm::enumerate(result.trials))
      if (llvm::is_contained(result.paretoSet, place) == inSet)
        svg += dot(loss.place(trial.damage.loss()), speed.place(trial.speedup), colourOf(result, place),
                   summarise(trial.setting));
  for (const auto [number, place] : llvm::enumerate(result.paretoSet)) {
    const Trial &trial = result.trials[place];
    svg += label(loss.place(trial.damage.loss()) + 7, speed.place(trial.speedup) - 5, "",
                 std::to_string(number + 1));
  }
  return svg + "</svg>\n";
}

} // namespace tenon::tune
