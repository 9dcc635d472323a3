#include "verify/Tally.h"

#include <cstring>
#include <sys/mman.h>

namespace tenon {

Expected<std::shared_ptr<Tally>> Tally::create() {
  void *memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    return badInput("cannot share memory between processes: {}", std::strerror(errno));
  return std::shared_ptr<Tally>(new (memory) Tally(), [](Tally *tally) { munmap(tally, sizeof(Tally)); });
}

void Tally::add(const Diagnosis &diagnosis) {
  if (!diagnosis.placement)
    return;
  const Placement &placement = *diagnosis.placement;
  ++models;
  modelsUsingTarget += placement.nodesOnTarget > 0 ? 1 : 0;
  modelsWhollyOnTarget += placement.nodesOnTarget > 0 && placement.nodesOnCpu == 0 ? 1 : 0;
  nodesOnTarget += placement.nodesOnTarget;
  nodesOnCpu += placement.nodesOnCpu;
}

} // namespace tenon
