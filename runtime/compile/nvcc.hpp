#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/compile/program.hpp"
#include "runtime/cuda/target.hpp"
#include "runtime/os/program_run.hpp"
#include "runtime/os/temporary_folder.hpp"

namespace jitney::core {

/// An nvcc, with the host compiler that preprocesses for it.
struct Nvcc {
  /// `setting` is a file, a toolkit's folder, "none", or empty to search. Runs both compilers.
  static Nvcc find(const std::string& setting);

  struct Result {
    /// Whether one of the files has changed since the compile began.
    [[nodiscard]] bool has_changed() const;

    Compilation compilation;
    std::vector<std::string> files_read;  // absolute, without those that jitney generated
    int64_t start = 0;                    // as change_time() counts
  };

  /// Fails with JITNEY_ERROR_COMPILE, and the log. Thread-safe.
  [[nodiscard]] Result compile(const Program& program, Target target) const;

  /// The program's `toolkit_paths` that nvcc would not search of itself. They may hold other
  /// libraries too, as a conda environment does.
  [[nodiscard]] std::vector<std::string> further_paths(const Program& program) const;

  std::string problem;  // why there is none that works; if so, the rest means nothing
  std::string path;
  Release release;
  std::string host_compiler;               // "gcc version 12.2.0"
  Digest identity;                         // of both compilers, without their paths
  std::vector<std::string> include_paths;  // the toolkit's and the host compiler's
  std::vector<std::string> variables;      // all the environment that they get

 private:
  void examine();
  /// In a folder of `scratch`. Fails with JITNEY_ERROR_IO if the machine kept it from working.
  [[nodiscard]] ProgramRun::Result run(const std::vector<std::string>& command,
                                       const TemporaryFolder& scratch,
                                       const std::string& folder = "") const;
};

}  // namespace jitney::core
