#include "transforms/Passes.h"

namespace tenon::transforms {

#define GEN_PASS_DEF_USEINT8
#include <transforms/Passes.h.inc>

namespace {

struct UseInt8 : impl::UseInt8Base<UseInt8> {
  using Base::Base;
  void runOnOperation() override {}
};

} // namespace
} // namespace tenon::transforms
