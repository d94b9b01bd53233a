// A cache entry: one compiled kernel. Integers are little-endian.
//
//   entry   = "jitney\0\1" size:u64 checksum:u128 body      size counts the whole entry,
//   body    = request:u128 toolchain:u128 nvrtc:u64          and the checksum is XXH3-128 of body
//             created:u64 target name symbol log cubin later
//   target, name, symbol, log, cubin = length:u64 bytes
//   later   = headers ["\n/<signatures>" (" " symbol)...] ["\n/<idle variables>"]
//                                                            only nvcc's entries list headers
//
// A tuned family's choice is an entry too. Its request stands for the candidates and the problem,
// and its toolchain for the GPU's model. `symbol` has the winner's values, `cubin` the report, and
// `later` is "\n/<choice> " and the winner's request, in hex.
//
// A later release may append fields that a reader can do without. Any other change takes a new last
// byte of the magic, and a folder beside v1/, so that releases can share a cache.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/base/hash.hpp"
#include "runtime/cuda/target.hpp"

namespace jitney::core {

class File;

struct EntryKey {
  Digest request;
  Target target;
  Digest toolchain;

  /// "<request>-sm_90-<toolchain>.entry".
  [[nodiscard]] std::string file_name() const;
  static std::optional<EntryKey> from_file_name(std::string_view name);

  auto operator<=>(const EntryKey&) const = default;
};

struct Entry {
  EntryKey key;
  int nvrtc_version = 0;
  uint64_t created = 0;  // nanoseconds since 1970
  std::string name;      // as the user wrote it
  std::string symbol;    // or those of several entries, with a space between two
  std::string log;
  std::string cubin;
  std::string later_fields;  // carried through bundles; for nvcc they decide what is a hit

  /// One for each symbol, or none: see signatures.hpp.
  [[nodiscard]] std::vector<std::string> signatures() const;
  /// Whether its code is known to use no variable that can be written.
  [[nodiscard]] bool has_idle_variables() const;
  [[nodiscard]] bool is_choice() const;
};

/// Parts of `later_fields`. To a release that reads them as nvcc's headers, they are absent files.
inline constexpr std::string_view kIdleVariablesField = "\n/<idle variables>";
std::string signatures_field(const std::vector<std::string>& signatures);
std::string choice_field(const Digest& winner);

std::string serialize(const Entry& entry);

/// Nothing unless `bytes` are exactly one sound entry.
std::optional<Entry> parse_entry(std::string_view bytes);

/// The bytes of the entry that starts at `offset`, by its own size. None if no entry starts there.
std::string read_entry_bytes(const File& file, uint64_t offset);

}  // namespace jitney::core
