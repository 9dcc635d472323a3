// What a location records of a source node besides its label: loc("label"(fused<["Conv", "y"]>[unknown])).
#pragma once

#include <mlir/IR/BuiltinAttributes.h>
#include <mlir/IR/Location.h>

namespace tenon::tn {

struct SourceNode {
  /// Its name, its operator as ONNX spells it, and the name of its first result. Any may be empty.
  llvm::StringRef label, type, tensor;

  static SourceNode at(mlir::Location location) {
    auto named = mlir::dyn_cast<mlir::NameLoc>(location);
    if (!named)
      return {};
    auto details = mlir::dyn_cast<mlir::FusedLocWith<mlir::ArrayAttr>>(named.getChildLoc());
    auto detail = [&](size_t number) {
      auto text = details && number < details.getMetadata().size()
                      ? mlir::dyn_cast<mlir::StringAttr>(details.getMetadata()[number])
                      : nullptr;
      return text ? text.getValue() : llvm::StringRef();
    };
    return {named.getName().getValue(), detail(0), detail(1)};
  }

  mlir::Location location(mlir::MLIRContext *context) const {
    auto text = [&](llvm::StringRef value) { return mlir::StringAttr::get(context, value); };
    const mlir::Attribute details = mlir::ArrayAttr::get(context, {text(type), text(tensor)});
    return mlir::NameLoc::get(text(label), mlir::FusedLoc::get({}, details, context));
  }
};

} // namespace tenon::tn
