#include "Errors.h"

#include <cstring>
#include <memory>

namespace tenon::python {
namespace {

const char *exceptionFor(tenon_error_code code) {
  switch (code) {
  case TENON_ERROR_ARGUMENT:
  case TENON_ERROR_INPUT:
    return "InputError";
  case TENON_ERROR_FILE:
  case TENON_ERROR_FORMAT:
  case TENON_ERROR_UNSUPPORTED:
    return "ArtefactError";
  case TENON_ERROR_RESOURCES:
    return "ResourceError";
  default:
    return "InternalError";
  }
}

} // namespace

nb::str decoded(const char *text) {
  PyObject *string = PyUnicode_DecodeUTF8(text, static_cast<Py_ssize_t>(std::strlen(text)), "replace");
  if (!string)
    throw nb::python_error();
  return nb::steal<nb::str>(string);
}

void check(tenon_error *error) {
  if (!error)
    return;
  const std::unique_ptr<tenon_error, decltype(&tenon_error_release)> owner(error, tenon_error_release);
  const nb::object type =
      nb::module_::import_("tenon._errors").attr(exceptionFor(tenon_error_code_of(error)));
  PyErr_SetObject(type.ptr(), decoded(tenon_error_message(error)).ptr());
  throw nb::python_error();
}

} // namespace tenon::python
