// A network in HPVM-C, written by `tenon compile --emit hpvm-c`. Run the program with -h for its options.
// Input 'image': Nx3x6x6
// Output 'scores': Nx5x1x1

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <sys/stat.h>
#include <vector>

#include <hpvm.h>
#include <tensorUtils.h>

// The folder of the weights and the data. To use another, build with -DMODEL_PARAMS_DIR=FOLDER.
#ifdef MODEL_PARAMS_DIR
#define TEXT_OF(words) #words
#define EXPANDED_TEXT_OF(words) TEXT_OF(words)
#define WEIGHTS_DIR EXPANDED_TEXT_OF(MODEL_PARAMS_DIR)
#else
#define WEIGHTS_DIR "/tmp/tenon-0.1.0/samples/exported/weights"
#endif

// 'stem' (Conv) gives Nx8x6x6
void var_0_node(void *x, size_t x_bytes, void *w, size_t w_bytes) {
  __hpvm__hint(hpvm::TENSOR_TARGET);
  __hpvm__attributes(2, x, w, 0);
  __hpvm__node_id(1);
  void *r = __hpvm__tensor_convolution(x, w, 1, 1, 1, 1);
  __hpvm__return(2, r, (size_t)0);
}

// 'norm' (BatchNormalization) gives Nx8x6x6
void var_1_node(void *x, size_t x_bytes, void *gamma, size_t gamma_bytes, void *beta, size_t beta_bytes,
                void *mean, size_t mean_bytes, void *variance, size_t variance_bytes) {
  __hpvm__hint(hpvm::TENSOR_TARGET);
  __hpvm__attributes(5, x, gamma, beta, mean, variance, 0);
  __hpvm__node_id(2);
  void *r = __hpvm__tensor_batchnorm(x, gamma, beta, mean, variance, 1e-05);
  __hpvm__return(2, r, (size_t)0);
}

// 'relu' (Relu) gives Nx8x6x6
void var_2_node(void *x, size_t x_bytes) {
  __hpvm__hint(hpvm::TENSOR_TARGET);
  __hpvm__attributes(1, x, 0);
  __hpvm__node_id(3);
  void *r = __hpvm__tensor_relu(x);
  __hpvm__return(2, r, (size_t)0);
}

// 'pool' (MaxPool) gives Nx8x2x2
void var_3_node(void *x, size_t x_bytes) {
  __hpvm__hint(hpvm::TENSOR_TARGET);
  __hpvm__attributes(1, x, 0);
  __hpvm__node_id(4);
  void *r = __hpvm__tensor_pool_max(x, 3, 3, 0, 0, 3, 3);
  __hpvm__return(2, r, (size_t)0);
}

// 'head' (Gemm) gives Nx5x1x1
void var_4_node(void *x, size_t x_bytes, void *w, size_t w_bytes) {
  __hpvm__hint(hpvm::TENSOR_TARGET);
  __hpvm__attributes(2, x, w, 0);
  __hpvm__node_id(5);
  void *r = __hpvm__tensor_mul(x, w);
  __hpvm__return(2, r, (size_t)0);
}

// 'head' (Gemm) gives Nx5x1x1
void var_5_node(void *x, size_t x_bytes, void *b, size_t b_bytes) {
  __hpvm__hint(hpvm::TENSOR_TARGET);
  __hpvm__attributes(2, x, b, 0);
  __hpvm__node_id(6);
  void *r = __hpvm__tensor_add(x, b);
  __hpvm__return(2, r, (size_t)0);
}

// 'softmax' (Softmax) gives Nx5x1x1
void var_6_node(void *x, size_t x_bytes) {
  __hpvm__hint(hpvm::TENSOR_TARGET);
  __hpvm__attributes(1, x, 0);
  __hpvm__node_id(7);
  void *r = __hpvm__tensor_softmax(x);
  __hpvm__return(2, r, (size_t)0);
}

