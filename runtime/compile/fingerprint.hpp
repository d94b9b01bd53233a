#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/compile/program.hpp"

namespace jitney::core {

inline constexpr std::size_t kMaxSourceBytes = 64 << 20;

struct Fingerprint {
  /// Covers the program, and each header of the user's that its compile could read, by content or
  /// by absence. No absolute path goes into it.
  Digest digest;
  /// Some include is none of the user's files, so it may be the toolkit's.
  bool uses_toolkit = false;
  /// The names of such includes.
  std::set<std::string> unresolved;

  bool operator==(const Fingerprint&) const = default;
};

/// NVRTC does not say which headers it read, so this finds them as NVRTC would.
Fingerprint fingerprint(const Program& program);

/// The toolkit's folder may be one like /usr/include, with other libraries that its version says
/// nothing about. This covers their headers by content, starting from the `unresolved` names.
Digest fingerprint_beside_toolkit(const Program& program, const std::set<std::string>& unresolved,
                                  const std::vector<std::string>& toolkit_paths);

}  // namespace jitney::core
