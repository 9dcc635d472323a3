#include "support/Error.h"

namespace tenon {
namespace {

class BlamedError : public llvm::ErrorInfo<BlamedError> {
public:
  static char ID; // NOLINT(readability-identifier-naming): ErrorInfo looks it up by this name.

  explicit BlamedError(Failure failure) : failure(std::move(failure)) {}
  void log(llvm::raw_ostream &stream) const override { stream << failure.message; }
  std::error_code convertToErrorCode() const override { return llvm::inconvertibleErrorCode(); }

  Failure failure;
};

char BlamedError::ID = 0;

} // namespace

Error makeError(Blame blame, std::string message) {
  return llvm::make_error<BlamedError>(Failure{blame, std::move(message)});
}

Failure takeFailure(Error error) {
  Failure result{Blame::Tenon, {}};
  llvm::handleAllErrors(
      std::move(error), [&](const BlamedError &blamed) { result = blamed.failure; },
      [&](const llvm::ErrorInfoBase &other) { result.message = other.message(); });
  return result;
}

Error withContext(Error error, const std::string &context) {
  if (!error)
    return Error::success();
  Failure failure = takeFailure(std::move(error));
  return makeError(failure.blame, context + ": " + failure.message);
}

} // namespace tenon
