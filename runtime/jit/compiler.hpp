#pragma once

#include <map>
#include <optional>
#include <string>

#include "runtime/cache/disk_cache.hpp"
#include "runtime/compile/nvcc.hpp"
#include "runtime/jit/route.hpp"
#include "runtime/jit/settings.hpp"
#include "runtime/os/log.hpp"

namespace jitney::core {

struct Artifact {
  Entry entry;
  bool compiled = false;
  bool outdated = false;  // a header changed after it was hashed, so no other request may get this
  std::string why_not_stored;  // empty if the entry is on disk
  double milliseconds = 0;

  [[nodiscard]] const char* status() const { return compiled ? "compiled" : "cached"; }
  /// The mangled name of each of KernelSpec::entries(), in that order.
  [[nodiscard]] std::vector<std::string> symbols() const;
  /// For each of those, the symbol that tells most about its parameters.
  [[nodiscard]] std::vector<std::string> signatures() const;
};

/// Turns a request into a cubin: from the disk cache, or else by compiling it into the cache.
/// Thread-safe. It never calls the driver.
class Compiler {
 public:
  Compiler(Settings settings, Log& log);

  [[nodiscard]] const Settings& settings() const { return settings_; }
  [[nodiscard]] DiskCache& cache() { return cache_; }

  /// Each is searched for on first need, and a compiler again until one is found.
  NvrtcFile nvrtc_file(int driver_version);
  const Toolkit& toolkit(const NvrtcFile& nvrtc);
  Nvcc nvcc();

  /// The request's cubin if it is on disk. Never opens NVRTC, and never waits for a lock.
  std::optional<Artifact> find(const Request& request);

  Artifact obtain(const Request& request);

  /// Whether an entry that was obtained for an earlier request of this digest serves this one too.
  bool is_current(const Request& request, const Entry& entry);

  /// Call it before obtain() goes to the background: see Nvrtc::warm_up().
  void warm_up(const Request& request);

 private:
  /// Null in strict mode.
  std::unique_ptr<Route> route_of(const Request& request);
  std::optional<Entry> find_own(const Request& request, const Route& route, Target target);
  std::optional<Entry> find_own(const Request& request, const Route& route);
  std::optional<Entry> find_any(const Request& request);
  Artifact find_or_compile(const Request& request);
  Artifact compile_once(const Request& request, const Route& route, Target target, int version);
  Artifact serve_without_compiling(const Request& request, jitney_status status,
                                   const std::string& reason);

  Settings settings_;
  Log& log_;
  DiskCache cache_;
  std::map<int, NvrtcFile> nvrtc_files_;     // by driver version
  std::map<std::string, Toolkit> toolkits_;  // by NVRTC's path
  std::map<std::string, Nvcc> nvccs_;        // by the setting
};

}  // namespace jitney::core
