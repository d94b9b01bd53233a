// What the files of the fake driver share. One lock guards all of their state.
#pragma once

#include <mutex>
#include <type_traits>

#include "tests/support/fake_driver.hpp"

namespace jitney::testing::fake {

using core::cuda::Driver;
using Work = std::function<void()>;

std::unique_lock<std::recursive_mutex> lock_driver();
Resources& resources();

/// Records a call, and returns the failure that a test arranged for it.
CUresult note_call(std::string_view function);

CUcontext current_context();
/// The ordinal of this thread's context, or -1.
int current_ordinal();
const DeviceModel& device_model(int ordinal);

/// Refuses a call that allocates or waits, and ends the captures that forbid it.
CUresult check_no_capture_forbids();

CUresult submit(CUstream handle, Work work);
bool is_capturing(CUstream stream);
void finish_all_work();

/// Checks a launch, and binds it to a copy of its arguments.
CUresult bind_launch(CUfunction function, const core::cuda::LaunchShape& shape, void** arguments,
                     Work& work);

/// A graph that runs `steps` one after another.
CUgraph make_chain(const std::vector<Work>& steps);

void define_memory(Driver& table);
void define_kernels(Driver& table);
void define_streams(Driver& table);
void define_graphs(Driver& table);

template <auto Member, class... Args>
void intercept(core::cuda::DriverFunction<CUresult (*)(Args...)>& function,
               std::type_identity_t<CUresult (*)(Args...)> body) {
  static std::string_view name;
  static CUresult (*current_body)(Args...);
  name = function.name;
  current_body = body;
  function.unchecked = [](Args... args) {
    const auto lock = lock_driver();
    const CUresult failure = note_call(name);
    return failure != CUDA_SUCCESS ? failure : current_body(args...);
  };
}

/// Makes `body` the driver function `Member`.
template <auto Member, class Body>
void define(Driver& table, Body body) {
  intercept<Member>(table.*Member, body);
}

}  // namespace jitney::testing::fake
