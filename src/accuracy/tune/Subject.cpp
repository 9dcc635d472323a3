#include "accuracy/tune/Subject.h"

#include "approximate/HpvmNodes.h"
#include "approximate/Int8.h"
#include "approximate/KnobRewrites.h"
#include "driver/Graph.h"
#include "driver/Replay.h"

#include <fmt/ranges.h>
#include <llvm/ADT/MapVector.h>

namespace tenon::tune {
namespace {

using mlir::Operation;
using mlir::Value;

/// Folds the graph as the rewrite for any knob does, and returns each layer's convolution or product.
Expected<std::vector<std::pair<const Layer *, Operation *>>> foldedProducts(const Graph &graph,
                                                                            llvm::ArrayRef<Layer> layers) {
  const LayerIndex index(layers);
  TENON_CHECK(foldLayers(graph.function()));
  std::vector<std::pair<const Layer *, Operation *>> products;
  for (Operation &op : graph.function().front())
    if (const Layer *layer = layerOfProduct(&op, layers, index))
      products.emplace_back(layer, &op);
  return products;
}

TunableLayer describeLayer(const Layer &layer, Operation *product) {
  // An extent that depends on the data counts as 1.
  const Dim operations = tn::operationCount(product);
  TunableLayer tunable{layer.name, layer.nodes.front(),
                       static_cast<double>(operations.evaluate(Extents(operations.symbolCount(), 1)))};
  if (suitsInt8(product))
    tunable.precisions.push_back(Precision::Int8);
  for (const Precision precision : {Precision::Bf16, Precision::Fp16})
    if (!whyUnsuited(product, {precision}))
      tunable.precisions.push_back(precision);
  for (const Skipping &skipping : allSkippings())
    if (!whyUnsuited(product, {Precision::Fp32, skipping.number()}))
      tunable.skippings.push_back(skipping.number());
  return tunable;
}

Value addSwitch(mlir::func::FuncOp function, const std::string &layer) {
  mlir::Builder builder(function.getContext());
  const mlir::DictionaryAttr name = builder.getDictionaryAttr(
      builder.getNamedAttr(tn::nameAttribute, builder.getStringAttr("tenon:" + layer)));
  (void)function.insertArgument(function.getNumArguments(), tn::tensorType({}, builder.getI1Type()), name,
                                function.getLoc());
  return function.getArguments().back();
}

/// The product's readers get its approximate form instead while `condition` holds.
void addAlternative(Operation *product, const Knobs &knobs, const std::optional<Range> &input,
                    Value condition) {
  tn::Builder builder(product);
  builder.setInsertionPointAfter(product);
  Value exact = product->getResult(0);
  const Value other = buildWithKnobs(builder, product, knobs);
  const Value either = builder.make<tn::SelectOp>(condition, other, exact);
  exact.replaceAllUsesExcept(either, either.getDefiningOp());
  if (input)
    quantiseAlone(other.getDefiningOp(), *input);
}

} // namespace

bool TunableLayer::takes(const Knobs &knobs) const {
  return (knobs.precision == Precision::Fp32 || llvm::is_contained(precisions, knobs.precision)) &&
         (knobs.skipping == 0 || llvm::is_contained(skippings, knobs.skipping));
}

Probe::Probe(std::unique_ptr<Executable> switched, size_t layerCount)
    : switched(std::move(switched)), switches(layerCount, Tensor(ElementType::Bool, {})) {}

void Probe::switchOnOnly(size_t layer) {
  llvm::fill(switches, Tensor(ElementType::Bool, {}));
  switches[layer] = Tensor::fromIntegers(ElementType::Bool, {}, {1});
}

Signature Probe::signature() const {
  Signature own = switched->signature();
  own.inputs.resize(own.inputs.size() - switches.size());
  return own;
}

Expected<std::vector<Tensor>> Probe::run(llvm::ArrayRef<Tensor> inputs) {
  std::vector<Tensor> all(inputs.begin(), inputs.end());
  llvm::append_range(all, switches);
  return switched->run(all);
}

Expected<Subject> Subject::open(const std::string &model, const CompileOptions &options, int threads) {
  Subject subject;
  subject.model = model;
  subject.options = options;
  subject.threads = threads;
  const Graph graph = TENON_TRY(Graph::load(model, options));
  const std::vector<Layer> layers = layersOf(graph.function());
  subject.graphHash = fingerprintOf(graph);
  subject.weightsHash = tenon::weightsFingerprint(layers);
  subject.fusedNodes = hpvmNodesOf(layers);
  for (const auto &[layer, product] : TENON_TRY(foldedProducts(graph, layers)))
    if (TunableLayer tunable = describeLayer(*layer, product); !tunable.precisions.empty())
      subject.tunable.push_back(std::move(tunable));
  if (subject.tunable.empty())
    return badInput("{}: no layer has knobs; they need a convolution or a matrix product with constant "
                    "float weights, outside loops and branches",
                    model);
  return subject;
}

Setting Subject::everywhere(const Knobs &knobs) const {
  Setting setting;
  setting.reserve(tunable.size());
  for (const TunableLayer &layer : tunable)
    setting.push_back(layer.takes(knobs) ? knobs : Knobs());
  return setting;
}

std::map<std::string, Knobs> Subject::byName(const Setting &setting) const {
  std::map<std::string, Knobs> named;
  for (const auto [layer, knobs] : llvm::zip(tunable, setting))
    named[layer.name] = knobs;
  return named;
}

Expected<Setting> Subject::settingOf(const TuningPoint &point, const Approximation::Origin &origin) const {
  const Graph graph = TENON_TRY(Graph::load(model, options));
  // The point is measured anew, so the weights may have changed since it was found.
  Approximation approximation{.layers = point.layers, .origin = origin};
  approximation.origin.weights.clear();
  TENON_CHECK(checkKnobsFit(layersOf(graph.function()), approximation));
  Setting setting = fp32();
  for (const auto &[name, knobs] : point.layers) {
    const auto layer = std::ranges::find(tunable, name, &TunableLayer::name);
    if (layer != tunable.end() && layer->takes(knobs))
      setting[layer - tunable.begin()] = knobs;
    else if (knobs != Knobs())
      return badInput("{}: the layer {} cannot be {}", origin.name, name, nameOf(knobs));
  }
  return setting;
}

Expected<std::unique_ptr<Executable>> Subject::compile(const Setting &setting,
                                                       const CalibrationTable &table) const {
  CompileOptions tuned = options;
  if (setting != fp32())
    tuned.approximation = std::make_shared<Approximation>(table, byName(setting));
  return prepare(model, tuned, threads);
}

Expected<std::unique_ptr<Probe>> Subject::compileProbe(const Setting &setting,
                                                       const CalibrationTable &table) const {
  Graph graph = TENON_TRY(Graph::load(model, options));
  const std::vector<Layer> layers = layersOf(graph.function());
  std::optional<Ranges> ranges;
  if (llvm::any_of(setting, [](const Knobs &knobs) { return knobs.precision == Precision::Int8; }))
    ranges = TENON_TRY(Ranges::match(graph.function(), table));
  std::map<std::string, Value> switches;
  for (const TunableLayer &layer : tunable)
    switches[layer.name] = addSwitch(graph.function(), layer.name);

  const std::map<std::string, Knobs> named = byName(setting);
  // From the last, since a layer's range is found by walking back through the graph as it was.
  const auto products = TENON_TRY(foldedProducts(graph, layers));
  for (const auto &[layer, product] : llvm::reverse(products)) {
    const auto knobs = named.find(layer->name);
    if (knobs == named.end() || knobs->second == Knobs())
      continue;
    std::optional<Range> input;
    if (ranges && knobs->second.precision == Precision::Int8 && ranges->canHaveRange(product->getOperand(0)))
      input = TENON_TRY(ranges->of(product->getOperand(0)));
    addAlternative(product, knobs->second, input, switches[layer->name]);
  }
  return std::make_unique<Probe>(TENON_TRY(prepare(std::move(graph), options, threads)), tunable.size());
}

std::string summarise(const Setting &setting) {
  llvm::MapVector<std::string, int64_t, std::map<std::string, unsigned>> counts;
  for (const Knobs &knobs : setting)
    ++counts[nameOf(knobs)];
  if (counts.size() == 1)
    return counts.front().first;
  auto sorted = counts.takeVector();
  llvm::stable_sort(sorted, [](const auto &a, const auto &b) { return a.second > b.second; });
  constexpr size_t mostListed = 4;
  std::vector<std::string> parts;
  int64_t rest = 0;
  for (const auto &[name, count] : sorted)
    if (sorted.size() <= mostListed || parts.size() + 1 < mostListed)
      parts.push_back(fmt::format("{} {}", count, name));
    else
      rest += count;
  if (rest > 0)
    parts.push_back(fmt::format("{} others", rest));
  return fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace tenon::tune
