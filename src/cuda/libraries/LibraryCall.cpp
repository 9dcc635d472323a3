#include "cuda/libraries/LibraryCall.h"

#include "cuda/libraries/Libraries.h"

#include <algorithm>
#include <limits>
#include <numeric>

namespace tenon::cuda::library {
namespace {

/// No buffer is this large, and sums of a few such numbers cannot overflow.
constexpr std::int64_t largestNumber = std::int64_t{1} << 48;

void require(bool condition, const char *problem) {
  if (!condition)
    throw LibraryError(LibraryError::Kind::Damaged, std::string("a library call ") + problem);
}

std::int64_t multiply(std::int64_t a, std::int64_t b) {
  require(a >= 0 && b >= 0 && (a == 0 || b <= largestNumber / a), "has a size that is out of range");
  return a * b;
}

class Reader {
public:
  explicit Reader(std::span<const std::int64_t> words) : rest(words) {}

  template <typename Part>
  void read(Part &part) {
    if constexpr (std::is_enum_v<Part>) {
      part = static_cast<Part>(next(0, static_cast<std::int64_t>(Part::Last)));
    } else if constexpr (std::is_unsigned_v<Part>) {
      part = static_cast<Part>(next(0, std::numeric_limits<Part>::max()));
    } else if constexpr (std::is_signed_v<Part>) {
      part = next(-1, largestNumber);
    } else if constexpr (requires { part.size(); }) {
      part.resize(next(0, std::ssize(rest)));
      for (auto &item : part)
        read(item);
    } else {
      visitMembers(part, [this](auto &...members) { (this->read(members), ...); });
    }
  }
  bool isDone() const { return rest.empty(); }

private:
  std::int64_t next(std::int64_t least, std::int64_t most) {
    require(!rest.empty(), "ends too soon");
    const std::int64_t word = rest.front();
    require(word >= least && word <= most, "has a number that is out of range");
    rest = rest.subspan(1);
    return word;
  }

  std::span<const std::int64_t> rest;
};

std::vector<std::int64_t> convolutionShape(const Call &call) {
  const std::vector<std::int64_t> &input = call.left.shape, &weights = call.right.shape;
  require(input.size() == 4 || input.size() == 5, "has a convolution of the wrong rank");
  for (const auto *list : {&call.strides, &call.dilations, &call.padLow, &call.padHigh})
    require(list->size() == input.size() - 2, "has a window of the wrong rank");
  require(weights[1] > 0 && input[1] >= weights[1] && input[1] % weights[1] == 0 &&
              weights[0] % (input[1] / weights[1]) == 0,
          "has channels that do not form groups");
  std::vector<std::int64_t> shape{input[0], weights[0]};
  for (std::size_t axis = 0; axis < call.strides.size(); ++axis) {
    require(call.strides[axis] > 0 && call.dilations[axis] > 0 && call.padLow[axis] >= 0 &&
                call.padHigh[axis] >= 0,
            "has a step or padding that is out of range");
    const std::int64_t room = input[axis + 2] + call.padLow[axis] + call.padHigh[axis] -
                              multiply(weights[axis + 2] - 1, call.dilations[axis]) - 1;
    shape.push_back(room < 0 ? 0 : room / call.strides[axis] + 1);
  }
  return shape;
}

std::vector<std::int64_t> productShape(const Call &call) {
  const std::vector<std::int64_t> &left = call.left.shape, &right = call.right.shape;
  require(left.size() == 3 && left[2] == right[1] && (left[0] == right[0] || left[0] == 1 || right[0] == 1),
          "has factors that do not fit each other");
  return {left[0] == 1 ? right[0] : left[0], left[1], right[2]};
}

void check(const Call &call) {
  require(bareEndingOf(call) != nullptr, "has no ending that stores its sums");
  require(call.left.type == call.right.type, "has factors of different types");
  const std::size_t rank = call.left.shape.size();
  for (const Ending &ending : call.endings)
    for (const Tensor &tensor : tensorsOf(call, ending)) {
      require(tensor.shape.size() == rank && tensor.strides.size() == rank, "has tensors of different ranks");
      require(tensor.buffer >= 0 && tensor.offset >= 0, "has a tensor outside its buffers");
      std::accumulate(tensor.shape.begin(), tensor.shape.end(), std::int64_t{1}, multiply);
      reachInBytes(tensor);
    }
  const auto shape = call.layer == Layer::Convolution ? convolutionShape(call) : productShape(call);
  for (const Ending &ending : call.endings) {
    require(ending.result.shape == shape, "has a result of the wrong shape");
    for (const Pointwise &step : ending.epilogue)
      require(!takesOperand(step.function) || std::ranges::equal(step.operand.shape, shape,
                                                                 [](std::int64_t own, std::int64_t full) {
                                                                   return own == full || own == 1;
                                                                 }),
              "has an operand that does not fit the result");
  }
}

} // namespace

Call decode(std::span<const std::int64_t> words) {
  if (!words.empty() && words.front() > callVersion)
    throw LibraryError(LibraryError::Kind::Unavailable,
                       "a library call has version " + std::to_string(words.front()) +
                           ", and this runtime reads up to version " + std::to_string(callVersion) +
                           "; use a newer runtime or compile the model again");
  require(!words.empty() && words.front() == callVersion,
          "is in a format that this runtime does not know; compile the model again");
  Reader reader(words.subspan(1));
  Call call;
  reader.read(call);
  require(reader.isDone(), "goes on after its end");
  check(call);
  return call;
}

const Ending *bareEndingOf(const Call &call) {
  const auto bare = std::ranges::find_if(call.endings, [](const Ending &ending) {
    return ending.epilogue.empty() && sizeOf(ending.result.type) >= 4;
  });
  return bare == call.endings.end() ? nullptr : &*bare;
}

bool isEmpty(const Tensor &tensor) { return std::ranges::count(tensor.shape, 0) != 0; }

std::uint64_t reachInBytes(const Tensor &tensor) {
  if (isEmpty(tensor))
    return 0;
  std::int64_t last = tensor.offset;
  for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis)
    last += multiply(tensor.shape[axis] - 1, tensor.strides[axis]);
  return multiply(last + 1, sizeOf(tensor.type));
}

std::int64_t alignmentOf(const Tensor &tensor) {
  return std::gcd(std::int64_t{16}, tensor.offset * sizeOf(tensor.type));
}

std::vector<Tensor> tensorsOf(const Call &call, const Ending &ending) {
  std::vector<Tensor> tensors{call.left, call.right};
  for (const Pointwise &step : ending.epilogue)
    if (takesOperand(step.function))
      tensors.push_back(step.operand);
  tensors.push_back(ending.result);
  return tensors;
}

} // namespace tenon::cuda::library
