#include "runtime/base/format.hpp"

#include <fmt/format.h>

namespace jitney::core {

std::string format_packed(fmt::string_view pattern, fmt::format_args args) {
  return fmt::vformat(pattern, args);
}

}  // namespace jitney::core
