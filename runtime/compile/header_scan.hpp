// NVRTC does not say which headers it read, so these find them as NVRTC would.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/compile/program.hpp"

namespace jitney::core {

inline constexpr std::size_t kMaxSourceBytes = 64 << 20;

/// Each header that a compile could read, by content or by absence.
struct HeaderScan {
  /// What a key takes in, in order. No absolute path goes into them.
  std::vector<Digest> parts;
  /// Some include is none of the user's files, so it may be the toolkit's.
  bool uses_toolkit = false;
  /// The names of such includes.
  std::set<std::string> unresolved;
  /// Name -> real path, of the headers with a byte-order mark whose names mean no other file.
  std::map<std::string, std::string> with_bom;
  /// Where the names in macros were looked for. Empty unless an include goes through a macro.
  std::vector<std::string> macro_folders;
  /// The words in such includes, at any depth of their macros: see Macros::consulted().
  std::set<std::string> include_words;
  /// What they can expand to, and is none of the user's files.
  std::set<std::string> unresolved_expansions;
};

/// The user's headers.
HeaderScan scan_headers(const Program& program);

/// The toolkit's folder may be one like /usr/include, with other libraries that its version says
/// nothing about. This covers their headers, starting from the names that `users` did not resolve.
HeaderScan scan_beside_toolkit(const Program& program, const HeaderScan& users,
                               const std::vector<std::string>& toolkit_paths);

/// The names that NVRTC will not find, among those that are included outside every condition. Only
/// such includes are followed, into the toolkit's headers too.
std::set<std::string> missing_unconditional_includes(const Program& program,
                                                     const std::vector<std::string>& toolkit_paths);

/// All that the options add to the scan. Mostly nothing, but a define may
/// name a header. Programs that differ only in entries and options, and agree in this, share a
/// scan.
Digest headers_in_options(const std::vector<std::string>& options, const HeaderScan& scan);

}  // namespace jitney::core
