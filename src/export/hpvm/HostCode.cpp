// The `main` of an HPVM-C program: it reads the weights, and runs and scores the samples batch by batch.
#include "export/hpvm/Source.h"

#include <fmt/ranges.h>

namespace tenon::hpvmc {
namespace {

constexpr const char *helpers = R"(
const long batch_size = {batch};
const size_t input_count = {inputs}, output_count = {outputs};

[[noreturn]] static void fail(const std::string &message) {{
  fprintf(stderr, "error: %s\n", message.c_str());
  exit(2);
}}

// -1 if there is no such file.
static long size_of(const std::string &path) {{
  struct stat status;
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}}

static long count_samples(const std::string &path, long values_in_each) {{
  const long size = size_of(path), bytes_in_each = 4 * values_in_each;
  if (size < 0)
    fail("there is no file '" + path + "'; run with -h to see how to give the data");
  if (size == 0 || size % bytes_in_each != 0)
    fail("'" + path + "' has " + std::to_string(size) + " bytes, but must hold whole samples of " +
         std::to_string(bytes_in_each));
  return size / bytes_in_each;
}}

inline void expect_samples(const std::string &path, long values_in_each, long expected) {{
  const long count = count_samples(path, values_in_each);
  if (count != expected)
    fail("'" + path + "' has " + std::to_string(count) + " samples, but the input has " +
         std::to_string(expected));
}}

// A failure leaves an earlier plain file whole.
static void write_file(const std::string &path, const std::string &bytes) {{
  struct stat status;
  const bool in_place = lstat(path.c_str(), &status) == 0 && !S_ISREG(status.st_mode);
  const std::string first = in_place ? path : path + ".unfinished";
  FILE *file = fopen(first.c_str(), "wb");
  if (file && fwrite(bytes.data(), 1, bytes.size(), file) == bytes.size() && fclose(file) == 0 &&
      (in_place || rename(first.c_str(), path.c_str()) == 0))
    return;
  if (file && !in_place)
    remove(first.c_str());
  fail("cannot write '" + path + "'");
}}

struct Options {{
  std::string config, labels;
  std::vector<std::string> inputs, outputs;
}};

static Options read_options(int argc, char *argv[]) {{
  const char *usage = "Options:\n"
                      "  -c CONFIG     An approximation file\n"
                      "  -d test|tune  The data in the weights' folder: test_input.bin and test_labels.bin, or tune_*\n"
                      "  -i FILE       Other samples, as float32 NCHW; once for each input\n"
                      "  -l FILE       Other labels, as 32-bit integers\n"
                      "  -o FILE       Write an output, as float32 NCHW; once for each\n";
  Options options;
  std::string set = "test";
  for (int flag; (flag = getopt(argc, argv, "hc:d:i:l:o:")) != -1;) {{
    switch (flag) {{
    case 'c': options.config = optarg; break;
    case 'd': set = optarg; break;
    case 'i': options.inputs.push_back(optarg); break;
    case 'l': options.labels = optarg; break;
    case 'o': options.outputs.push_back(optarg); break;
    default:
      fputs(usage, flag == 'h' ? stdout : stderr);
      exit(flag == 'h' ? 0 : 2);
    }}
  }}
  if (optind < argc)
    fail(std::string("'") + argv[optind] + "' is not an option; run with -h for those");
  if (set != "test" && set != "tune")
    fail("-d takes test or tune, not '" + set + "'");
  if (options.inputs.empty()) {{
    const std::string prefix = std::string(WEIGHTS_DIR) + "/" + set;
    options.inputs = {{{inputFiles}}};
    if (options.labels.empty() && size_of(prefix + "_labels.bin") >= 0)
      options.labels = prefix + "_labels.bin";
  }}
  if (options.inputs.size() != input_count)
    fail("the network has " + std::to_string(input_count) + " input(s); give -i once for each");
  if (options.outputs.size() > output_count)
    fail("the network has " + std::to_string(output_count) + " output(s); give -o at most once for each");
  return options;
}}
)";

constexpr const char *scoring = R"(
// The first of the highest scores is the prediction.
static long count_correct(void *result, const std::string &path, long start, long end) {{
  const long classes = {classes};
  const float *scores = (const float *)((Tensor *)result)->host_data;
  uint32_t *labels = readLabelsBatch3(path.c_str(), start, end);
  long correct = 0;
  for (long i = 0; i < end - start; i++, scores += classes) {{
    if (labels[i] >= classes)
      fail("'" + path + "' has the label " + std::to_string((int)labels[i]) + ", but there are {classes} classes");
    correct += std::max_element(scores, scores + classes) - scores == labels[i];
  }}
  free(labels);
  return correct;
}}
)";

