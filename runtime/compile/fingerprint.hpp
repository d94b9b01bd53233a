#pragma once

#include <cstddef>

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

  bool operator==(const Fingerprint&) const = default;
};

/// NVRTC does not say which headers it read, so this finds them as NVRTC would.
Fingerprint fingerprint(const Program& program);

}  // namespace jitney::core
