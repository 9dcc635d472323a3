#include "Exchange.h"

#include <nanobind/ndarray.h>

namespace tenon::python {

/// `DLManagedTensorVersioned`, in DLPack 1.
struct ManagedTensor {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(ManagedTensor *);
  uint64_t flags;
  nb::dlpack::dltensor tensor;
};

namespace {

constexpr uint32_t majorVersion = 1;

/// The start of `DLPackExchangeAPI`, in DLPack 1. Every version starts with the first three members.
struct ExchangeApi {
  uint32_t major, minor;
  const ExchangeApi *older;
  void (*allocate)();
  int (*fromObject)(void *object, ManagedTensor **tensor);
};

const ExchangeApi *apiOf(nb::handle value) {
  static PyObject *const name = PyUnicode_InternFromString("__dlpack_c_exchange_api__");
  PyObject *members = Py_TYPE(value.ptr())->tp_dict;
  PyObject *capsule = members && name ? PyDict_GetItem(members, name) : nullptr;
  if (!PyCapsule_IsValid(capsule, "dlpack_exchange_api"))
    return nullptr;
  const auto *api = static_cast<const ExchangeApi *>(PyCapsule_GetPointer(capsule, "dlpack_exchange_api"));
  while (api && api->major != majorVersion)
    api = api->older;
  return api;
}

nb::object callMethod(nb::handle value, PyObject *name) {
  nb::object answer = nb::steal(PyObject_CallMethodNoArgs(value.ptr(), name));
  if (!answer)
    throw nb::python_error();
  return answer;
}

/// PyTorch exports a negated view without its sign, and a view of a tensor that has no memory as an offset
/// from null. Its conjugate views are complex, and no input is.
bool isMisdescribed(nb::handle value, const void *data, size_t elementSize) {
  static PyObject *const isNegated = PyUnicode_InternFromString("is_neg");
  static PyObject *const offset = PyUnicode_InternFromString("storage_offset");
  return nb::hasattr(value.type(), isNegated) &&
         (!callMethod(value, isNegated).is(Py_False) ||
          nb::cast<uintptr_t>(callMethod(value, offset)) * elementSize == reinterpret_cast<uintptr_t>(data));
}

/// The rarer types are left to Python.
std::optional<nb::dlpack::dtype_code> codeOf(int32_t elementType) {
  using enum nb::dlpack::dtype_code;
  switch (elementType) {
  case TENON_FLOAT16:
  case TENON_FLOAT32:
  case TENON_FLOAT64:
    return Float;
  case TENON_BFLOAT16:
    return Bfloat;
  case TENON_INT8:
  case TENON_INT16:
  case TENON_INT32:
  case TENON_INT64:
    return Int;
  case TENON_UINT8:
  case TENON_UINT16:
  case TENON_UINT32:
  case TENON_UINT64:
    return UInt;
  case TENON_BOOL:
    return Bool;
  default:
    return std::nullopt;
  }
}

/// The number of elements, or 0 unless they are dense and row-major.
int64_t denseCount(const nb::dlpack::dltensor &tensor) {
  int64_t count = 1;
  for (int32_t axis = tensor.ndim - 1; axis >= 0; --axis) {
    if (tensor.strides && tensor.shape[axis] != 1 && tensor.strides[axis] != count)
      return 0;
    count *= tensor.shape[axis];
  }
  return count;
}

} // namespace

void ExchangedTensor::Release::operator()(ManagedTensor *tensor) const {
  if (tensor->deleter)
    tensor->deleter(tensor);
}

void *ExchangedTensor::data() const {
  return static_cast<char *>(managed->tensor.data) + managed->tensor.byte_offset;
}

std::optional<ExchangedTensor> ExchangedTensor::ifUsable(nb::handle value, int32_t elementType) {
  const ExchangeApi *api = apiOf(value);
  const std::optional code = codeOf(elementType);
  if (!api || !code)
    return std::nullopt;
  ManagedTensor *exported = nullptr;
  if (api->fromObject(value.ptr(), &exported) != 0) {
    PyErr_Clear();
    return std::nullopt;
  }
  ExchangedTensor result;
  result.managed.reset(exported);
  if (exported->major != majorVersion)
    return std::nullopt;
  const nb::dlpack::dltensor &tensor = exported->tensor;
  const size_t elementSize = tenon_element_size(elementType);
  const nb::dlpack::dtype wanted{static_cast<uint8_t>(*code), static_cast<uint8_t>(8 * elementSize), 1};
  if (tensor.device.device_type != nb::device::cpu::value || tensor.dtype != wanted || !tensor.data)
    return std::nullopt;
  result.bytes = denseCount(tensor) * elementSize;
  if (result.bytes == 0 || reinterpret_cast<uintptr_t>(result.data()) % elementSize != 0 ||
      isMisdescribed(value, result.data(), elementSize))
    return std::nullopt;
  result.extents.assign(tensor.shape, tensor.shape + tensor.ndim);
  return result;
}

} // namespace tenon::python
