// What a command of the `jitney` tool is made of. Only main.cpp sees CLI11, whose header takes
// longer to compile than all the commands together.
#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <string>
#include <variant>
#include <vector>

#include <jitney/runtime.hpp>

#include "runtime/base/format.hpp"
#include "runtime/base/text.hpp"

namespace jitney::cli {

/// A command that throws JITNEY_ERROR_INVALID_ARGUMENT exits with kBadInput; any other, kFailed.
enum ExitCode : uint8_t { kDone = 0, kFailed = 1, kBadInput = 2, kEndedBySignal = 128 };

struct Option {
  std::string names;  // "-j,--jobs"; a positional has no dashes
  std::string help;
  /// A bool is a flag. A list may be repeated, and one of integers also takes commas.
  std::variant<bool*, int64_t*, std::string*, std::vector<int64_t>*, std::vector<std::string>*>
      value;
  bool required = false;
};

/// `run` owns the values that the options point at, typically through a std::shared_ptr.
struct Command {
  std::string name;
  std::string summary;
  std::vector<Option> options;
  std::function<int()> run;  // returns the exit code; empty where there are subcommands
  std::vector<Command> subcommands;
};

/// Results go to stdout, and all else to stderr.
template <class... Args>
void print(fmt::format_string<Args...> pattern, Args&&... args) {
  std::fputs(core::printable(core::formatted(pattern, std::forward<Args>(args)...)).c_str(),
             stdout);
}

void expect_count(const char* option, int64_t count, int64_t max);

Option cache_dir_option(std::string& cache_dir);
Option json_option(bool& json);

/// A runtime that prints its warnings to stderr. An empty `cache_dir` is the default one.
Runtime open_runtime(const std::string& cache_dir);

/// eviction_text() for this runtime's cap.
std::string eviction_cause(Runtime& runtime);

}  // namespace jitney::cli
