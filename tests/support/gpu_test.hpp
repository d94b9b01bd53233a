#pragma once

#include <optional>
#include <string>

#include <gtest/gtest.h>
#include <jitney/runtime.hpp>

#include "runtime/cuda/device.hpp"
#include "runtime/cuda/resources.hpp"

namespace jitney::testing {

const char* shared_cache_dir();

/// One for the process, with its cache beside the test binaries, so that each kernel compiles once.
inline Runtime& shared_runtime() {
  static Runtime runtime({.cache_dir = shared_cache_dir()});
  return runtime;
}

/// A fixture with a context and a stream on GPU 0. With no GPU the test is skipped, or fails if
/// JITNEY_TEST_REQUIRE_GPU is set.
class GpuTest : public ::testing::Test {
 protected:
  void SetUp() override;
  /// Fails if a kernel has met bad data that the test has not asked about.
  void TearDown() override;

  [[nodiscard]] CUstream stream() const { return stream_.get(); }
  void synchronize() const { core::cuda::driver().StreamSynchronize(stream()); }

  /// Waits for the stream, and gives the message of the faults that it left, or "".
  [[nodiscard]] std::string take_faults() const;

 private:
  std::optional<core::cuda::ContextScope> context_;
  core::cuda::Stream stream_;
};

}  // namespace jitney::testing
