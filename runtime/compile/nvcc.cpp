// Finds nvcc, and learns what it would compile with.
#include "runtime/compile/nvcc.hpp"

#include <algorithm>
#include <cstdlib>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/compile/options.hpp"
#include "runtime/compile/toolchain.hpp"
#include "runtime/os/process.hpp"
#include "runtime/os/temporary_folder.hpp"

namespace jitney::core {
namespace {

using Texts = std::vector<std::string>;

// Many others would change a compile behind the key's back: NVCC_APPEND_FLAGS, CPATH, PTXAS_FLAGS.
Texts variables_passed_on() {
  Texts variables{"LC_ALL=C", "TMPDIR=."};
  for (const char* name : {"PATH", "LD_LIBRARY_PATH", "NVCC_CCBIN"}) {
    if (!environment(name).empty())
      variables.push_back(formatted("{}={}", name, environment(name)));
  }
  expect_no_shell_characters("NVCC_CCBIN", environment("NVCC_CCBIN"));
  return variables;
}

std::string line_with(const std::string& text, std::string_view part) {
  for (const std::string& line : split(text, "\n")) {
    if (line.find(part) != std::string::npos) return line;
  }
  fail(JITNEY_ERROR_UNAVAILABLE, "expected \"{}\" in its output, got: {}", part, trimmed(text));
}

int number_after(const std::string& line, std::string_view prefix) {
  const std::size_t at = line_with(line, prefix).find(prefix) + prefix.size();
  return static_cast<int>(std::strtol(&line[at], nullptr, 10));
}

// nvcc's own are in quotes, as in "-I/cuda/include" "-isystem" "/cuda/include/cccl".
Texts folders_in_command(const std::string& command) {
  Texts folders;
  for (const std::string& part : split(command, "\"")) {
    const std::string path = part.starts_with("-I") ? part.substr(2) : part;
    if (path.starts_with('/') && is_folder(path)) folders.push_back(path);
  }
  return folders;
}

// A host compiler's -v lists them each on a line, after a space.
Texts folders_in_search_list(const std::string& log) {
  Texts folders;
  for (const std::string& line : split(log, "\n")) {
    if (line.starts_with(" /") && is_folder(line.substr(1))) folders.push_back(line.substr(1));
  }
  return folders;
}

// nvcc exits with 1 whatever went wrong, so only its tools' words tell, which LC_ALL keeps English.
bool is_the_machines_fault(const ProgramRun::Result& result) {
  constexpr int kFirstCodeOfASignal = 129;
  constexpr int kLastCodeOfASignal = 192;
  constexpr std::string_view kSigns[] = {
      "No space left", "quota exceeded",  "File too large",      "File size limit",
      "while writing", "Input/output",    "Too many open files", "temporarily unavailable",
      "ut of memory",  "allocate memory", "allocation failure",  "Killed",
      "Terminated",    "due to signal",   "open output file"};
  const auto tells = [&](const std::string& line) {
    const auto has = [&](std::string_view words) { return line.find(words) != line.npos; };
    const bool quotes_the_source =
        line.starts_with(' ') || has(": error: ") || has(": warning") || has("#error");
    return !quotes_the_source && std::ranges::any_of(kSigns, has);
  };
  return (result.exit_code >= kFirstCodeOfASignal && result.exit_code <= kLastCodeOfASignal) ||
         (result.exit_code != 0 && std::ranges::any_of(split(result.err, "\n"), tells));
}

}  // namespace

Nvcc Nvcc::find(const std::string& setting) {
  if (setting == "none") return {.problem = "nvcc is turned off"};
  Nvcc nvcc{.path = find_nvcc(setting)};
  if (nvcc.path.empty()) {
    return {.problem = setting.empty() ? "no nvcc was found" : "there is no nvcc at " + setting};
  }
  try {
    nvcc.examine();
  } catch (const Error& error) {
    nvcc.problem = formatted("{} does not work ({})", nvcc.path, error.what());
  }
  return nvcc;
}

void Nvcc::examine() {
  expect_no_shell_characters("JITNEY_NVCC", path);
  variables = variables_passed_on();
  const CompilerScope scope;
  const TemporaryFolder folder;

  // "#$ gcc -D__CUDA_ARCH__=750 -E -x c++ ..."
  const std::string command =
      line_with(run({path, "--dryrun", "-ptx", "k.cu"}, folder).err, " -E ");
  const std::size_t options_at = command.find(" -D");
  release.version = 1000 * number_after(command, "__CUDACC_VER_MAJOR__=") +
                    10 * number_after(command, "__CUDACC_VER_MINOR__=");
  for (const std::string& name : split(run({path, "--list-gpu-code"}, folder).out, "\n")) {
    if (const auto target = Target::parse(name)) release.capabilities.push_back(target->capability);
  }
  std::ranges::sort(release.capabilities);

  std::string host = command.substr(3, std::min(options_at, command.find(" -", 3)) - 3);
  std::erase(host, '"');
  const ProgramRun::Result macros = run({host, "-xc++", "-E", "-dM", "-v", "/dev/null"}, folder);
  host_compiler = trimmed(line_with(macros.err, " version "));
  identity.add({std::to_string(release.version),
                std::to_string(number_after(command, "__CUDACC_VER_BUILD__=")), host_compiler,
                macros.out});
  include_paths = folders_in_command(command.substr(options_at));
  for (const std::string& listed : folders_in_search_list(macros.err)) {
    include_paths.push_back(listed);
  }
}

// Naming /usr/include again would put it before the C++ library, which expects to come first.
Texts Nvcc::further_paths(const Program& program) const {
  Texts folders = program.toolkit_paths;
  std::erase_if(folders, [this](const std::string& folder) {
    return std::ranges::count(include_paths, real_path(folder), real_path) > 0;
  });
  return folders;
}

// In the folder, because a host compiler looks for some headers in its working directory.
ProgramRun::Result Nvcc::run(const Texts& command, const TemporaryFolder& scratch,
                             const std::string& folder) const {
  expect_no_shell_characters("TMPDIR", scratch.root());
  Texts words{"/usr/bin/env", "--ignore-environment", "--chdir=" + scratch.path(folder)};
  words.insert(words.end(), variables.begin(), variables.end());
  words.insert(words.end(), command.begin(), command.end());
  ProgramRun::Result result = ProgramRun(words, {}, scratch.root()).wait();
  if (is_the_machines_fault(result)) {
    fail(JITNEY_ERROR_IO, "{} ran out of disk or memory, or was killed, with exit code {}:\n{}",
         command[0], result.exit_code, trimmed(result.err));
  }
  return result;
}

}  // namespace jitney::core
