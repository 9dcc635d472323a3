#include "ir/Dialect.h"

#include <llvm/ADT/TypeSwitch.h>
#include <mlir/IR/DialectImplementation.h>

namespace tenon {
// The attribute's storage finds it by this name, in this namespace.
// NOLINTNEXTLINE(readability-identifier-naming,misc-use-anonymous-namespace)
static llvm::hash_code hash_value(const Shape &shape) { return llvm::hash_combine_range(shape); }
} // namespace tenon

#include <ir/Dialect.cpp.inc>
#include <ir/Enums.cpp.inc>
#include <ir/Interfaces.cpp.inc>

#define GET_ATTRDEF_CLASSES
#include <ir/Attributes.cpp.inc>

#define GET_OP_CLASSES
#include <ir/Ops.cpp.inc>

namespace tenon::tn {

void TnDialect::initialize() {
  addAttributes<DimsAttr>();
  addOperations<
#define GET_OP_LIST
#include <ir/Ops.cpp.inc>
      >();
}

mlir::Attribute DimsAttr::parse(mlir::AsmParser &parser, mlir::Type) {
  Shape dims;
  auto parseDim = [&]() -> mlir::ParseResult {
    std::string text;
    if (mlir::failed(parser.parseOptionalString(&text))) {
      int64_t value = 0;
      if (parser.parseInteger(value))
        return mlir::failure();
      dims.emplace_back(value);
      return mlir::success();
    }
    std::optional<Dim> dim = Dim::parse(text);
    if (!dim)
      return parser.emitError(parser.getCurrentLocation())
             << "'" << text << "' is not a dimension expression";
    dims.push_back(*dim);
    return mlir::success();
  };
  if (parser.parseCommaSeparatedList(mlir::AsmParser::Delimiter::LessGreater, parseDim))
    return {};
  return get(parser.getContext(), dims);
}

void DimsAttr::print(mlir::AsmPrinter &printer) const {
  printer << '<';
  llvm::interleaveComma(getValues(), printer, [&](const Dim &dim) {
    if (dim.isStatic())
      printer << dim.value();
    else
      printer.printString(dim.str());
  });
  printer << '>';
}

mlir::LogicalResult verifyResultType(mlir::Operation *op) {
  Expected<mlir::RankedTensorType> inferred = mlir::cast<ShapeFunction>(op).inferType();
  if (!inferred)
    return op->emitOpError(takeFailure(inferred.takeError()).message);
  if (*inferred != op->getResult(0).getType())
    return op->emitOpError("should have the result type ") << *inferred;
  return mlir::success();
}

} // namespace tenon::tn
