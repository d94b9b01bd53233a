// The fake driver's log of calls, its arranged failures, and its devices and contexts.
#include <cstdio>
#include <optional>
#include <utility>

#include "tests/support/fake_driver_parts.hpp"

struct CUctx_st {
  int ordinal;
};

namespace jitney::testing::fake {
namespace {

struct Failure {
  std::string function;
  CUresult result;
  int skip;
};

struct State {
  std::recursive_mutex mutex;
  Driver table;
  int version = 13000;
  std::vector<DeviceModel> devices;
  std::vector<CUctx_st> contexts;
  std::vector<std::string_view> calls;
  std::optional<Failure> next_failure;
  CUresult sticky_failure = CUDA_SUCCESS;
  Resources resources;
};

State& state() {
  static auto* const instance = new State;  // other statics call the driver as they are destroyed
  return *instance;
}

thread_local std::vector<CUcontext> context_stack;

bool releases(std::string_view function) {
  return function.ends_with("Destroy") || function.ends_with("Unload") ||
         function.ends_with("Unregister") || function.starts_with("cuMemFree") ||
         function == "cuCtxPopCurrent" || function == "cuStreamEndCapture" ||
         function == "cuThreadExchangeStreamCaptureMode";
}

template <class T, class Value>
CUresult give(T* result, Value value) {
  *result = static_cast<T>(value);
  return CUDA_SUCCESS;
}

CUresult get_attribute(int* value, CUdevice_attribute attribute, CUdevice device) {
  const DeviceModel& model = device_model(device);
  switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR:
      return give(value, model.capability / 10);
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR:
      return give(value, model.capability % 10);
    case CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE:
      return give(value, 256);  // so that a flush costs nothing
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT:
      return give(value, model.sm_count);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN:
      return give(value, model.max_shared_bytes);
    default:
      return CUDA_ERROR_NOT_SUPPORTED;
  }
}

void define_devices(Driver& table) {
  define<&Driver::Init>(table, [](unsigned) { return CUDA_SUCCESS; });
  define<&Driver::DriverGetVersion>(table,
                                    [](int* version) { return give(version, state().version); });
  define<&Driver::DeviceGetCount>(table,
                                  [](int* count) { return give(count, state().devices.size()); });
  define<&Driver::DeviceGet>(table,
                             [](CUdevice* device, int ordinal) { return give(device, ordinal); });
  define<&Driver::DeviceGetAttribute>(table, get_attribute);
  define<&Driver::DeviceGetName>(table, [](char* name, int size, CUdevice device) {
    std::snprintf(name, size, "Fake GPU %d", device);
    return CUDA_SUCCESS;
  });
}

void define_contexts(Driver& table) {
  define<&Driver::DevicePrimaryCtxRetain>(table, [](CUcontext* context, CUdevice device) {
    return give(context, &state().contexts.at(device));
  });
  define<&Driver::CtxGetCurrent>(
      table, [](CUcontext* context) { return give(context, current_context()); });
  define<&Driver::CtxGetDevice>(table, [](CUdevice* device) {
    return context_stack.empty() ? CUDA_ERROR_INVALID_CONTEXT : give(device, current_ordinal());
  });
  define<&Driver::CtxGetId>(table, [](CUcontext context, unsigned long long* id) {
    const int ordinal = context != nullptr ? context->ordinal : current_ordinal();
    return ordinal < 0 ? CUDA_ERROR_INVALID_CONTEXT : give(id, ordinal + 1);
  });
  define<&Driver::CtxPushCurrent>(table, [](CUcontext context) {
    context_stack.push_back(context);
    return CUDA_SUCCESS;
  });
  define<&Driver::CtxPopCurrent>(table, [](CUcontext* context) {
    if (context_stack.empty()) return CUDA_ERROR_INVALID_CONTEXT;
    *context = context_stack.back();
    context_stack.pop_back();
    return CUDA_SUCCESS;
  });
}

}  // namespace

std::unique_lock<std::recursive_mutex> lock_driver() {
  return std::unique_lock(state().mutex);
}

Resources& resources() {
  return state().resources;
}

CUcontext current_context() {
  return context_stack.empty() ? nullptr : context_stack.back();
}

int current_ordinal() {
  return context_stack.empty() ? -1 : context_stack.back()->ordinal;
}

const DeviceModel& device_model(int ordinal) {
  return state().devices.at(ordinal);
}

CUresult note_call(std::string_view function) {
  State& driver = state();
  driver.calls.push_back(function);
  if (driver.sticky_failure != CUDA_SUCCESS && !function.starts_with("cuCtx")) {
    return driver.sticky_failure;
  }
  std::optional<Failure>& failure = driver.next_failure;
  if (!failure) return CUDA_SUCCESS;
  const bool matches =
      failure->function.empty() ? !releases(function) : failure->function == function;
  if (!matches || failure->skip-- > 0) return CUDA_SUCCESS;
  const CUresult result = failure->result;
  failure.reset();
  return result;
}

void install(std::vector<DeviceModel> devices) {
  const auto lock = lock_driver();
  if (installed()) return;
  state().devices = std::move(devices);
  for (int ordinal = 0; ordinal < std::ssize(state().devices); ++ordinal) {
    state().contexts.push_back({ordinal});
  }

  Driver& table = state().table;
#define JITNEY_UNSUPPORTED(name, version) \
  table.name.unchecked = [](auto...) { return CUDA_ERROR_NOT_SUPPORTED; };
  JITNEY_DRIVER_FUNCTIONS(JITNEY_UNSUPPORTED)
#undef JITNEY_UNSUPPORTED
  define_devices(table);
  define_contexts(table);
  define_memory(table);
  define_kernels(table);
  define_streams(table);
  define_graphs(table);
  core::cuda::substitute_driver(table);
}

bool installed() {
  const auto lock = lock_driver();
  return !state().devices.empty();
}

void set_driver_version(int version) {
  const auto lock = lock_driver();
  state().version = version;
}

std::vector<std::string_view> take_calls() {
  const auto lock = lock_driver();
  return std::exchange(state().calls, {});
}

void fail_once(std::string function, CUresult result, int skip) {
  const auto lock = lock_driver();
  state().next_failure = Failure{std::move(function), result, skip};
}

void fail_always(CUresult result) {
  const auto lock = lock_driver();
  state().sticky_failure = result;
}

bool stop_failing() {
  const auto lock = lock_driver();
  state().sticky_failure = CUDA_SUCCESS;
  return std::exchange(state().next_failure, std::nullopt).has_value();
}

Resources live_resources() {
  const auto lock = lock_driver();
  return resources();
}

}  // namespace jitney::testing::fake
