#include "cuda/libraries/Choice.h"

#include "cuda/libraries/Stopwatch.h"
#include "runtime/cpu_count.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdio>
#include <future>
#include <map>
#include <utility>

namespace tenon::cuda::library {
namespace {

using cudnn::HeuristicMode;

constexpr std::size_t mostWorkspace = 256 << 20;
constexpr std::size_t mostThreads = 16;
/// How many engines of one list are timed. A call whose size may change at each run gets fewer.
constexpr std::size_t manyRivals = 8, fewRivals = 2;
/// In microseconds.
constexpr double shortestKernel = 1.5;

std::string describe(const Tensor &tensor) {
  std::string text;
  for (const std::int64_t extent : tensor.shape)
    text += (text.empty() ? "" : "x") + std::to_string(extent);
  return text;
}

std::string describe(const Call &call) {
  return (call.layer == Layer::Convolution ? "convolution of " : "product of ") + describe(call.left) +
         " by " + describe(call.right);
}

class Search {
public:
  Search(Vendors &vendors, const Call &call)
      : vendors(vendors), call(call),
        product(call.layer == Layer::MatrixProduct ? call : asMatrixProduct(call)) {}

  /// Does one stage, unless an earlier one has failed.
  template <typename Stage>
  void attempt(Stage stage) {
    try {
      if (!best.failure)
        stage(*this);
    } catch (const LibraryError &error) {
      best.failure = error;
    }
    stopwatch.reset();
  }

  void tryPrecompiled() {
    for (std::size_t ending = 0; ending < call.endings.size(); ++ending) {
      if (best.engine && (!vendors.timesEngines || bestTime < finishingTime(ending) + shortestKernel))
        continue;
      const std::size_t rivals = !vendors.timesEngines                              ? 1
                                 : call.hasFixedSize && (ending == 0 || !isFused()) ? manyRivals
                                                                                    : fewRivals;
      if (product)
        build(ending, askCublas(ending), false, rivals);
      if (built.empty() || (call.layer == Layer::Convolution && vendors.timesEngines))
        build(ending, askCudnn(vendors.cudnn(), ending, HeuristicMode::A), false, rivals);
      race();
    }
  }

  /// Compiling takes about a second, which a call pays back only if it keeps its size.
  bool wantsCompiled() const {
    return !best.failure && call.hasFixedSize && !isFused() && call.endings.front().finishingLaunch < 0;
  }

  /// This stage alone may run on another thread.
  void compile(Cudnn &library) { build(0, askCudnn(library, 0, HeuristicMode::A), true, 1); }

  void conclude() {
    race();
    for (const bool compiles : {false, true})
      for (const HeuristicMode mode : {HeuristicMode::A, HeuristicMode::Fallback})
        for (std::size_t ending = 0; ending < call.endings.size() && !best.engine; ++ending) {
          build(ending, askCudnn(vendors.cudnn(), ending, mode), compiles, 1);
          race();
        }
    if (!best.engine)
      throw LibraryError(LibraryError::Kind::Unavailable, "cuDNN has no engine for this " + describe(call) +
                                                              lastRefusal + "; use --target cuda");
    log(best.ending, "chose " + best.name);
  }

  Choice best;

private:
  bool isFused() const { return best.engine && call.endings[best.ending].finishingLaunch < 0; }

  void log(std::size_t ending, const std::string &news) const {
    if (vendors.logsEngines)
      std::fprintf(stderr, "tenon: %s, ending %zu: %s\n", describe(call).c_str(), ending, news.c_str());
  }

  /// A failure is passed over, since another engine or ending may well work. Under emulation it can only be
  /// a stand-in's verdict on the descriptors.
  void passOver(const Choice &rival, const LibraryError &error) {
    if (error.kind != LibraryError::Kind::Failed || vendors.emulated)
      throw LibraryError(error);
    lastRefusal = std::string(" (") + error.what() + ")";
    log(rival.ending, rival.name + lastRefusal);
  }

  std::vector<Candidate> askCublas(std::size_t ending) {
    const CublasLt &library = vendors.cublas();
    try {
      return findAlgorithms(library, *product, product->endings[ending]);
    } catch (const LibraryError &error) {
      passOver({ending, "cuBLASLt"}, error);
      return {};
    }
  }

