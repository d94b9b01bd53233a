#include "kernels/ops.hpp"

#include <array>

namespace jitney::core {

std::span<const Op* const> builtin_ops() {
  static constexpr std::array<const Op*, 0> kOps{};
  return kOps;
}

}  // namespace jitney::core
