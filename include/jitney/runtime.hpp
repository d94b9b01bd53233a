// The runtime, for C++. runtime.h has the details.
#pragma once

#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <jitney/core.hpp>
#include <jitney/runtime.h>

JITNEY_BEGIN_NAMESPACE

namespace detail {

inline std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  pointers.reserve(texts.size());
  for (const std::string& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

/// Calls a function whose last parameter receives text.
template <class Function, class... Args>
std::string text_from(Function function, Args... args) {
  char* text = nullptr;
  check(function(args..., &text));
  return take_string(text);
}

}  // namespace detail

/// Methods that return a string return JSON.
class Runtime {
 public:
  /// Gets one kernel of the report. Returning false, or throwing, starts no further kernel.
  using Progress = std::function<bool(std::size_t done, std::size_t total, std::string_view json)>;

  Runtime() : Runtime(jitney_runtime_options{}) {}

  /// Fills in `struct_size`, so that `Runtime({.cache_dir = "cache"})` works.
  explicit Runtime(jitney_runtime_options options) {
    options = detail::with_size(options);
    jitney_runtime* runtime = nullptr;
    check(jitney_runtime_create(&options, &runtime));
    handle_.reset(runtime);
  }

  [[nodiscard]] jitney_runtime* get() const noexcept { return handle_.get(); }

  [[nodiscard]] std::string statistics() const {
    return detail::text_from(jitney_runtime_statistics, get());
  }

  [[nodiscard]] std::string recording() const {
    return detail::text_from(jitney_runtime_recording, get());
  }

  [[nodiscard]] std::string diagnose() const {
    return detail::text_from(jitney_runtime_diagnose, get());
  }

  std::string prewarm(const std::string& request_json, const Progress& progress = {}) {
    ProgressCall call{progress, nullptr};
    std::string report = detail::text_from(jitney_prewarm, get(), request_json.c_str(),
                                           progress ? &ProgressCall::run : nullptr, &call);
    if (call.thrown) std::rethrow_exception(call.thrown);
    return report;
  }

  std::string cache_command(const std::string& command) {
    return detail::text_from(jitney_cache_command, get(), command.c_str(), nullptr);
  }

  std::string cache_command(const std::string& command, const std::string& argument) {
    return detail::text_from(jitney_cache_command, get(), command.c_str(), argument.c_str());
  }

  std::string cache_export_only(const std::string& path,
                                const std::vector<std::string>& manifests) {
    return detail::text_from(jitney_cache_export_only, get(), path.c_str(),
                             detail::c_strings(manifests).data(), manifests.size());
  }

 private:
  struct Destroy {
    void operator()(jitney_runtime* runtime) const noexcept { jitney_runtime_destroy(runtime); }
  };

  struct ProgressCall {
    static int32_t run(void* self, std::size_t done, std::size_t total, const char* json) noexcept {
      auto& call = *static_cast<ProgressCall*>(self);
      try {
        return !call.thrown && call.progress(done, total, json) ? 0 : 1;
      } catch (...) {
        call.thrown = std::current_exception();
        return 1;
      }
    }

    const Progress& progress;
    std::exception_ptr thrown;
  };

  std::unique_ptr<jitney_runtime, Destroy> handle_;
};

inline std::string list_ops() {
  return detail::text_from(jitney_list_ops);
}

inline std::string read_model(const std::string& path) {
  return detail::text_from(jitney_read_model, path.c_str());
}

inline void check_faults(jitney_stream stream = nullptr) {
  check(jitney_check_faults(stream));
}

/// For its life, this thread's calls neither record faults nor raise any.
class IgnoreFaults {
 public:
  IgnoreFaults() noexcept : before_(jitney_ignore_faults(1)) {}
  IgnoreFaults(const IgnoreFaults&) = delete;
  IgnoreFaults& operator=(const IgnoreFaults&) = delete;
  ~IgnoreFaults() { jitney_ignore_faults(before_); }

 private:
  int32_t before_;
};

JITNEY_END_NAMESPACE
