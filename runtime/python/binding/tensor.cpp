#include "runtime/python/binding/tensor.hpp"

#include <bit>
#include <cstddef>
#include <vector>

namespace jitney::python {
namespace {

static_assert(offsetof(DLTensor, dtype) == offsetof(jitney_tensor, dtype) &&
              offsetof(DLTensor, byte_offset) == offsetof(jitney_tensor, byte_offset));

const DLPackExchangeAPI* look_up_exchange_api(PyObject* type) {
  const Object capsule(PyObject_GetAttrString(type, "__dlpack_c_exchange_api__"));
  const void* table =
      capsule ? PyCapsule_GetPointer(capsule.get(), "dlpack_exchange_api") : nullptr;
  PyErr_Clear();
  const auto* header = static_cast<const DLPackExchangeAPIHeader*>(table);
  while (header != nullptr && header->version.major != DLPACK_MAJOR_VERSION) {
    header = header->prev_api;
  }
  const auto* api = reinterpret_cast<const DLPackExchangeAPI*>(header);
  return api != nullptr && api->dltensor_from_py_object_no_sync != nullptr ? api : nullptr;
}

const DLPackExchangeAPI* exchange_api_of(PyObject* tensor) {
  struct Known {
    PyObject* type;  // held for good, so that no other type can take its address
    const DLPackExchangeAPI* api;
  };
  static std::vector<Known> known_types;  // guarded by the GIL

  auto* type = reinterpret_cast<PyObject*>(Py_TYPE(tensor));
  for (const Known& known : known_types) {
    if (known.type == type) return known.api;
  }
  const DLPackExchangeAPI* api = look_up_exchange_api(type);
  if (api != nullptr) known_types.push_back({Py_NewRef(type), api});
  return api;
}

}  // namespace

jitney_stream ask_for_current_stream(PyObject* tensor, int32_t device) {
  const Object address = call_hook("current_stream", "(Oi)", tensor, device);
  return static_cast<jitney_stream>(PyLong_AsVoidPtr(address.get()));
}

bool BorrowedTensor::try_borrow(const char* name, PyObject* tensor) {
  if (watcher != nullptr) [[unlikely]] {
    call_function(share(watcher).get(), "(O)", tensor);
  }
  name_ = name;
  tensor_ = tensor;
  exchange_ = exchange_api_of(tensor);
  if (exchange_ != nullptr) {
    DLTensor view;
    if (exchange_->dltensor_from_py_object_no_sync(tensor, &view) != 0) throw PythonError{};
    view_ = std::bit_cast<jitney_tensor>(view);
  } else if (PyObject_HasAttrString(tensor, "__dlpack__") != 0) {
    borrow_through_capsule();
  } else {
    return false;
  }
  return true;
}

// The capsule is left unconsumed, so that dropping it releases the framework's export.
void BorrowedTensor::borrow_through_capsule() {
  capsule_ = call_hook("export", "(O)", tensor_);
  if (PyCapsule_IsValid(capsule_.get(), "dltensor_versioned") != 0) {
    const auto* managed = static_cast<DLManagedTensorVersioned*>(
        PyCapsule_GetPointer(capsule_.get(), "dltensor_versioned"));
    if (managed->version.major != DLPACK_MAJOR_VERSION) {
      refuse_argument(PyExc_BufferError, name_, "expected DLPack 1, got %u",
                      managed->version.major);
    }
    read_only_ =
        (managed->flags & (DLPACK_FLAG_BITMASK_READ_ONLY | DLPACK_FLAG_BITMASK_IS_COPIED)) != 0;
    view_ = std::bit_cast<jitney_tensor>(managed->dl_tensor);
  } else {
    const auto* managed =
        static_cast<DLManagedTensor*>(PyCapsule_GetPointer(capsule_.get(), "dltensor"));
    if (managed == nullptr) throw PythonError{};
    view_ = std::bit_cast<jitney_tensor>(managed->dl_tensor);
  }
}

void BorrowedTensor::replace_by_copy() {
  copy_ = call_hook("dense_copy", "(O)", tensor_);
  borrow(name_, copy_.get());
}

void BorrowedTensor::expect_writable() const {
  if (read_only_) refuse_argument(PyExc_ValueError, name_, "expected a writable tensor");
}

bool BorrowedTensor::is_plain() const {
  constexpr uintptr_t kWidestAccess = 16;
  int64_t dense_stride = 1;
  for (int axis = view_.ndim - 1; axis >= 0 && view_.strides != nullptr; --axis) {
    if (view_.shape[axis] > 1 && view_.strides[axis] != dense_stride) return false;
    dense_stride *= view_.shape[axis];
  }
  return (std::bit_cast<uintptr_t>(view_.data) + view_.byte_offset) % kWidestAccess == 0;
}

jitney_stream BorrowedTensor::current_stream() const {
  if (exchange_ == nullptr) return ask_for_current_stream(tensor_, view_.device.id);
  void* stream = nullptr;
  if (exchange_->current_work_stream(kDLCUDA, view_.device.id, &stream) != 0) throw PythonError{};
  return static_cast<jitney_stream>(stream);
}

}  // namespace jitney::python
