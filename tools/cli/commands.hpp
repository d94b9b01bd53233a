// The list of commands. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "tools/cli/command.hpp"

namespace jitney::cli {

inline std::vector<Command> all_commands() {
  return {};
}

}  // namespace jitney::cli
