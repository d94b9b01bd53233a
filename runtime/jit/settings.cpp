#include "runtime/jit/settings.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace jitney::core {
namespace {

constexpr uint64_t kDefaultMaxCacheBytes = uint64_t{4} << 30;
constexpr int64_t kDefaultLockTimeoutMs = 30'000;
constexpr int64_t kMaxLockTimeoutMs = 86'400'000;
constexpr int64_t kMaxCompileThreads = 1024;

std::string text_setting(const char* option, const char* variable) {
  return option != nullptr && *option != '\0' ? option : environment(variable);
}

// Dockerfiles and Kubernetes manifests leave a "~" unexpanded.
std::string full_path(const std::string& path) {
  if (path.empty() || path == "none") return path;
  const std::string home = environment("HOME");
  return absolute_path(path.starts_with("~/") && !home.empty() ? home + path.substr(1) : path);
}

// Of a list that is separated by colons.
std::vector<std::string> full_paths(const std::string& list) {
  std::vector<std::string> paths = split(list, ":");
  for (std::string& path : paths) path = full_path(path);
  return paths;
}

int64_t count_setting(int64_t option, const char* name, const char* variable, int64_t fallback,
                      int64_t max) {
  const std::string text = option != 0 ? std::to_string(option) : environment(variable);
  if (text.empty()) return fallback;
  const int64_t value = parse_integer(trimmed(text)).value_or(-1);
  if (value < 0 || value > max) {
    refuse_argument(option != 0 ? name : variable, "expected an integer from 0 to {}, got {}", max,
                    text);
  }
  return value;
}

bool is_switched_on(const char* variable) {
  const std::string text = lower_case(trimmed(environment(variable)));
  if (text == "1" || text == "true" || text == "on" || text == "yes") return true;
  if (text.empty() || text == "0" || text == "false" || text == "off" || text == "no") return false;
  refuse_argument(variable, "expected 1 or 0, got {}", text);
}

bool strict_setting(int32_t option) {
  if (option == JITNEY_SWITCH_ON || option == JITNEY_SWITCH_OFF) return option == JITNEY_SWITCH_ON;
  if (option != JITNEY_SWITCH_DEFAULT)
    refuse_argument("strict", "expected a JITNEY_SWITCH_*, got {}", option);
  return is_switched_on("JITNEY_STRICT");
}

uint64_t size_setting(uint64_t option) {
  if (option != 0) return option;
  const std::string text = environment("JITNEY_CACHE_MAX_SIZE");
  const uint64_t bytes = text.empty() ? 0 : parse_byte_size(text, "JITNEY_CACHE_MAX_SIZE");
  return bytes != 0 ? bytes : kDefaultMaxCacheBytes;
}

std::string default_cache_folder() {
  // The XDG specification says to ignore a relative path.
  const std::string xdg = environment("XDG_CACHE_HOME");
  if (xdg.starts_with('/')) return absolute_path("jitney", xdg);
  const std::string home = environment("HOME");
  return home.empty() ? "" : absolute_path(home + "/.cache/jitney");
}

CacheSettings cache_settings(const jitney_runtime_options& options) {
  CacheSettings cache{.folder = full_path(text_setting(options.cache_dir, "JITNEY_CACHE_DIR")),
                      .max_bytes = size_setting(options.max_cache_bytes),
                      .lock_timeout = std::chrono::milliseconds(count_setting(
                          options.lock_timeout_ms, "lock_timeout_ms", "JITNEY_LOCK_TIMEOUT_MS",
                          kDefaultLockTimeoutMs, kMaxLockTimeoutMs))};
  if (cache.folder.empty()) cache.folder = default_cache_folder();
  if (cache.folder == "none") {
    cache.folder.clear();
    cache.turned_off = true;
  }
  cache.layers = full_paths(text_setting(options.cache_layers, "JITNEY_CACHE_LAYERS"));
  std::erase(cache.layers, "none");
  return cache;
}

}  // namespace

Settings Settings::from(const jitney_runtime_options& options) {
  const std::string record_path = full_path(text_setting(options.record_path, "JITNEY_RECORD"));
  return {.cache = cache_settings(options),
          .nvrtc = full_path(text_setting(options.nvrtc_path, "JITNEY_NVRTC")),
          .nvcc = full_path(environment("JITNEY_NVCC")),
          .toolkit = joined(
              full_paths(text_setting(options.toolkit_include, "JITNEY_TOOLKIT_INCLUDE")), ":"),
          .record_path = record_path == "none" ? "" : record_path,
          .compile_threads =
              static_cast<int>(count_setting(options.compile_threads, "compile_threads",
                                             "JITNEY_COMPILE_THREADS", 0, kMaxCompileThreads)),
          .strict = strict_setting(options.strict),
          .line_info = is_switched_on("JITNEY_LINEINFO")};
}

}  // namespace jitney::core
