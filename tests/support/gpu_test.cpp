#include "tests/support/gpu_test.hpp"

#include <cstdlib>
#include <filesystem>

namespace jitney::testing {

const char* shared_cache_dir() {
  static const std::string folder =
      std::filesystem::canonical("/proc/self/exe").parent_path() / "../test-cache";
  return folder.c_str();
}

void GpuTest::SetUp() {
  if (core::cuda::device_count() == 0) {
    ASSERT_EQ(std::getenv("JITNEY_TEST_REQUIRE_GPU"), nullptr) << "there is no usable GPU";
    GTEST_SKIP() << "needs a GPU";
  }
  context_.emplace(core::cuda::device(0));
  stream_ = core::cuda::make_stream();
}

void GpuTest::TearDown() {
  if (!stream_) return;
  EXPECT_EQ(take_faults(), "");
}

std::string GpuTest::take_faults() const {
  synchronize();
  return jitney_check_faults(stream()) == JITNEY_OK ? "" : jitney_last_error();
}

}  // namespace jitney::testing
