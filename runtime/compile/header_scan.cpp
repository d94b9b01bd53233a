#include "runtime/compile/header_scan.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <deque>
#include <set>
#include <span>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/compile/directives.hpp"
#include "runtime/compile/macros.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

constexpr std::size_t kMaxFilesListed = 100'000;

constexpr const char* kHeaderPatterns[] = {"*.h",   "*.hh",  "*.hpp", "*.hxx", "*.h++", "*.cuh",
                                           "*.inc", "*.inl", "*.ipp", "*.tcc", "*.def", "*.cu"};

// What the toolkit's own headers include. Include paths come before the toolkit's, so a user's file
// or folder of such a name can be read without any of the user's code naming it.
constexpr const char* kToolkitPatterns[] = {
    "cuda*",     "nv",       "cub",      "thrust",   "crt",     "cooperative_groups*",
    "*_types.h", "vector_*", "device_*", "driver_*", "sm_*",    "host_*",
    "std*.h",    "cstd*",    "assert.h", "cassert",  "math*.h", "cmath",
    "limits*",   "climits",  "float.h",  "cfloat",   "new",     "type_traits",
    "utility",   "string.h", "cstring",  "mma.h",    "tuple",   "initializer_list"};

bool matches_any(std::span<const char* const> patterns, const std::string& name) {
  return std::ranges::any_of(
      patterns, [&](const char* pattern) { return fnmatch(pattern, name.c_str(), 0) == 0; });
}

// "NAME VALUE" for -DNAME=VALUE, and nothing for an option that defines no macro.
std::string definition_in(std::string_view option) {
  for (const std::string_view flag : {"--define-macro=", "--define-macro", "-D=", "-D"}) {
    if (!option.starts_with(flag)) continue;
    std::string definition(trimmed(option.substr(flag.size())));
    const std::size_t equals = definition.find('=');
    if (equals == std::string::npos) return definition + " 1";
    definition[equals] = ' ';
    return definition;
  }
  return "";
}

// As in -DHEADER="name".
Directives directives_of_option(const std::string& option) {
  Directives found = scan_directives("#define " + option);
  found.definitions = {definition_in(option)};
  return found;
}

// The files that a name leads to from the folder, where a * in it stands for any text.
std::vector<std::string> names_matching(const std::string& pattern, const std::string& folder) {
  std::vector<std::string> names{pattern.starts_with('/') ? "/" : ""};
  for (const std::string& part : split(pattern, "/")) {
    std::vector<std::string> longer;
    for (const std::string& name : names) {
      const std::string start = name.empty() || name == "/" ? name : name + '/';
      if (part.find('*') == std::string::npos) {
        longer.push_back(start + part);
        continue;
      }
      for (const std::string& next : names_in(absolute_path(start + '.', folder))) {
        if (fnmatch(part.c_str(), next.c_str(), 0) == 0) longer.push_back(start + next);
      }
    }
    if (longer.size() > kMaxFilesListed) {
      refuse("an include goes through a macro, and {} matches over {} files: write its path out",
             pattern, kMaxFilesListed);
    }
    names = std::move(longer);
  }
  std::erase_if(names,
                [&](const std::string& name) { return !is_file(absolute_path(name, folder)); });
  return names;
}

// On disk, the including file's folder for a quoted name comes before the include paths.
std::vector<std::string> folders_to_search(const IncludeName& include,
                                           const std::string& including_folder,
                                           const Program& program,
                                           const std::vector<std::string>& toolkit_paths) {
  std::vector<std::string> folders;
  if (include.quoted || include.name.starts_with('/')) folders.push_back(including_folder);
  folders.insert(folders.end(), program.include_paths.begin(), program.include_paths.end());
  folders.insert(folders.end(), toolkit_paths.begin(), toolkit_paths.end());
  return folders;
}

class HeaderWalk {
 public:
  HeaderWalk(const Program& program, HeaderScan& result) : program_(program), result_(result) {}

  void run() {
    add(scan_directives(program_.code), folder_of(program_.path));
    for (const auto& [name, text] : program_.headers) add(scan_directives(text), kMemoryFolder);
    for (const std::string& option : program_.options) {
      add(directives_of_option(option), kMemoryFolder);
    }
    follow_includes();
    if (computed_) result_.uses_toolkit = true;
    if (result_.uses_toolkit) add_toolkit_overrides();
    if (computed_) add_all_that_a_macro_could_name();
    for (const auto& [name, files] : files_by_name_) {
      if (files.size() == 1 && !result_.unresolved.contains(name) &&
          files_with_bom_.contains(*files.begin())) {
        result_.with_bom.emplace(name, *files.begin());
      }
    }
  }

  void run_beside_toolkit(const HeaderScan& users, const std::vector<std::string>& toolkit_paths) {
    toolkit_paths_ = toolkit_paths;
    for (const std::string& name : users.unresolved) {
      pending_.emplace_back(IncludeName{name, false}, "/");
    }
    for (const std::string& name : users.unresolved_expansions) {
      for (const std::string& folder : toolkit_paths) {
        const std::string path = absolute_path(name, folder);
        if (!is_the_toolkits(name, folder) && is_file(path)) add_file(name, path);
      }
    }
    follow_includes();
  }

