// The part of `Code` that reads and writes memory. Nothing is assumed aligned: the caller's tensors may not
// be.

#include "targets/cpu/code/Code.h"

#include "support/Planted.h"

#include <mlir/Dialect/LLVMIR/LLVMDialect.h>
#include <mlir/Dialect/Vector/IR/VectorOps.h>

namespace tenon::cpu {

namespace {

unsigned alignmentOf(mlir::Type element) {
  return element.isIntOrFloat() ? element.getIntOrFloatBitWidth() / 8 : 8;
}

} // namespace

Value Code::address(const Pointer &pointer) {
  if (pointer.offset.is(0))
    return pointer.base;
  return mlir::LLVM::GEPOp::create(*this, pointerType(), pointer.element, pointer.base,
                                   mlir::ValueRange{pointer.offset.emit(*this)});
}

Value Code::laneAddresses(const Pointer &pointer, int64_t lanes, const Int &stride) {
  const Value offsets = (pointer.offset + laneNumbers(lanes) * stride).emit(*this, lanes);
  return mlir::LLVM::GEPOp::create(*this, mlir::LLVM::getVectorType(pointerType(), lanes), pointer.element,
                                   pointer.base, mlir::ValueRange{offsets});
}

Pointer Code::allocateOnStack(mlir::Type element, int64_t count) {
  const InsertionGuard guard(*this);
  setInsertionPointToStart(entryBlock);
  constexpr unsigned cacheLine = 64;
  return {mlir::LLVM::AllocaOp::create(*this, pointerType(), element, Int(count).emit(*this), cacheLine),
          element};
}

Pointer Code::constantTable(llvm::StringRef name, llvm::ArrayRef<int64_t> words) {
  {
    const InsertionGuard guard(*this);
    setInsertionPointToStart(module.getBody());
    mlir::LLVM::GlobalOp::create(*this, mlir::LLVM::LLVMArrayType::get(getI64Type(), words.size()),
                                 /*isConstant=*/true, mlir::LLVM::Linkage::Internal, name,
                                 getI64TensorAttr(words));
  }
  return {addressOf(name), getI64Type()};
}

Value Code::loadScalar(const Pointer &from) {
  return mlir::LLVM::LoadOp::create(*this, from.element, address(from), alignmentOf(from.element));
}

void Code::storeScalar(const Pointer &to, Value value) {
  mlir::LLVM::StoreOp::create(*this, value, address(to), alignmentOf(to.element));
}

Value Code::load(const Pointer &from, const Lanes &lanes, const Int &stride) {
  auto type = mlir::VectorType::get({lanes.count}, from.element);
  const unsigned alignment = alignmentOf(from.element);
  const bool regular = !from.offset.variesByLane();
  if (regular && (stride.is(0) || (lanes.count == 1 && lanes.active.is(true))))
    return mlir::vector::BroadcastOp::create(*this, type, loadScalar(from));
  if (regular && stride.is(1) && lanes.active.is(true))
    return mlir::LLVM::LoadOp::create(*this, type, address(from), alignment);
  if (regular && stride.is(1) && planted("tail-load-unmasked"))
    return mlir::LLVM::LoadOp::create(*this, type, address(from), alignment);
  const Value mask = lanes.active.emit(*this, lanes.count);
  const Value zeros = mlir::LLVM::ZeroOp::create(*this, type);
  if (regular && stride.is(1))
    return mlir::LLVM::MaskedLoadOp::create(*this, type, address(from), mask, zeros, alignment);
  return mlir::LLVM::masked_gather::create(*this, type, laneAddresses(from, lanes.count, stride), mask, zeros,
                                           alignment);
}

void Code::store(const Pointer &to, Value vector, const Lanes &lanes, const Int &stride) {
  const unsigned alignment = alignmentOf(to.element);
  const bool contiguous = !to.offset.variesByLane() && (stride.is(1) || lanes.count == 1);
  if (contiguous && (lanes.active.is(true) || planted("tail-store-unmasked"))) {
    mlir::LLVM::StoreOp::create(*this, vector, address(to), alignment);
    return;
  }
  const Value mask = lanes.active.emit(*this, lanes.count);
  if (contiguous)
    mlir::LLVM::MaskedStoreOp::create(*this, vector, address(to), mask, alignment);
  else
    mlir::LLVM::masked_scatter::create(*this, vector, laneAddresses(to, lanes.count, stride), mask,
                                       alignment);
}

void Code::prefetch(const Pointer &pointer) {
  constexpr unsigned forReading = 0;
  constexpr unsigned secondLevel = 2;
  constexpr unsigned data = 1;
  mlir::LLVM::Prefetch::create(*this, address(pointer), forReading, secondLevel, data);
}

void Code::loadBarrier() {
  mlir::LLVM::FenceOp::create(*this, mlir::LLVM::AtomicOrdering::acquire, "singlethread");
}

} // namespace tenon::cpu
