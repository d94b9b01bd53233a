#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string_view>
#include <vector>

#include <gtest/gtest.h>
#include <jitney/ops.hpp>

#include "tests/support/failures.hpp"
#include "tests/support/gpu_test.hpp"
#include "tools/reference/gpu_array.hpp"
#include "tools/reference/workload.hpp"

namespace jitney::testing {

using reference::Bytes;
using reference::Placement;
using reference::PoolLayout;
using reference::Random;

/// An array on the GPU, between guard bytes, and what it should hold.
template <class T>
class Mirrored : public reference::GpuArray<T> {
 public:
  Mirrored(std::vector<T> values, const Placement& placement)
      : reference::GpuArray<T>(values, placement), expected(std::move(values)) {}

  void upload() const { this->write(expected); }

  [[nodiscard]] ::testing::AssertionResult matches() const {
    if (!this->bytes().guards_intact())
      return ::testing::AssertionFailure() << "a guard byte was overwritten";
    const std::vector<T> actual = this->read();
    if (actual == expected) return ::testing::AssertionSuccess();
    const auto [got, wanted] = std::ranges::mismatch(actual, expected);
    return ::testing::AssertionFailure()
           << "element " << got - actual.begin() << " is " << +*got << ", not " << +*wanted;
  }

  std::vector<T> expected;
};

/// An int32 or int64 vector with a stride of 2.
class IndexVector {
 public:
  IndexVector(const std::vector<int64_t>& values, bool wide, const Placement& placement);

  operator const jitney_tensor*() const { return tensor_; }

 private:
  reference::GpuArray<int64_t> storage_;
  Tensor tensor_;
};

class OpTest : public GpuTest {
 protected:
  /// With JITNEY_TEST_NO_GUARDS set there are no guard bytes, which would hide reads from memcheck.
  [[nodiscard]] Placement placement() const;

  static Runtime& runtime() { return shared_runtime(); }
  /// Whether the "GPU" is the emulator, which takes only small cases.
  static bool emulated();

  /// Most tests mix bad data in to see what becomes of it, so by default it stops no later call.
  void report_faults() { ignoring_.reset(); }

 private:
  std::optional<IgnoreFaults> ignoring_{std::in_place};
};

/// For cases that only a real GPU can run.
class LargeOpTest : public OpTest {
 protected:
  void SetUp() override;
};

/// `count` distinct locations below `limit`, and among them some that are outside it.
std::vector<int64_t> some_locations(Random& random, int64_t count, int64_t limit);

/// The same view with one thing changed.
Tensor with_dtype(const Tensor& tensor, jitney_dtype dtype);
Tensor with_device(const Tensor& tensor, jitney_device device);

}  // namespace jitney::testing
