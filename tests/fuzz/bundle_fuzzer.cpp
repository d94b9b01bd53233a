#include <filesystem>

#include "runtime/cache/upkeep.hpp"
#include "runtime/os/temporary_folder.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace jitney::fuzz {
namespace {

constexpr std::size_t kFirstEntryAt = 16;

int64_t count_of(const char* key, const core::Json& report) {
  return core::JsonNode::parse(report.text(), "report")[key].integer();
}

void check_bundle(const std::string& bytes) {
  const core::TemporaryFolder scratch;
  core::Log log(nullptr, nullptr);
  // Deep, so that a path which climbs out of the cache still ends in the scratch folder.
  core::DiskCache cache({.folder = scratch.path("a/b/c/cache"), .max_bytes = 1 << 30}, log);
  const int64_t imported = count_of("imported", import_bundle(cache, scratch.write("in", bytes)));

  int64_t files = 0;
  uint64_t written = 0;
  for (const auto& file : std::filesystem::recursive_directory_iterator(scratch.root())) {
    if (file.is_directory() || file.path() == scratch.path("in")) continue;
    ++files;
    written += file.file_size();
  }
  require(files == imported, "an import writes entries and nothing else");
  require(written <= bytes.size(), "an import writes no more than it read");
  if (imported == 0) return;

  never_refused([&] {
    require(count_of("sound", verify_entries(cache)) == imported, "entries are sound and in place");
    require(core::JsonNode::parse(list_entries(cache).text(), "list").is_object(), "they list");
    export_bundle(cache, scratch.path("out"));
    require(count_of("present", import_bundle(cache, scratch.path("out"))) == imported,
            "what was imported can be exported");
  });
}

}  // namespace

// An input of odd length keeps its checksums, so that damaged entries are met too.
void check(std::string_view input) {
  std::string bytes(input);
  for (std::size_t offset = kFirstEntryAt; bytes.size() % 2 == 0;) {
    const std::size_t size = repair_checksum(bytes, offset);
    if (size == 0) break;
    offset += size;
  }
  check_bundle(bytes);
}

}  // namespace jitney::fuzz