 private:
  void record(std::initializer_list<std::string_view> parts) {
    for (const std::string_view part : parts) result_.parts.push_back(Digest::of(part));
  }

  void add(Directives found, const std::string& folder) {
    for (IncludeName& include : found.includes) pending_.emplace_back(std::move(include), folder);
    macro_names_.insert(macro_names_.end(), found.macro_names.begin(), found.macro_names.end());
    bare_paths_.insert(found.bare_paths.begin(), found.bare_paths.end());
    std::ranges::move(found.definitions, std::back_inserter(definitions_));
    for (std::string& operand : found.operands) operands_.emplace(std::move(operand), folder);
    if (found.computed) computed_ = true;
    if (found.computed && std::ranges::count(computing_folders_, folder) == 0) {
      computing_folders_.push_back(folder);
    }
  }

  std::string identity_of(const std::string& path) {
    const auto [folder, is_new] = real_folders_.try_emplace(folder_of(path));
    if (is_new) folder->second = real_path(folder->first).value_or("");
    return formatted("{}/{}", folder->second, file_name_of(path));
  }

  // A file that was seen before counts by its position, as it may have `#pragma once`.
  void add_file(const std::string& name, const std::string& path) {
    const std::string identity = identity_of(path);
    const auto [known, is_new] = positions_.try_emplace(identity, positions_.size());
    record({name, std::to_string(known->second)});
    files_by_name_[name].insert(identity);
    if (!is_new) return;
    const std::string text = read_input(path, kMaxSourceBytes);
    record({text});
    if (without_bom(text).size() != text.size()) files_with_bom_.insert(identity);
    add(scan_directives(text), folder_of(path));
  }

  [[nodiscard]] bool is_the_toolkits(const std::string& name, const std::string& folder) const {
    return std::ranges::count(toolkit_paths_, folder) > 0 &&
           matches_any(kToolkitPatterns, name.substr(0, name.find('/')));
  }

  // NVRTC looks in memory first, but nvcc only after the including file's folder.
  [[nodiscard]] bool is_read_from_memory(const IncludeName& include,
                                         const std::string& including_folder) const {
    if (!program_.headers.contains(include.name)) return false;
    return program_.compiler == CompilerKind::nvrtc || !include.quoted ||
           !is_file(absolute_path(include.name, including_folder));
  }

  bool add_include(const IncludeName& include, const std::string& including_folder) {
    if (is_read_from_memory(include, including_folder)) return true;
    for (const std::string& folder :
         folders_to_search(include, including_folder, program_, toolkit_paths_)) {
      if (is_the_toolkits(include.name, folder)) continue;
      if (const std::string path = absolute_path(include.name, folder); is_file(path)) {
        add_file(include.name, path);
        return true;
      }
    }
    record({include.name, "absent"});
    result_.unresolved.insert(include.name);
    return false;
  }

  void follow_includes() {
    for (; !pending_.empty(); pending_.pop_front()) {
      if (!add_include(pending_.front().first, pending_.front().second)) {
        result_.uses_toolkit = true;
      }
    }
  }

  void add_headers_under(const std::string& folder, const std::string& prefix, bool every_file) {
    const std::optional<std::string> identity = real_path(folder);
    if (!identity || !listed_folders_.insert(*identity).second) return;
    for (const std::string& name : names_in(folder)) {
      if (++files_listed_ > kMaxFilesListed) {
        refuse(
            "an include goes through a macro, so every header near the source counts, and {} takes "
            "that over the limit of {} files: give the kernel a folder of its own",
            folder, kMaxFilesListed);
      }
      const std::string path = absolute_path(name, folder);
      if (name.starts_with('.')) continue;
      if (is_folder(path)) {
        add_headers_under(path, prefix + name + '/', every_file);
      } else if ((every_file || matches_any(kHeaderPatterns, name)) && is_file(path)) {
        add_file(prefix + name, path);
      }
    }
  }

  void add_toolkit_overrides() {
    for (const std::string& folder : program_.include_paths) {
      for (const std::string& name : names_in(folder)) {
        if (!matches_any(kToolkitPatterns, name)) continue;
        const std::string path = absolute_path(name, folder);
        if (is_file(path)) add_file(name, path);
        const bool is_library = name == "cuda" || name == "nv";  // whose headers have no extension
        if (is_folder(path)) add_headers_under(path, name + '/', is_library);
      }
    }
    follow_includes();
  }

  // Each header found may bring further names and folders, so this repeats until none does.
  void add_all_that_a_macro_could_name() {
    std::set<std::pair<std::string, std::string>> tried;
    for (std::size_t known = 0; known != positions_.size() + 1;) {
      known = positions_.size() + 1;
      std::vector<std::string> folders = program_.include_paths;
      folders.insert(folders.end(), computing_folders_.begin(), computing_folders_.end());
      for (const std::string& folder : folders) {
        const std::size_t before = positions_.size();
        add_headers_under(folder, "", false);
        for (const std::string& name : std::vector(macro_names_)) {
          if (tried.emplace(name, folder).second) add_macro_name(name, folder);
        }
        // The mark tells a header in one folder from the same header in the next.
        if (positions_.size() != before) record({"end of folder"});
      }
      follow_includes();
      result_.macro_folders = folders;
      // nvcc reports what it read, and so needs none of this.
      if (known == positions_.size() + 1 && program_.compiler == CompilerKind::nvrtc) {
        add_what_macros_expand_to();
      }
    }
  }