constexpr const char *mainFunction = R"(
int main(int argc, char *argv[]) {{
  const Options options = read_options(argc, argv);
  const long count = count_samples(options.inputs[0], {firstSize});
{checks}
  const std::string folder = std::string(WEIGHTS_DIR) + "/";
  RootIn *args = (RootIn *)calloc(1, sizeof(RootIn));
{weights}
  __hpvm__init();
  if (!options.config.empty())
    llvm_hpvm_initializeRuntimeController(options.config.c_str());

  std::vector<std::string> outputs(options.outputs.size());
{counter}  startMemTracking();
#pragma clang loop unroll(disable)
  for (long start = 0; start < count; start += batch_size) {{
    const long end = std::min(start + batch_size, count);
{reads}
    void *dfg = __hpvm__launch(0, root, (void *)args);
    __hpvm__wait(dfg);

    void *results[] = {{{results}}};
    for (size_t i = 0; i < output_count; i++) {{
      hpvm_request_tensor(results[i], 0);
      const Tensor *result = (Tensor *)results[i];
      if (i < outputs.size())
        outputs[i].append((const char *)result->host_data, result->size_in_bytes);
    }}
{score}    freeBatchMemory();
  }}
  __hpvm__cleanup();
  free(args);

  for (size_t i = 0; i < outputs.size(); i++)
    write_file(options.outputs[i], outputs[i]);
{report}  return 0;
}}
)";

constexpr const char *labelsCheck = R"(  if (!options.labels.empty())
    expect_samples(options.labels, 1, count);
)";

constexpr const char *noLabelsCheck = R"(  if (!options.labels.empty())
    fail("no output has a score for each class, so '" + options.labels + "' cannot be used");
)";

constexpr const char *countReport = R"(  printf("Ran %ld samples\n", count);
)";

constexpr const char *accuracyReport = R"(  if (!options.labels.empty()) {
    const double accuracy = 100.0 * correct / count;
    printf("Accuracy: %.4f%% (%ld of %ld)\n", accuracy, correct, count);
    write_file("final_accuracy", std::to_string(accuracy));
  }
)";

std::string readWeights(const Network &network) {
  std::string text;
  for (const Node &node : network.nodes)
    for (const Weight &weight : node.weights)
      text += fmt::format("  args->{0} = readTrainedWeights((folder + \"{0}.bin\").c_str(), 0, {1});\n",
                          nameOf(node, weight), fmt::join(weight.values.shape(), ", "));
  return text;
}

/// Only the tensor version has a controller, which may change the configuration between batches.
std::string scoreBatch(size_t output, bool hasController) {
  const std::string control =
      "      if (!options.config.empty())\n"
      "        llvm_hpvm_invokeRtControl(results[{0}], options.labels.c_str(), start, end);\n";
  return fmt::format(
      fmt::runtime("    if (!options.labels.empty()) {{\n"
                   "      correct += count_correct(results[{0}], options.labels, start, end);\n" +
                   (hasController ? control : "") + "    }}\n"),
      output);
}

} // namespace

std::string hostCodeOf(const Network &network, const SourceOptions &options) {
  using namespace fmt::literals;
  const std::optional<size_t> scores = network.scores();
  std::vector<std::string> inputFiles, results;
  std::string checks, reads;
  for (auto [index, input] : llvm::enumerate(network.inputs)) {
    const Image &shape = network.shapeOf(input);
    inputFiles.push_back(fmt::format("prefix + \"_{}.bin\"", numbered("input", index)));
    if (index > 0)
      checks += fmt::format("  expect_samples(options.inputs[{}], {}, count);\n", index, shape.size());
    reads += fmt::format("    args->{} = readInputBatch(options.inputs[{}].c_str(), 0, start, end, {});\n",
                         numbered("input", index), index, fmt::join(shape.extents(), ", "));
  }
  for (size_t index = 0; index < network.outputs.size(); ++index)
    results.push_back(fmt::format("args->{}.tensor", numbered("r", index)));

  std::string text =
      fmt::format(helpers, "batch"_a = options.batch, "inputs"_a = network.inputs.size(),
                  "outputs"_a = network.outputs.size(), "inputFiles"_a = fmt::join(inputFiles, ", "));
  if (scores)
    text += fmt::format(scoring, "classes"_a = network.shapeOf(network.outputs[*scores]).channels);
  return text + fmt::format(mainFunction, "firstSize"_a = network.shapeOf(network.inputs.front()).size(),
                            "checks"_a = checks + (scores ? labelsCheck : noLabelsCheck),
                            "weights"_a = readWeights(network),
                            "counter"_a = scores ? "  long correct = 0;\n" : "", "reads"_a = reads,
                            "results"_a = fmt::join(results, ", "),
                            "score"_a = scores ? scoreBatch(*scores, !options.isForCudnn) : "",
                            "report"_a = std::string(countReport) + (scores ? accuracyReport : ""));
}

} // namespace tenon::hpvmc
