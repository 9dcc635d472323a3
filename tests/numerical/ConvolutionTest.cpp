#include "Layers.h"
#include "Property.h"

namespace tenon::numerical {
namespace {

using enum ElementType;

TENON_PROPERTIES(Convolution);
TENON_PROPERTIES_ON_OTHER_UNITS(ConvolutionElsewhere);

struct Channels {
  int64_t input, output, groups = 1;
};

void expectConv(Trial &trial, Value input, const Channels &channels, const Window &window) {
  const Value conv = addConv(trial, input, channels.output, window, channels.groups);
  trial.expectSums(addEpilogue(trial, conv), sumLengthOf(conv));
}

void drawConv(Trial &trial, const Channels &channels, const Window &window, int64_t slack,
              ElementType type = Float32) {
  expectConv(trial, trial.input(type, drawImageShape(trial, channels.input, window, slack)), channels,
             window);
}

TEST_P(ConvolutionElsewhere, WithAnyWindow) {
  forAll(6, [](Trial &trial) {
    Random &random = trial.random;
    const Channels channels{random.between(1, 40), random.between(1, 70)};
    drawConv(trial, channels, Window::draw(random, 2, 4), 12);
  });
}

TEST_P(ConvolutionElsewhere, OverOneOrThreeAxes) {
  forAll(4, [](Trial &trial) {
    Random &random = trial.random;
    const Channels channels{random.between(1, 24), random.between(1, 40)};
    if (random.oneIn(2))
      drawConv(trial, channels, Window::draw(random, 1, 7), 60);
    else
      drawConv(trial, channels, Window::draw(random, 3, 3), 4);
  });
}

TEST_P(ConvolutionElsewhere, ThreeByThree) {
  forAll(3, [](Trial &trial) {
    Random &random = trial.random;
    const Channels channels{random.among({16, 32, 50, 64}), random.among({16, 32, 50, 64})};
    drawConv(trial, channels, Window::square(2, 3, random.among({1, 1, 2}), 1), 20);
  });
}

TEST_P(ConvolutionElsewhere, Pointwise) {
  forAll(4, [](Trial &trial) {
    Random &random = trial.random;
    const Channels channels{random.between(1, 100), random.between(1, 100)};
    drawConv(trial, channels, Window::square(2, 1, random.among({1, 1, 2})), 14);
  });
}

TEST_P(ConvolutionElsewhere, OnTheFewChannelsOfAnImage) {
  forAll(3, [](Trial &trial) {
    Random &random = trial.random;
    const Channels channels{random.between(1, 4), random.between(8, 64)};
    const int64_t size = random.among({3, 5, 7});
    drawConv(trial, channels, Window::square(2, size, random.between(1, 2), size / 2), 30);
  });
}

TEST_P(ConvolutionElsewhere, InGroups) {
  forAll(5, [](Trial &trial) {
    Random &random = trial.random;
    const int64_t groups = random.between(2, 4);
    auto perGroup = [&] { return random.oneIn(2) ? random.among({4, 8, 16, 32}) : random.between(1, 19); };
    const Channels channels{groups * perGroup(), groups * perGroup(), groups};
    drawConv(trial, channels, Window::draw(random, random.between(1, 2), 3), 8);
  });
}

TEST_P(ConvolutionElsewhere, Depthwise) {
  forAll(6, [](Trial &trial) {
    Random &random = trial.random;
    const int64_t groups = random.between(2, 50);
    const Channels channels{groups, groups * random.among({1, 1, 1, 1, 2}), groups};
    const int64_t rank = random.among({1, 2, 2, 3});
    const int64_t size = random.among({3, 3, 5});
    const Window window = random.oneIn(2) ? Window::draw(random, rank, 4)
                                          : Window::square(rank, size, random.between(1, 2), size / 2);
    drawConv(trial, channels, window, rank == 3 ? 5 : 30);
  });
}

TEST_P(Convolution, DeepEnoughForSeveralSlabs) {
  forAll(3, [](Trial &trial) {
    Random &random = trial.random;
    const int64_t size = random.among({1, 3});
    const Channels channels{random.between(900, 2100) / (size * size), random.between(17, 70)};
    drawConv(trial, channels, Window::square(2, size, 1, size / 2), 7);
  });
}

TEST_P(Convolution, WideEnoughForSeveralChunks) {
  forAll(3, [](Trial &trial) {
    Random &random = trial.random;
    const int64_t size = random.among({1, 3});
    const Channels channels{random.between(100, 700) / (size * size), random.between(9, 40)};
    const Shape shape{1, channels.input, trial.extent(20, 30), trial.extent(20, 40)};
    expectConv(trial, trial.input(Float32, shape), channels, Window::square(2, size, 1, size / 2));
  });
}

TEST_P(Convolution, OfOtherTypes) {
  forAll(3, [](Trial &trial) {
    Random &random = trial.random;
    const ElementType type = random.among({Float64, Float16, BFloat16, Int32, Int64, Int8, UInt8});
    const int64_t groups = random.between(1, 2);
    const Channels channels{groups * random.between(1, 10), groups * random.between(1, 20), groups};
    drawConv(trial, channels, Window::draw(random, 2, 3), 6, type);
  });
}

} // namespace
} // namespace tenon::numerical
