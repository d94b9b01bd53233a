#pragma once

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/compile/program.hpp"
#include "runtime/cuda/target.hpp"

namespace jitney::core {

/// Whether NVRTC's log says that an include was not found.
inline bool lacks_a_header(std::string_view log) {
  return log.find("open source file") != std::string_view::npos;
}

/// One NVRTC library. It stays loaded for good, and several can be loaded side by side.
class Nvrtc {
 public:
  /// Fails with JITNEY_ERROR_UNAVAILABLE.
  static const Nvrtc& open(const std::string& path);

  [[nodiscard]] const Release& release() const { return release_; }
  /// Of the code in memory, even if the file has been replaced since it was found.
  [[nodiscard]] const std::string& build_id() const { return build_id_; }

  /// Fails with JITNEY_ERROR_COMPILE, and the log. Thread-safe.
  [[nodiscard]] Compilation compile(const Program& program, Target target,
                                    const std::vector<std::string>& toolkit_paths) const;

  /// How often compile() has run in this process.
  [[nodiscard]] static int64_t passes();

  /// Compiles an empty kernel, unless this target has had a compile. NVRTC makes its statics during
  /// the first one, and only after that can every exit() be kept from destroying them in use.
  void warm_up(Target target) const;

 private:
  struct Functions;
  explicit Nvrtc(const std::string& path);

  std::shared_ptr<const Functions> functions_;
  Release release_;
  std::string build_id_;
  mutable std::set<Target> warm_targets_;  // under the process lock
};

}  // namespace jitney::core
