#include "targets/cpu/code/Interleave.h"

namespace tenon::cpu {

void interleave(Code &code, int64_t pieces, llvm::function_ref<void(int64_t)> emitPiece) {
  std::vector<mlir::Block> blocks(pieces);
  for (int64_t piece = 0; piece < pieces; ++piece) {
    const mlir::OpBuilder::InsertionGuard guard(code);
    code.setInsertionPointToEnd(&blocks[piece]);
    emitPiece(piece);
  }
  while (!llvm::all_of(blocks, [](mlir::Block &block) { return block.empty(); }))
    for (mlir::Block &block : blocks)
      if (!block.empty())
        block.front().moveBefore(code.getInsertionBlock(), code.getInsertionPoint());
}

} // namespace tenon::cpu
