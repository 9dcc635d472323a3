#include "verify/localise/Lockstep.h"

namespace tenon::localise {

Lockstep::Lockstep(LoadedArtefact &artefact) : artefact(artefact), thread([this] { run(); }) {}

Lockstep::~Lockstep() { finish(); }

void Lockstep::waitForTurn(std::unique_lock<std::mutex> &lock) {
  turnChanged.wait(lock, [&] { return running; });
  resumed = Clock::now();
}

void Lockstep::run() {
  std::unique_lock lock(mutex);
  waitForTurn(lock);
  artefact.setObserver([&](int64_t step, void *const *buffers) {
    if (!watched)
      return;
    stop = {step, buffers, std::chrono::duration<double>(Clock::now() - resumed).count()};
    running = false;
    turnChanged.notify_one();
    waitForTurn(lock);
  });
  if (Error error = artefact.runBound())
    failure = takeFailure(std::move(error));
  artefact.setObserver({});
  stop.reset();
  ended = true;
  turnChanged.notify_one();
}

std::optional<Lockstep::Stop> Lockstep::next() {
  std::unique_lock lock(mutex);
  running = true;
  turnChanged.notify_one();
  turnChanged.wait(lock, [&] { return !running || ended; });
  return stop;
}

std::optional<Failure> Lockstep::finish() {
  if (thread.joinable()) {
    // The run is waiting, or over.
    watched = false;
    next();
    thread.join();
  }
  return failure;
}

} // namespace tenon::localise
