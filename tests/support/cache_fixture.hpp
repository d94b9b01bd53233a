// What the tests of the compiler, the cache and the tool share.
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <functional>
#include <string>
#include <vector>

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <jitney/kernel.hpp>

#include "runtime/json/json.hpp"
#include "runtime/os/temporary_folder.hpp"
#include "tests/support/failures.hpp"

namespace jitney::testing {

using core::JsonNode;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;

inline constexpr const char* kScaleCode =
    "template <class T, int N> __global__ void scale(T* x) { x[threadIdx.x] *= N; }";

/// scale<float, factor> for sm_90, which needs no GPU.
KernelOptions scale_kernel(int factor = 4);

JsonNode parsed(const std::string& json);

/// Waits for the kernel, and returns "compiled" or "cached".
std::string status_of(const Runtime& runtime, const KernelOptions& options);

std::string contents_of(const std::string& path);

/// Polls until `condition` holds. The test's own time limit ends a wait that is in vain.
void wait_until(const std::function<bool()>& condition);

/// While it lives, no file of this process or its children grows past `room` bytes.
class FullDisk {
 public:
  explicit FullDisk(rlim_t room = 0);
  FullDisk(const FullDisk&) = delete;
  FullDisk& operator=(const FullDisk&) = delete;
  ~FullDisk();

 private:
  rlimit before_{};
};

/// A forked process that runs `body`, and exits with its result, or with 99 if it throws.
class Child {
 public:
  explicit Child(const std::function<int()>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  void wait_until_stopped() const;
  void send(int signal) const;
  /// The exit code, or 128 + the signal that ended it.
  int wait();

 private:
  pid_t pid_;
};

/// A scratch folder with a cache in it, and none of the settings of whoever runs the tests, except
/// for their choice of NVRTC.
class CacheFixture {
 protected:
  CacheFixture();

  /// On the scratch cache unless `options` name another. Its warnings go to `warnings`.
  Runtime open(jitney_runtime_options options = {});

  /// What a new process would get.
  std::string fresh_status(const KernelOptions& options) { return status_of(open(), options); }

  /// The files under the cache whose names end in `suffix`, sorted.
  [[nodiscard]] std::vector<std::string> cache_files(const std::string& suffix = ".entry") const;

  core::TemporaryFolder scratch;
  std::string cache_dir = scratch.path("cache");
  std::vector<std::string> warnings;
};

class CacheTest : public ::testing::Test, protected CacheFixture {};

}  // namespace jitney::testing
