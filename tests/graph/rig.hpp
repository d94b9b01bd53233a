// The fixture of the executor's tests.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <string>
#include <vector>

#include <gtest/gtest.h>
#include <jitney/executor.hpp>

#include "runtime/json/json.hpp"
#include "tests/graph/toy_kernels.hpp"
#include "tests/support/failures.hpp"
#include "tests/support/gpu_test.hpp"

namespace jitney::testing {

using Ints = std::vector<int32_t>;

/// `count` numbers from `first` up.
Ints numbers(int64_t count, int32_t first = 1);
Ints operator+(Ints front, const Ints& back);

inline int32_t* ints_of(const jitney_tensor* tensor) {
  return static_cast<int32_t*>(tensor->data);
}

std::vector<int64_t> shape_of(const jitney_tensor* tensor);
core::JsonNode statistics_of(const Executor& executor);

class Rig : public GpuTest {
 protected:
  void set_up_on_fake_driver();
  /// On the fake driver, a test fails if it leaks.
  void TearDown() override;

  /// Tensors live until the test ends. The shape is one axis unless it is given.
  Tensor on_gpu(const Ints& values, std::vector<int64_t> shape = {});
  Tensor on_host(const Ints& values, std::vector<int64_t> shape = {});
  std::byte* bytes_on_gpu(const void* from, std::size_t bytes);

  /// Both wait for stream(). The tensor is dense int32.
  Ints read(const jitney_tensor* tensor) const;
  void read_bytes(void* to, const void* from, std::size_t bytes) const;

  /// Holds back what is enqueued on `held`: on a GPU for a while, else until the host waits for it.
  void stall(CUstream held) const;

  /// The buckets 2, 4 and 8, for y = x + 100. The input "x" is padded with -1.
  ExecutorOptions add_100();

  Runtime runtime_{{.cache_dir = "none"}};

 private:
  fake::Resources resources_before_;
  std::vector<core::cuda::DeviceMemory> device_memory_;
  std::deque<Ints> host_memory_;
};

enum class Backend { kFake, kGpu };

/// Each test binary instantiates these cases for its own backend.
class ExecutorTest : public Rig, public ::testing::WithParamInterface<Backend> {
 protected:
  void SetUp() override { GetParam() == Backend::kFake ? set_up_on_fake_driver() : Rig::SetUp(); }

  [[nodiscard]] static bool on_fake() { return GetParam() == Backend::kFake; }
};

inline void PrintTo(Backend backend, std::ostream* out) {
  *out << (backend == Backend::kFake ? "fake" : "gpu");
}

}  // namespace jitney::testing
