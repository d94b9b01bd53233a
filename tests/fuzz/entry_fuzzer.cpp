#include <cstring>

#include "runtime/cache/entry.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace jitney::fuzz {
namespace {

void check_entry(std::string_view bytes) {
  const std::optional<core::Entry> entry = core::parse_entry(bytes);
  if (!entry) return;
  require(serialize(*entry) == bytes, "an entry is written back as it was read");
  const std::string name = entry->key.file_name();
  require(core::EntryKey::from_file_name(name) == entry->key, "a file's name gives back its key");
  require(name.find('/') == std::string::npos, "a key names a file inside the cache");
}

}  // namespace

void check(std::string_view input) {
  if (const std::optional<core::EntryKey> key = core::EntryKey::from_file_name(input)) {
    require(key->file_name() == input, "a key has one file name");
  }
  check_entry(input);

  std::string repaired(input);
  const uint64_t size = repaired.size();
  if (size >= 2 * sizeof size) std::memcpy(&repaired[sizeof size], &size, sizeof size);
  repair_checksum(repaired, 0);
  check_entry(repaired);
}

}  // namespace jitney::fuzz
