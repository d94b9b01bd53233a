#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <vector>

#include "runtime/os/file.hpp"

namespace jitney::core {

/// Another program: nvcc for the library, and the `jitney` tool for the benchmark and the tests.
class ProgramRun {
 public:
  struct Result {
    int exit_code;  // 128 + the signal, for a program that one ended
    std::string out;
    std::string err;
  };

  /// `variables` are "NAME=value", and come before this process's own.
  ///
  /// A program with a `scratch` folder lasts exactly as long as this process wants it. A Ctrl-C
  /// that this process handles does not reach it. When this process ends, in whatever way, so do
  /// the program and its children, and the folder is removed.
  explicit ProgramRun(std::vector<std::string> command, std::vector<std::string> variables = {},
                      const std::string& scratch = "");
  ProgramRun(const ProgramRun&) = delete;
  ProgramRun& operator=(const ProgramRun&) = delete;
  /// Kills a program that was not waited for.
  ~ProgramRun();

  [[nodiscard]] pid_t pid() const { return pid_; }
  [[nodiscard]] std::string err_so_far() const { return err_.read_at(0, err_.size()); }
  Result wait();

 private:
  class Keeper;

  File out_;  // in memory, so that the program can tell of a full disk
  File err_;
  std::unique_ptr<Keeper> keeper_;
  pid_t pid_ = 0;
};

/// Moves this process to a group of its own, which all its programs then join. Killing
/// that group ends them all.
void lead_a_process_group();

}  // namespace jitney::core