  std::vector<Candidate> askCudnn(Cudnn &library, std::size_t ending, HeuristicMode mode) {
    try {
      return findEngines(library, call, call.endings[ending], mode);
    } catch (const LibraryError &error) {
      passOver({ending, "cuDNN"}, error);
      return {};
    }
  }

  void build(std::size_t ending, const std::vector<Candidate> &candidates, bool compiles, std::size_t count) {
    const std::size_t enough = built.size() + count;
    for (const Candidate &candidate : candidates) {
      if (candidate.compiles != compiles || built.size() == enough)
        continue;
      Choice rival{ending, candidate.name};
      try {
        rival.engine = candidate.build();
      } catch (const LibraryError &error) {
        passOver(rival, error);
      }
      if (rival.engine && rival.engine->workspaceBytes() <= mostWorkspace)
        built.push_back(std::move(rival));
    }
  }

  void race() {
    for (Choice &rival : std::exchange(built, {})) {
      try {
        // Untimed, the more fused ending wins.
        auto time = static_cast<double>(rival.ending);
        if (vendors.timesEngines) {
          time = clock().time(*rival.engine) + finishingTime(rival.ending);
          log(rival.ending, rival.name + " takes " + std::to_string(time) + " us");
        }
        if (time < bestTime) {
          bestTime = time;
          best = std::move(rival);
        }
      } catch (const LibraryError &error) {
        passOver(rival, error);
      }
    }
  }

  /// The generated epilogue takes about as long as a copy that moves as many bytes.
  double finishingTime(std::size_t ending) {
    const auto [known, isNew] = finishingTimes.try_emplace(ending, 0);
    if (!isNew || call.endings[ending].finishingLaunch < 0)
      return known->second;
    const Tensor &sums = call.endings[ending].result;
    const std::uint64_t count = reachInBytes(sums) / sizeOf(sums.type) - sums.offset;
    std::uint64_t bytes = count * (sizeOf(sums.type) + sizeOf(call.left.type));
    for (const Pointwise &step : call.endings.front().epilogue)
      bytes += takesOperand(step.function) ? reachInBytes(step.operand) : 0;
    return known->second = clock().timeTraffic(bytes);
  }

  Stopwatch &clock() { return stopwatch ? *stopwatch : stopwatch.emplace(vendors.driver, call); }

  Vendors &vendors;
  const Call &call;
  const std::optional<Call> product;
  /// Its buffers are large, so it is kept only during a stage.
  std::optional<Stopwatch> stopwatch;
  std::map<std::size_t, double> finishingTimes;
  std::vector<Choice> built;
  double bestTime = HUGE_VAL;
  std::string lastRefusal;
};

void compileSideBySide(Vendors &vendors, const std::vector<Search *> &searches) {
  const DriverCalls &driver = vendors.driver;
  api::Context context = nullptr;
  driver.check(driver.currentContext(&context));
  const std::size_t threads =
      std::min({searches.size(), mostThreads, static_cast<std::size_t>(tenon_host_cpu_count())});
  std::atomic<std::size_t> next = 0;
  auto work = [&](Cudnn *library) {
    driver.check(driver.pushContext(context));
    for (std::size_t index = next++; index < searches.size(); index = next++)
      searches[index]->attempt([&](Search &search) { search.compile(*library); });
    api::Context left = nullptr;
    driver.check(driver.popContext(&left));
  };
  std::vector<std::future<void>> workers;
  workers.reserve(threads);

  for (std::size_t thread = 0; thread < threads; ++thread)
    workers.push_back(std::async(std::launch::async, work, &vendors.cudnn(thread)));
  for (std::future<void> &worker : workers)
    worker.get();
}

} // namespace

std::vector<Choice> choose(Vendors &vendors, const std::vector<Call> &calls) {
  std::deque<Search> searches;
  std::vector<Search *> unfused;
  for (const Call &call : calls) {
    Search &search = searches.emplace_back(vendors, call);
    search.attempt(std::mem_fn(&Search::tryPrecompiled));
    if (search.wantsCompiled())
      unfused.push_back(&search);
  }
  compileSideBySide(vendors, unfused);
  std::vector<Choice> choices;
  for (Search &search : searches) {
    search.attempt(std::mem_fn(&Search::conclude));
    choices.push_back(std::move(search.best));
  }
  return choices;
}

} // namespace tenon::cuda::library
