#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace jitney::cli {

/// Runs in a child, and returns one line of text.
using Task = std::function<std::string(std::size_t index)>;

/// Runs in the parent, with the task's line, or with nothing if its process died.
using TaskDone = std::function<void(std::size_t index, const std::optional<std::string>& line)>;

/// Runs tasks 0 to `count` - 1 in up to `jobs` forked processes. NVRTC serialises much of its work
/// on large headers within a process, and a crash of it then costs only one task.
///
/// SIGINT or SIGTERM ends the children at once. Returns that signal, or 0.
int run_in_processes(std::size_t count, std::size_t jobs, const Task& task, const TaskDone& done);

}  // namespace jitney::cli