void root(void *input, size_t input_bytes, void *conv2d_1_w, size_t conv2d_1_w_bytes,
          void *batch_normalization_1_gamma, size_t batch_normalization_1_gamma_bytes,
          void *batch_normalization_1_beta, size_t batch_normalization_1_beta_bytes,
          void *batch_normalization_1_mean, size_t batch_normalization_1_mean_bytes,
          void *batch_normalization_1_variance, size_t batch_normalization_1_variance_bytes,
          void *dense_1_w, size_t dense_1_w_bytes, void *dense_1_b, size_t dense_1_b_bytes) {
  __hpvm__hint(hpvm::CPU_TARGET);
  __hpvm__attributes(8, input, conv2d_1_w, batch_normalization_1_gamma, batch_normalization_1_beta,
                     batch_normalization_1_mean, batch_normalization_1_variance, dense_1_w, dense_1_b, 0);

  void *var_0 = __hpvm__createNodeND(0, var_0_node);
  __hpvm__bindIn(var_0, 0, 0, 0); // input
  __hpvm__bindIn(var_0, 1, 1, 0);
  __hpvm__bindIn(var_0, 2, 2, 0); // conv2d_1_w
  __hpvm__bindIn(var_0, 3, 3, 0);

  void *var_1 = __hpvm__createNodeND(0, var_1_node);
  __hpvm__edge(var_0, var_1, 1, 0, 0, 0);
  __hpvm__edge(var_0, var_1, 1, 1, 1, 0);
  __hpvm__bindIn(var_1, 4, 2, 0); // batch_normalization_1_gamma
  __hpvm__bindIn(var_1, 5, 3, 0);
  __hpvm__bindIn(var_1, 6, 4, 0); // batch_normalization_1_beta
  __hpvm__bindIn(var_1, 7, 5, 0);
  __hpvm__bindIn(var_1, 8, 6, 0); // batch_normalization_1_mean
  __hpvm__bindIn(var_1, 9, 7, 0);
  __hpvm__bindIn(var_1, 10, 8, 0); // batch_normalization_1_variance
  __hpvm__bindIn(var_1, 11, 9, 0);

  void *var_2 = __hpvm__createNodeND(0, var_2_node);
  __hpvm__edge(var_1, var_2, 1, 0, 0, 0);
  __hpvm__edge(var_1, var_2, 1, 1, 1, 0);

  void *var_3 = __hpvm__createNodeND(0, var_3_node);
  __hpvm__edge(var_2, var_3, 1, 0, 0, 0);
  __hpvm__edge(var_2, var_3, 1, 1, 1, 0);

  void *var_4 = __hpvm__createNodeND(0, var_4_node);
  __hpvm__edge(var_3, var_4, 1, 0, 0, 0);
  __hpvm__edge(var_3, var_4, 1, 1, 1, 0);
  __hpvm__bindIn(var_4, 12, 2, 0); // dense_1_w
  __hpvm__bindIn(var_4, 13, 3, 0);

  void *var_5 = __hpvm__createNodeND(0, var_5_node);
  __hpvm__edge(var_4, var_5, 1, 0, 0, 0);
  __hpvm__edge(var_4, var_5, 1, 1, 1, 0);
  __hpvm__bindIn(var_5, 14, 2, 0); // dense_1_b
  __hpvm__bindIn(var_5, 15, 3, 0);

  void *var_6 = __hpvm__createNodeND(0, var_6_node);
  __hpvm__edge(var_5, var_6, 1, 0, 0, 0);
  __hpvm__edge(var_5, var_6, 1, 1, 1, 0);

  __hpvm__bindOut(var_6, 0, 0, 0);
  __hpvm__bindOut(var_6, 1, 1, 0);
}

struct ret_t {
  void *tensor;
  size_t bytes;
};

struct __attribute__((__packed__)) RootIn {
  void *input;
  size_t input_bytes;
  void *conv2d_1_w;
  size_t conv2d_1_w_bytes;
  void *batch_normalization_1_gamma;
  size_t batch_normalization_1_gamma_bytes;
  void *batch_normalization_1_beta;
  size_t batch_normalization_1_beta_bytes;
  void *batch_normalization_1_mean;
  size_t batch_normalization_1_mean_bytes;
  void *batch_normalization_1_variance;
  size_t batch_normalization_1_variance_bytes;
  void *dense_1_w;
  size_t dense_1_w_bytes;
  void *dense_1_b;
  size_t dense_1_b_bytes;
  ret_t r;
};

const long batch_size = 100;
const size_t input_count = 1, output_count = 1;

[[noreturn]] static void fail(const std::string &message) {
  fprintf(stderr, "error: %s\n", message.c_str());
  exit(2);
}

