#include "import/keras/CallOrder.h"

#include <llvm/ADT/MapVector.h>

#include <set>

namespace tenon::keras {
namespace {

class CallGraph {
public:
  explicit CallGraph(const Layer &model) {
    for (const Layer &layer : model.parts)
      layers[layer.name] = &layer;
  }

  CallSite siteOf(const Reference &tensor) const { return {layers.at(tensor.layer), tensor.call}; }

  std::vector<CallSite> sourcesOf(const CallSite &site) const {
    std::vector<CallSite> sources;
    for (const Reference &tensor : site.first->calls[site.second].tensors)
      sources.push_back(siteOf(tensor));
    return sources;
  }

  /// Each call after those that it reads. It keeps its own stack, since a model can be thousands deep.
  Expected<std::vector<CallSite>> neededBy(llvm::ArrayRef<Port> outputs) const {
    std::vector<CallSite> order, pending;
    std::set<CallSite> begun, ended;
    for (const Port &output : llvm::reverse(outputs))
      pending.push_back(siteOf(output.tensor));
    while (!pending.empty()) {
      const CallSite site = pending.back();
      if (!begun.insert(site).second) {
        if (ended.insert(site).second)
          order.push_back(site);
        pending.pop_back();
        continue;
      }
      const std::vector<CallSite> sources = sourcesOf(site);
      for (const CallSite &source : llvm::reverse(sources)) {
        if (begun.contains(source) && !ended.contains(source))
          return badInput("the layer '{}' depends on its own result", source.first->name);
        pending.push_back(source);
      }
    }
    return order;
  }

private:
  std::map<std::string, const Layer *> layers;
};

} // namespace

Expected<std::vector<CallSite>> callOrder(const Layer &model) {
  const CallGraph graph(model);
  const std::vector<CallSite> needed = TENON_TRY(graph.neededBy(model.outputs));
  llvm::MapVector<CallSite, int64_t> depths;
  // A shared layer's call is at least as deep as its later ones.
  std::map<const Layer *, int64_t> layerDepths;
  for (const CallSite &site : llvm::reverse(needed)) {
    const int64_t depth = std::max(depths[site], layerDepths[site.first]);
    depths[site] = layerDepths[site.first] = depth;
    for (const CallSite &source : graph.sourcesOf(site))
      depths[source] = std::max(depths[source], depth + 1);
  }
  std::map<int64_t, std::vector<CallSite>, std::greater<>> byDepth;
  for (const auto &[site, depth] : depths)
    byDepth[depth].push_back(site);
  std::vector<CallSite> order;
  for (const auto &[depth, sites] : byDepth)
    llvm::append_range(order, sites);
  return order;
}

} // namespace tenon::keras
