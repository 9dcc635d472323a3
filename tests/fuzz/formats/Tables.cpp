// The smaller stored files: calibration tables, tuning files and their progress, lists of known failures, and
// the test kit's recorded references.

#include "accuracy/tune/Journal.h"
#include "approximate/Calibration.h"
#include "approximate/Tuning.h"
#include "fuzz/Format.h"
#include "tenon/testing/reference.hpp"
#include "testing/Random.h"
#include "verify/suites/KnownFailures.h"

namespace tenon::parsers {
namespace {

constexpr std::array tableKinds{TableFormat::Tenon, TableFormat::Nvdla, TableFormat::TensorRt,
                                TableFormat::Hpvm};

CalibrationTable someTable() {
  return {.entries = {{"x", {-1, 2}, "input"}, {"y", {0, 6}, "conv1", {"conv", "relu"}}},
          .method = "minmax",
          .samples = 8};
}

Error readTable(std::string_view bytes) {
  const std::string path = scratchFile("table", bytes);
  isCalibrationTable(path);
  const CalibrationTable table = TENON_TRY(readCalibration(path));
  for (const TableFormat kind : tableKinds)
    TENON_CHECK(unlessBadInput(formatCalibration(table, kind).takeError()));
  return Error::success();
}

Payloads tableSeeds(Seeds /*seeds*/) {
  Payloads texts;
  for (const TableFormat kind : tableKinds)
    texts.push_back(llvm::cantFail(formatCalibration(someTable(), kind)));
  texts.emplace_back("\xef\xbb\xbf# note\r\nlayer;scale\r\n\"input\";0,5\r\nconv1;1e-2;\r\n");
  return texts;
}

Error readTuningFile(std::string_view bytes) {
  const Tuning tuning = TENON_TRY(parseTuning(bytes, "tuning"));
  TENON_CHECK(formatTuning(tuning).takeError());
  return pointOf(tuning, std::nullopt).takeError();
}

Payloads tuningSeeds(Seeds /*seeds*/) {
  const TuningPoint point{{{"conv1", {Precision::Fp16, 121}}, {"gemm1", {Precision::Int8}}}};
  return {llvm::cantFail(formatTuning({.points = {{}, point}, .chosen = 1, .table = someTable()})),
          "2000\n+++++\nconf1 1.5 1 84.3 0.2\n1 gpu conv perf_fp16 151 add fp32 1 # note\n2 cpu mul fp16 "
          "12\n-----\n"};
}

Error readJournal(std::string_view bytes) {
  tune::Journal journal =
      TENON_TRY(tune::Journal::open(scratchFile("progress.json", bytes), {{"data", "1"}}));
  return journal.numbers("time", 1, [] { return std::vector{1.0}; }).takeError();
}

Payloads journalSeeds(Seeds /*seeds*/) {
  return {R"({"format": "tenon-tuning-progress", "version": 1, "context": {"data": "1"},)"
          R"( "measurements": {"time": [0.5], "table": "text"}})"};
}

Error readFailures(std::string_view bytes) {
  return readKnownFailures(scratchFile("failures.txt", bytes)).takeError();
}

Payloads failureSeeds(Seeds /*seeds*/) {
  return {
      "# A note.\ntest_a all Why.\r\ntest_b dynamic, constant Why.\nsoftmax/*:spread=100,rank>2 all Why.\n"};
}

testing::Request someRequest() { return {{{"x", testing::Tensor(testing::Type::Float32, {2})}}}; }

/// The payload lacks the checksum at the file's end.
Error readRecording(std::string_view bytes) {
  const std::string path =
      scratchFile("recorded.ref", std::string(bytes) + bytesOfNumber(testing::hashOf(bytes)));
  try {
    for (const auto &[name, expected] : testing::recorded(path)(someRequest()))
      touch({static_cast<const char *>(expected.values.data()), expected.values.byteSize()});
  } catch (const testing::Error &error) {
    return badInput("{}", error.what());
  }
  return Error::success();
}

Payloads recordingSeeds(Seeds /*seeds*/) {
  const std::string path = scratchFile("seed.ref", "");
  testing::recording(path, [](const testing::Request &request) {
    testing::Expectations answer;
    answer.add("y", {request.inputs["x"], {1, 2}, {3, 4}});
    return answer;
  })(someRequest());
  const std::string bytes = contentsOf(path);
  return {bytes.substr(0, bytes.size() - sizeof(uint64_t))};
}

} // namespace

Formats tableFormats() {
  return {{"calibration", readTable, tableSeeds, mutateText},
          {"tuning", readTuningFile, tuningSeeds, mutateText},
          {"progress.json", readJournal, journalSeeds, mutateText},
          {"failures.txt", readFailures, failureSeeds, mutateText},
          {"recorded.ref", readRecording, recordingSeeds}};
}

} // namespace tenon::parsers
