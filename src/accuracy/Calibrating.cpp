#include "accuracy/Calibrating.h"

#include "driver/Approximating.h"
#include "driver/Calibrator.h"
#include "driver/Graph.h"

#include <cmath>

namespace tenon {
namespace {

/// One NaN would spread through a sample's layers, and leave its ranges out in silence.
Error checkFinite(llvm::ArrayRef<Tensor> inputs, const DataSet &data, int64_t batch) {
  for (const Tensor &input : inputs)
    for (int64_t index = 0, count = isFloat(input.type()) ? input.size() : 0; index < count; ++index)
      if (std::isnan(input.getDouble(index))) {
        const int64_t sample = index * data.batchSize() / count % data.samplesIn(batch);
        return badInput("{} holds a NaN, which has no range", data.origin(batch * data.batchSize() + sample));
      }
  return Error::success();
}

} // namespace

Expected<CalibrationTable> calibrate(const std::string &model, const CompileOptions &options, int threads,
                                     const DataSet &data, const RangeMethod &method,
                                     const std::function<bool(int64_t, int64_t)> &onProgress) {
  Calibrator calibrator =
      TENON_TRY(Calibrator::create(TENON_TRY(Graph::load(model, exactly(options))), method, threads));
  int64_t done = 0;
  for (int64_t batch = 0; batch < data.batchCount(); ++batch) {
    const std::vector<Tensor> inputs = TENON_TRY(data.inputsOf(batch));
    TENON_CHECK(checkFinite(inputs, data, batch));
    if (Error error = calibrator.observe(inputs))
      return withContext(std::move(error), data.origin(done));
    done += data.samplesIn(batch);
    if (onProgress && !onProgress(done, data.size()))
      return badInput("calibration was stopped");
  }
  CalibrationTable table = calibrator.table();
  if (table.entries.empty())
    return badInput("{} computes no floats from its inputs, so there is nothing to calibrate", model);
  table.samples = done;
  return table;
}

} // namespace tenon
