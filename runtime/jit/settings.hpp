#pragma once

#include <string>

#include <jitney/runtime.h>

#include "runtime/cache/disk_cache.hpp"

namespace jitney::core {

/// A runtime's options, completed from the environment and the defaults. Paths are absolute, so a
/// later change of the working directory does not matter.
struct Settings {
  static Settings from(const jitney_runtime_options& options);

  CacheSettings cache;
  std::string nvrtc;    // as find_nvrtc() takes it
  std::string nvcc;     // as Nvcc::find() takes it
  std::string toolkit;  // as find_toolkit() takes it
  std::string record_path;
  int compile_threads;  // as Workers takes it
  bool strict;
  bool line_info;
};

}  // namespace jitney::core
