#include "runtime/compile/additions.hpp"

#include <algorithm>
#include <optional>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/os/file.hpp"
#include "runtime/os/temporary_folder.hpp"

namespace jitney::core {
namespace {

using Names = std::set<std::string>;

constexpr const char* kPreludeName = "jitney-prelude.h";
constexpr const char* kOptions[] = {
    "--device-as-default-execution-space", "--device-int128", "--pre-include=jitney-prelude.h",
    "--diag-suppress=47"};  // a source, or CCCL, may define one of the prelude's macros again

// nvcc gives every source these. They slow a compile and break CUTLASS's FP_NAN, so only a source
// that misses a name in std gets them.
constexpr const char* kRestOfStd = R"(
#include <cuda/std/cmath>
#include <cuda/std/limits>
#include <cuda/std/type_traits>
#include <cuda/std/utility>
)";

bool misses_a_name_in_std(std::string_view log) {
  return log.find("namespace \"std\" has no member") != std::string_view::npos;
}

// NVRTC 12.4 refuses an option that comes twice.
bool is_an_added_option(const std::string& option) {
  return option.ends_with("-default-device") || option.ends_with("-default-execution-space") ||
         option.ends_with("-device-int128");
}

// NVRTC shows the line of each error, and under it a ^ at the word that it objects to.
Names predefined_names_blamed_in(const std::string& log) {
  Names names;
  const std::vector<std::string> lines = split(log, "\n");
  for (std::size_t i = 1; i < lines.size(); ++i) {
    const std::string& line = lines[i - 1];
    const std::size_t column = lines[i].find('^');
    if (trimmed(lines[i]) != "^" || column >= line.size()) continue;
    const auto start = line.begin() + static_cast<std::ptrdiff_t>(column);
    const std::string word(start, std::find_if_not(start, line.end(), is_word_character));
    if (predefined_names().contains(word)) names.insert(word);
  }
  return names;
}

}  // namespace

const Digest& additions_digest() {
  static const Digest digest = [] {
    Digest all = Digest::of(prelude_without({}) + kRestOfStd);
    for (const char* option : kOptions) all.add({option});
    for (const auto& [name, text] : standard_headers()) all.add({name, text});
    return all;
  }();
  return digest;
}

bool needs_additions(const Program& program, const std::vector<std::string>& toolkit_paths) {
  return std::ranges::any_of(
      missing_unconditional_includes(program, toolkit_paths),
      [](const std::string& name) { return standard_headers().contains(name); });
}

Compilation compile_with_additions(const Nvrtc& nvrtc, const Program& program,
                                   const HeaderScan& scan, Target target,
                                   const std::vector<std::string>& toolkit_paths) {
  Program added = program;
  // These are files, as a header in memory would hide those of its name: a user's "math.h", say.
  std::optional<TemporaryFolder> folder;
  if (scan.uses_toolkit) {
    added.include_paths.push_back(folder.emplace().root());
    for (const auto& [name, text] : standard_headers()) folder->write(name, text);
  }
  std::map<std::string, std::string> headers;
  // NVRTC stumbles over a byte-order mark. Under its path, the text still finds its neighbours.
  for (const auto& [name, path] : scan.with_bom) {
    if (name != path) headers[name] = formatted("#include \"{}\"\n", path);
    added.files[path] = without_bom(read_input(path, kMaxSourceBytes));
  }
  std::erase_if(added.options, is_an_added_option);
  added.options.insert(added.options.end(), std::begin(kOptions), std::end(kOptions));
  added.headers.insert(headers.begin(), headers.end());
  const auto compile_after = [&](const std::string& prelude) {
    added.headers[kPreludeName] = prelude;
    return nvrtc.compile(added, target, toolkit_paths);
  };
  const auto compile_without = [&](const Names& left_out) {
    try {
      return compile_after(prelude_without(left_out));
    } catch (const Error& error) {
      // The key covers the toolkit only for a source that uses it.
      if (!scan.uses_toolkit || !misses_a_name_in_std(error.what())) throw;
      return compile_after(prelude_without(left_out) + kRestOfStd);
    }
  };

  try {
    return compile_without({});
  } catch (const Error& first) {
    // The source may have a constant M_PI or a type uint of its own.
    const Names own = predefined_names_blamed_in(first.what());
    if (own.empty()) throw;
    try {
      return compile_without(own);
    } catch (const Error& second) {
      const auto was_needed = [log = std::string_view(second.what())](const std::string& name) {
        return log.find(formatted("\"{}\" is undefined", name)) != std::string_view::npos ||
               log.find(formatted("no member \"{}\"", name)) != std::string_view::npos;
      };
      throw Error(std::ranges::any_of(own, was_needed) ? first : second);
    }
  }
}

}  // namespace jitney::core
