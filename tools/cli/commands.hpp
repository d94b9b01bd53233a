// The list of commands. Each is defined in the file of its name.
#pragma once

#include <vector>

#include "tools/cli/command.hpp"

namespace jitney::cli {

Command bench_command();
Command buckets_command();
Command cache_command();
Command demo_command();
Command doctor_command();
Command ops_command();
Command prewarm_command();
Command size_command();

inline std::vector<Command> all_commands() {
  return {prewarm_command(), cache_command(), ops_command(),     doctor_command(),
          demo_command(),    bench_command(), buckets_command(), size_command()};
}

}  // namespace jitney::cli
