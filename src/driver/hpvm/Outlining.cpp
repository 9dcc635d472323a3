#include "driver/hpvm/Outlining.h"

#include "driver/hpvm/Program.h"
#include "driver/hpvm/Units.h"
#include "hpvm/ir/Diagnostics.h"
#include "hpvm/transforms/Passes.h"
#include "ir/TextVersion.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Support/Path.h>
#include <mlir/Parser/Parser.h>

namespace tenon {

bool namesProgramFile(const std::string &path) {
  return !path.starts_with('-') &&
         (languageOf({path}) != Language::None ||
          llvm::is_contained({".o", ".bc", ".ll"}, llvm::sys::path::extension(path)));
}

bool holdsGraphs(const std::string &path) {
  if (!llvm::StringRef(path).ends_with_insensitive(".mlir") || isStream(path))
    return false;
  auto file = MappedFile::open(path);
  if (!file) {
    llvm::consumeError(file.takeError());
    return false;
  }
  // A tn file may have such a word in a name, but never at the start of a line.
  llvm::StringRef text = (*file)->contents();
  text.consume_front("\xef\xbb\xbf");
  for (const llvm::StringRef line : llvm::split(text, '\n'))
    if (line.ltrim(" \t\"").starts_with("hpvm."))
      return true;
  return false;
}

Expected<hpvm::Outline> outlineProgram(const ProgramOptions &options) {
  Program program = TENON_TRY(readProgram(options));
  TENON_CHECK(recoverGraphs(program));
  return hpvm::outlineOf(*program.graphs);
}

Expected<hpvm::Outline> outlineGraphs(const std::string &path) {
  const auto file = TENON_TRY(MappedFile::open(path));
  llvm::StringRef contents = file->contents();
  contents.consume_front("\xef\xbb\xbf");
  TENON_CHECK(withContext(irHeading.check(contents), path));
  // The parser needs a zero at the end.
  const std::string text = contents.str();

  mlir::MLIRContext context(mlir::MLIRContext::Threading::DISABLED);
  context.loadDialect<hpvm::HpvmDialect>();
  hpvm::Diagnostics diagnostics(context);
  const auto graphs = mlir::parseSourceString<mlir::ModuleOp>(text, mlir::ParserConfig(&context), path);
  const bool isValid = graphs && succeeded(hpvm::connectGraphs(*graphs));
  TENON_CHECK(diagnostics.takeErrors());
  if (!isValid)
    return badInput("{} has a node function that is marked as broken", path);
  llvm::errs() << diagnostics.takeText();
  return hpvm::outlineOf(*graphs);
}

} // namespace tenon