// -1 if there is no such file.
static long size_of(const std::string &path) {
  struct stat status;
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

static long count_samples(const std::string &path, long values_in_each) {
  const long size = size_of(path), bytes_in_each = 4 * values_in_each;
  if (size < 0)
    fail("there is no file '" + path + "'; run with -h to see how to give the data");
  if (size == 0 || size % bytes_in_each != 0)
    fail("'" + path + "' has " + std::to_string(size) + " bytes, but must hold whole samples of " +
         std::to_string(bytes_in_each));
  return size / bytes_in_each;
}

inline void expect_samples(const std::string &path, long values_in_each, long expected) {
  const long count = count_samples(path, values_in_each);
  if (count != expected)
    fail("'" + path + "' has " + std::to_string(count) + " samples, but the input has " +
         std::to_string(expected));
}

static void write_file(const std::string &path, const std::string &bytes) {
  FILE *file = fopen(path.c_str(), "wb");
  if (!file || fwrite(bytes.data(), 1, bytes.size(), file) != bytes.size() || fclose(file) != 0)
    fail("cannot write '" + path + "'");
}

struct Options {
  std::string config, labels;
  std::vector<std::string> inputs, outputs;
};

static Options read_options(int argc, char *argv[]) {
  const char *usage = "Options:\n"
                      "  -c CONFIG     An approximation file\n"
                      "  -d test|tune  The data in the weights' folder: test_input.bin and test_labels.bin, or tune_*\n"
                      "  -i FILE       Other samples, as float32 NCHW; once for each input\n"
                      "  -l FILE       Other labels, as 32-bit integers\n"
                      "  -o FILE       Write an output, as float32 NCHW; once for each\n";
  Options options;
  std::string set = "test";
  for (int flag; (flag = getopt(argc, argv, "hc:d:i:l:o:")) != -1;) {
    switch (flag) {
    case 'c': options.config = optarg; break;
    case 'd': set = optarg; break;
    case 'i': options.inputs.push_back(optarg); break;
    case 'l': options.labels = optarg; break;
    case 'o': options.outputs.push_back(optarg); break;
    default:
      fputs(usage, flag == 'h' ? stdout : stderr);
      exit(flag == 'h' ? 0 : 2);
    }
  }
  if (optind < argc)
    fail(std::string("'") + argv[optind] + "' is not an option; run with -h for those");
  if (set != "test" && set != "tune")
    fail("-d takes test or tune, not '" + set + "'");
  if (options.inputs.empty()) {
    const std::string prefix = std::string(WEIGHTS_DIR) + "/" + set;
    options.inputs = {prefix + "_input.bin"};
    if (options.labels.empty() && size_of(prefix + "_labels.bin") >= 0)
      options.labels = prefix + "_labels.bin";
  }
  if (options.inputs.size() != input_count)
    fail("the network has " + std::to_string(input_count) + " input(s); give -i once for each");
  if (options.outputs.size() > output_count)
    fail("the network has " + std::to_string(output_count) + " output(s); give -o at most once for each");
  return options;
}

// The first of the highest scores is the prediction.
static long count_correct(void *result, const std::string &path, long start, long end) {
  const long classes = 5;
  const float *scores = (const float *)((Tensor *)result)->host_data;
  uint32_t *labels = readLabelsBatch3(path.c_str(), start, end);
  long correct = 0;
  for (long i = 0; i < end - start; i++, scores += classes) {
    if (labels[i] >= classes)
      fail("'" + path + "' has the label " + std::to_string((int)labels[i]) + ", but there are 5 classes");
    correct += std::max_element(scores, scores + classes) - scores == labels[i];
  }
  free(labels);
  return correct;
}

int main(int argc, char *argv[]) {
  const Options options = read_options(argc, argv);
  const long count = count_samples(options.inputs[0], 108);
  if (!options.labels.empty())
    expect_samples(options.labels, 1, count);

  const std::string folder = std::string(WEIGHTS_DIR) + "/";
  RootIn *args = (RootIn *)calloc(1, sizeof(RootIn));
  args->conv2d_1_w = readTrainedWeights((folder + "conv2d_1_w.bin").c_str(), 0, 8, 3, 3, 3);
  args->batch_normalization_1_gamma = readTrainedWeights((folder + "batch_normalization_1_gamma.bin").c_str(), 0, 1, 8, 1, 1);
  args->batch_normalization_1_beta = readTrainedWeights((folder + "batch_normalization_1_beta.bin").c_str(), 0, 1, 8, 1, 1);
  args->batch_normalization_1_mean = readTrainedWeights((folder + "batch_normalization_1_mean.bin").c_str(), 0, 1, 8, 1, 1);
  args->batch_normalization_1_variance = readTrainedWeights((folder + "batch_normalization_1_variance.bin").c_str(), 0, 1, 8, 1, 1);
  args->dense_1_w = readTrainedWeights((folder + "dense_1_w.bin").c_str(), 0, 1, 1, 32, 5);
  args->dense_1_b = readTrainedWeights((folder + "dense_1_b.bin").c_str(), 0, 1, 5, 1, 1);

  __hpvm__init();
  if (!options.config.empty())
    llvm_hpvm_initializeRuntimeController(options.config.c_str());

  std::vector<std::string> outputs(options.outputs.size());
  long correct = 0;
  startMemTracking();
#pragma clang loop unroll(disable)
  for (long start = 0; start < count; start += batch_size) {
    const long end = std::min(start + batch_size, count);
    args->input = readInputBatch(options.inputs[0].c_str(), 0, start, end, 3, 6, 6);

    void *dfg = __hpvm__launch(0, root, (void *)args);
    __hpvm__wait(dfg);

    void *results[] = {args->r.tensor};
    for (size_t i = 0; i < output_count; i++) {
      hpvm_request_tensor(results[i], 0);
      const Tensor *result = (Tensor *)results[i];
      if (i < outputs.size())
        outputs[i].append((const char *)result->host_data, result->size_in_bytes);
    }
    if (!options.labels.empty()) {
      correct += count_correct(results[0], options.labels, start, end);
      if (!options.config.empty())
        llvm_hpvm_invokeRtControl(results[0], options.labels.c_str(), start, end);
    }
    freeBatchMemory();
  }
  __hpvm__cleanup();
  free(args);

  for (size_t i = 0; i < outputs.size(); i++)
    write_file(options.outputs[i], outputs[i]);
  printf("Ran %ld samples\n", count);
  if (!options.labels.empty()) {
    const double accuracy = 100.0 * correct / count;
    printf("Accuracy: %.4f%% (%ld of %ld)\n", accuracy, correct, count);
    write_file("final_accuracy", std::to_string(accuracy));
  }
  return 0;
}
