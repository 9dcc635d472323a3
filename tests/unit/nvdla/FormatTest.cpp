#include "unit/nvdla/Sketch.h"

#include <gtest/gtest.h>

#include <random>

namespace tenon::nvdla {
namespace {

/// Every engine, and the host.
Sketch sample() {
  Sketch s(nvFull);
  const Cube input = s.port(Memory::input, 3, 4, 4), sums = s.features(64, 4, 4),
             pooled = s.features(64, 2, 2);
  const Cube normalised = s.features(64, 2, 2), wide = s.features(32, 2, 4), copy = s.features(32, 2, 4);
  s.add(s.conv(input, 64, 3, {}, 1));
  SdpOperation sdp = s.sdp(streamOf(sums), sums);
  sdp.descriptor.x1 = {.enable = 1, .units = StageUnits::Both, .mode = OperandMode::PerChannel};
  sdp.descriptor.y = {.enable = 1, .activation = Activation::Lut};
  sdp.descriptor.lut = 0;
  sdp.surface.x1 = s.constant(std::vector<uint8_t>(256, 1));
  s.add(sdp);
  s.link(1, s.add(s.pdp(sums, pooled, PoolMode::Average, 2, 2)));
  s.link(2, s.add(CdpOperation{{.lut = 0}, {pooled, normalised}}));
  s.link(3, s.add(RubikOperation{{.strideX = 2}, {normalised, wide}}));
  BdmaOperation bdma{{1}, {.transferCount = 1}};
  bdma.surface.transfers[0] = {wide.slot, copy.slot, 128, 2, 128, 128, 1, 256, 256};
  s.link(4, s.add(bdma));
  s.task.luts.emplace_back();
  EmuBuffer from{copy.slot, 32, 32, EmuFormat::Int8, 1, 1, 10, 32, 32}, to = from;
  to.slot = s.port(Memory::output, 10, 1, 1).slot;
  to.offset = 0;
  s.hostTask.operations = {{.outputScale = 0.01F, .source = from, .destination = to}};
  s.note = {"nv_full", {{"x", {1, 3, 4, 4}}}, {{"y", {10}}}};
  return s;
}

Result<std::optional<Note>> noteFrom(std::string_view text) {
  return readNote({.blobs = {{.name = std::string(Note::blobName), .data = {text.begin(), text.end()}}}});
}

TEST(Format, WhatIsWrittenReadsBack) {
  const std::vector<uint8_t> bytes = *writeLoadable(sample().finish());
  const Result<Loadable> loadable = readLoadable(bytes);
  ASSERT_TRUE(loadable.ok()) << loadable.message();
  EXPECT_TRUE(*writeLoadable(*loadable) == bytes);
  EXPECT_EQ(layoutOf(*loadable), Layout::Current);
  const Result<DlaTask> task = readDlaTask(*loadable, loadable->tasks.at(0));
  EXPECT_EQ(task->firstOperation, (std::array<int16_t, engineCount>{5, 0, 1, 2, 3, 4}));
  EXPECT_EQ(std::get<PdpOperation>(task->operations.at(2).work).surface.destination.channels, 64);
  EXPECT_EQ(readEmuTask(*loadable, loadable->tasks.at(1))->operations.at(0).source.offset, 32U);
}

TEST(Format, TheOldLayoutHasShorterCubes) {
  Sketch sketch(nvFull);
  sketch.add(
      sketch.pdp(sketch.features(1, 2, 2, {1, 9, 3, 4}), sketch.features(1, 1, 1), PoolMode::Max, 2, 2));
  Loadable loadable = sketch.finish();
  for (Blob &blob : loadable.blobs) {
    blob.version = {0, 11, 0};
    if (blob.kind != BlobKind::Surfaces)
      continue;
    for (const int offsetField : {36, 4})
      std::rotate(blob.data.begin() + offsetField, blob.data.begin() + offsetField + 4, blob.data.end());
  }
  EXPECT_EQ(layoutOf(loadable), Layout::Old);
  const auto program = Program::load(loadable, {&nvFull});
  ASSERT_TRUE(program.ok()) << program.message();
  auto device = Device::create(*program);
  device->run();
  EXPECT_EQ(
      device->memory(std::get<PdpOperation>(sketch.task.operations[0].work).surface.destination.slot - 1)[0],
      9);
}

TEST(Format, VersionOneOfTheNoteStaysReadable) {
  const auto note =
      noteFrom(R"({"configuration":"nv_small","inputs":[{"channels_last":true,"name":"x","scale":0.5,
    "shape":[1,8,8,3],"type":"uint8","unsigned":true,"zero_point":-3}],"outputs":[],
    "tasks":[[{"nodes":["conv","relu"],"scale":0.25}]],"version":1})");
  ASSERT_TRUE(note.ok()) << note.message();
  const Port &port = (*note)->inputs.at(0);
  EXPECT_TRUE(port.name == "x" && port.byteCount() == 192 && port.scale == 0.5 && port.zeroPoint == -3 &&
              port.storedUnsigned && port.channelsLast);
  EXPECT_EQ((*note)->tasks.at(0).at(0).nodes.at(1), "relu");
}

TEST(Format, ANewerOrDamagedNoteIsRefused) {
  EXPECT_NE(noteFrom(R"({"version":2})").message().find("newer Tenon"), std::string::npos);
  for (const std::string &text :
       {std::string(), std::string("[1]"), std::string(R"({"version":1,"configuration":3})"),
        std::string(100000, '[')})
    EXPECT_NE(noteFrom(text).message().find("damaged"), std::string::npos);
}

/// Whether the loadable was accepted, in which case it has also been listed and run.
bool survives(const Result<Program> &program) {
  EXPECT_TRUE(program.ok() || !program.message().empty());
  if (!program.ok())
    return false;
  EXPECT_FALSE(program->listing().empty());
  auto device = Device::create(*program);
  for (size_t i = 0; i < program->inputs().size(); ++i)
    EXPECT_TRUE(device->setInput(i, std::vector(program->inputs()[i].byteCount(), std::byte{0x41})).ok());
  device->run([](const Layer & /*layer*/, const LayerResult & /*result*/) {});
  for (size_t i = 0; i < program->outputs().size(); ++i)
    EXPECT_GT(device->outputAsDimg(i).size(), 36U);
  return true;
}

TEST(Format, DamageGivesAMessageOrARun) {
  const std::vector<uint8_t> bytes = *writeLoadable(sample().finish());
  ASSERT_TRUE(survives(Program::load(bytes, {})));
  for (size_t size = 0; size + 8 < bytes.size(); size += 97)
    EXPECT_FALSE(survives(Program::load(std::span(bytes).first(size), {})));
  std::mt19937 random(1);
  int accepted = 0;
  const char *asked = std::getenv("TENON_DAMAGE_ROUNDS");
  const int rounds = asked ? std::stoi(asked) : 3000;
  for (int round = 0; round < rounds; ++round) {
    std::vector<uint8_t> damaged = bytes;
    for (int i = 0; i <= round % 4; ++i) {
      constexpr std::array<uint8_t, 7> edges = {0, 1, 2, 3, 32, 0x80, 0xff};
      damaged[random() % damaged.size()] = random() % 2 ? edges[random() % edges.size()] : random();
    }
    accepted += survives(Program::load(damaged, {}));
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, rounds);
}

} // namespace
} // namespace tenon::nvdla