  // Only files that do not count yet, so that the keys of all other sources stay as they are.
  void add_what_macros_expand_to() {
    for (const std::string& definition : std::exchange(definitions_, {}))
      macros_.define(definition);
    for (const auto& [operand, including_folder] : std::set(operands_)) {
      for (const IncludeName& header : macros_.headers_named_by(operand)) {
        bool is_found = program_.headers.contains(header.name);
        for (const std::string& folder :
             folders_to_search(header, including_folder, program_, {})) {
          for (const std::string& name : names_matching(header.name, folder)) {
            is_found = true;
            const std::string path = absolute_path(name, folder);
            if (!positions_.contains(identity_of(path))) add_file(name, path);
          }
        }
        if (!is_found) result_.unresolved_expansions.insert(header.name);
      }
    }
    follow_includes();
    result_.include_words = macros_.consulted();
  }

  // A folder that lies outside may be the start of a name, as in QUOTED(FOLDER/name.h).
  void add_macro_name(const std::string& name, const std::string& folder) {
    const std::string path = absolute_path(name, folder);
    if (is_file(path)) {
      add_file(name, path);
    } else if (bare_paths_.contains(name) &&
               (name.starts_with("../") || (name.starts_with('/') && folder_of(name) != "/"))) {
      add_headers_under(path, name + '/', false);
    }
  }

  const Program& program_;
  HeaderScan& result_;
  std::vector<std::string> toolkit_paths_;  // searched only by run_beside_toolkit()
  std::deque<std::pair<IncludeName, std::string>> pending_;  // with the including file's folder
  std::map<std::string, std::size_t> positions_;
  std::map<std::string, std::string> real_folders_;
  std::map<std::string, std::set<std::string>> files_by_name_;
  std::set<std::string> files_with_bom_;
  bool computed_ = false;
  std::vector<std::string> computing_folders_;  // of the files that include through a macro
  std::vector<std::string> macro_names_;
  std::set<std::string> bare_paths_;
  std::vector<std::string> definitions_;  // that `macros_` has yet to take
  Macros macros_;
  std::set<std::pair<std::string, std::string>> operands_;  // with the including file's folder
  std::set<std::string> listed_folders_;
  std::size_t files_listed_ = 0;
};

}  // namespace

HeaderScan scan_headers(const Program& program) {
  HeaderScan result;
  if (program.reads_files) HeaderWalk(program, result).run();
  return result;
}

HeaderScan scan_beside_toolkit(const Program& program, const HeaderScan& users,
                               const std::vector<std::string>& toolkit_paths) {
  HeaderScan result;
  HeaderWalk(program, result).run_beside_toolkit(users, toolkit_paths);
  return result;
}

std::set<std::string> missing_unconditional_includes(
    const Program& program, const std::vector<std::string>& toolkit_paths) {
  std::set<std::string> missing;
  std::set<std::string> seen;
  std::deque<std::pair<std::string, std::string>> pending{{program.code, folder_of(program.path)}};
  for (; !pending.empty(); pending.pop_front()) {
    const auto& [text, folder] = pending.front();
    for (const IncludeName& include : scan_directives(text).includes) {
      if (!include.unconditional) continue;
      if (const auto header = program.headers.find(include.name); header != program.headers.end()) {
        if (seen.insert(include.name).second) pending.emplace_back(header->second, kMemoryFolder);
        continue;
      }
      const auto folders = folders_to_search(include, folder, program, toolkit_paths);
      const auto path_in = [&](const std::string& at) { return absolute_path(include.name, at); };
      const auto found = std::ranges::find_if(folders, is_file, path_in);
      if (found == folders.end()) {
        missing.insert(include.name);
      } else if (const std::string path = path_in(*found);
                 seen.insert(real_path(path).value_or(path)).second) {
        pending.emplace_back(read_input(path, kMaxSourceBytes), folder_of(path));
      }
    }
  }
  return missing;
}

Digest headers_in_options(const std::vector<std::string>& options, const HeaderScan& scan) {
  Digest digest;
  for (const std::string& option : options) {
    const Directives found = directives_of_option(option);
    const auto exists = [&](const std::string& name) {
      return std::ranges::any_of(scan.macro_folders, [&](const std::string& folder) {
        return real_path(absolute_path(name, folder)).has_value();
      });
    };
    const std::string macro(macro_name_in(found.definitions.front()));
    const auto names_it = [&](const std::string& word) {
      return fnmatch(word.c_str(), macro.c_str(), 0) == 0;
    };
    if (found.computed || !found.includes.empty() ||
        std::ranges::any_of(scan.include_words, names_it) ||
        std::ranges::any_of(found.macro_names, exists)) {
      digest.add({option});
    }
  }
  return digest;
}

}  // namespace jitney::core
