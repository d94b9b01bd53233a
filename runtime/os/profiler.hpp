#pragma once

namespace jitney::core {

/// A range of NVTX's, in the domain "jitney", on this thread. With no profiler it costs two tests.
class ProfilerRange {
 public:
  explicit ProfilerRange(const char* name);
  ProfilerRange(const ProfilerRange&) = delete;
  ProfilerRange& operator=(const ProfilerRange&) = delete;
  ~ProfilerRange();
};

}  // namespace jitney::core
