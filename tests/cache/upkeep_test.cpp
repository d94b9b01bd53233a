// The size cap, layers, and the commands of `jitney cache`.
#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include "runtime/cache/cache_folder.hpp"
#include "runtime/os/file.hpp"
#include "tests/cache/faults.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

namespace fs = std::filesystem;

void age(const std::string& path, int hours) {
  fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(hours));
}

class Upkeep : public CacheTest {
 protected:
  /// Entries of 1 KiB, which stand for kernels here. The first is the least recently used.
  std::vector<std::string> add_entries(uint64_t count) {
    const core::CacheFolder folder(cache_dir);
    std::vector<std::string> paths;
    for (uint64_t i = 0; i < count; ++i) {
      core::Entry entry{.key = {{i, i << 56}, {90}}, .nvrtc_version = 13000, .name = "k"};
      entry.cubin.resize(1024 - serialize(entry).size(), static_cast<char>(i));
      folder.write(entry);
      age(paths.emplace_back(folder.path_of(entry.key)), static_cast<int>(count - i));
    }
    return paths;
  }

  JsonNode command(const std::string& name) { return parsed(open().cache_command(name)); }
  JsonNode command(const std::string& name, const std::string& argument) {
    return parsed(open().cache_command(name, argument));
  }

  std::string bundle = scratch.path("kernels.bundle");
};

TEST_F(Upkeep, PruneRemovesTheLeastRecentlyUsed) {
  const std::vector<std::string> paths = add_entries(5);
  EXPECT_EQ(command("prune", "2.5K").dump(),
            R"({"bytes":2048,"entries":2,"removed":3,"removed_bytes":3072})");
  EXPECT_THAT(cache_files(), ElementsAre(paths[3], paths[4]));
  EXPECT_THAT(refusal_of([&] { command("prune", "-1"); }), HasSubstr("a size such as 500M"));
  EXPECT_THAT(refusal_of([&] { command("prune", "2 bananas"); }), HasSubstr("2 bananas"));
  EXPECT_THAT(cache_files(), SizeIs(2));
}

TEST_F(Upkeep, TheCapEvictsByItselfAndAHitCountsAsAUse) {
  fresh_status(scale_kernel(1));
  age(cache_files()[0], 100);
  const std::vector<std::string> paths = add_entries(20);
  const Runtime runtime = open({.max_cache_bytes = 20 << 10});
  EXPECT_EQ(status_of(runtime, scale_kernel(1)), "cached");
  status_of(runtime, scale_kernel(2));

  EXPECT_LE(command("stats")["bytes"].integer(), 20 << 10);
  EXPECT_FALSE(fs::exists(paths.front()));
  EXPECT_TRUE(fs::exists(paths.back()));
  EXPECT_EQ(fresh_status(scale_kernel(1)), "cached");
  EXPECT_EQ(fresh_status(scale_kernel(2)), "cached");
}

TEST_F(Upkeep, PruneRemovesOnlyTheCachesOwnFiles) {
  const std::vector<std::string> paths = add_entries(3);
  fs::rename(core::folder_of(paths[1]), scratch.path("elsewhere"));
  fs::create_directory_symlink(scratch.path("elsewhere"), core::folder_of(paths[1]));
  const std::string name(core::file_name_of(paths[0]));
  const std::vector foreign{scratch.write("cache/notes.txt", "x"),
                            scratch.write("cache/" + name, "x"),
                            scratch.write("cache/v1/00/model.entry", "x"),
                            scratch.write("cache/v1/00/mine.tmp", "x"),
                            scratch.write("cache/v1/00/" + name + ".bak", "x"),
                            scratch.write("cache/v1/02/" + name, "x"),
                            scratch.write("cache/v2/00/" + name, "x"),
                            paths[1]};
  const std::vector litter{scratch.write("cache/v1/00/" + name + ".lock", ""),
                           scratch.write("cache/v1/00/" + name + ".0123456789abcdef.tmp", "x")};
  const std::string being_written =
      scratch.write("cache/v1/00/" + name + ".fedcba9876543210.tmp", "");
  for (const std::string& path : foreign) age(path, 48);
  for (const std::string& path : litter) age(path, 48);

  EXPECT_EQ(command("prune", "0")["removed"].integer(), 2);
  for (const std::string& path : foreign) EXPECT_TRUE(fs::exists(path)) << path;
  for (const std::string& path : litter) EXPECT_FALSE(fs::exists(path)) << path;
  EXPECT_TRUE(fs::exists(being_written));
}

TEST_F(Upkeep, LayersServeHitsAndAreNeverChanged) {
  fresh_status(scale_kernel(1));
  const std::string entry = cache_files()[0];
  age(entry, 5);
  const fs::file_time_type last_used = fs::last_write_time(entry);
  const std::string top = scratch.path("top");
  const std::string layers = scratch.path("absent") + ":" + cache_dir;
  Runtime runtime = open({.cache_dir = top.c_str(), .cache_layers = layers.c_str()});

  EXPECT_EQ(status_of(runtime, scale_kernel(1)), "cached");
  EXPECT_EQ(status_of(runtime, scale_kernel(2)), "compiled");
  EXPECT_EQ(parsed(runtime.cache_command("stats"))["entries"].integer(), 2);
  EXPECT_EQ(parsed(runtime.cache_command("prune", "0"))["removed"].integer(), 1);
  EXPECT_THAT(cache_files(""), ElementsAre(entry));
  EXPECT_EQ(fs::last_write_time(entry), last_used);
}

TEST_F(Upkeep, VerifyRemovesWhatIsDamaged) {
  const std::vector<std::string> paths = add_entries(3);
  fs::resize_file(paths[1], 1000);
  const JsonNode report = command("verify");
  EXPECT_EQ(report["sound"].integer(), 2);
  EXPECT_EQ(report["problems"].items().at(0)["path"].text(), paths[1]);
  EXPECT_THAT(cache_files(), ElementsAre(paths[0], paths[2]));
}

TEST_F(Upkeep, AnExportThatCannotReadAnEntryKeepsTheOldBundle) {
  add_entries(2);
  command("export", bundle);
  const std::string before = contents_of(bundle);
  Faults faults;
  faults.entry_read_error = EIO;
  EXPECT_FAILS(JITNEY_ERROR_IO, "would lack entries", command("export", bundle));
  EXPECT_EQ(contents_of(bundle), before);
}

TEST_F(Upkeep, ABundleCarriesEverySoundEntry) {
  const std::vector<std::string> paths = add_entries(4);
  const std::string last = contents_of(paths[3]);
  fs::resize_file(paths[0], 10);
  EXPECT_EQ(command("export", bundle).dump(), R"({"bytes":3088,"damaged":1,"exported":3})");
  fs::remove(paths[3]);
  fs::resize_file(paths[2], 10);
  EXPECT_EQ(command("import", bundle).dump(),
            R"({"damaged":0,"evicted":0,"imported":2,"present":1})");
  EXPECT_EQ(contents_of(paths[3]), last);
}

TEST_F(Upkeep, AnImportSaysWhatTheCapDidNotKeep) {
  add_entries(10);
  command("export", bundle);
  fs::remove_all(cache_dir);
  const JsonNode report = parsed(open({.max_cache_bytes = 4500}).cache_command("import", bundle));
  EXPECT_EQ(report["imported"].integer(), 10);
  EXPECT_EQ(report["evicted"].integer(), 6);
  EXPECT_THAT(cache_files(), SizeIs(4));
}

TEST_F(Upkeep, FieldsThatALaterReleaseAppendedAreServedAndCarriedAlong) {
  fresh_status(scale_kernel());
  const std::string path = cache_files()[0];
  core::Entry entry = *core::parse_entry(contents_of(path));
  entry.later_fields = "more";
  core::write_atomically(path, serialize(entry));
  EXPECT_EQ(fresh_status(scale_kernel()), "cached");
  command("export", bundle);
  fs::remove(path);
  command("import", bundle);
  EXPECT_TRUE(contents_of(path).ends_with("more"));
}

TEST_F(Upkeep, ATimeCenturiesAheadIsStillTheLatest) {
  const std::vector<std::string> paths = add_entries(2);
  constexpr timespec kIn2286{.tv_sec = 10'000'000'000};  // past 2^63 nanoseconds
  ASSERT_EQ(utimensat(AT_FDCWD, paths[0].c_str(), std::array{kIn2286, kIn2286}.data(), 0), 0);
  command("prune", "1K");
  EXPECT_THAT(cache_files(), ElementsAre(paths[0]));
}

TEST_F(Upkeep, ADamagedBundleSaysSoAndImportsNothingDamaged) {
  add_entries(3);
  command("export", bundle);
  const std::string sound = contents_of(bundle);
  std::vector<std::string> variants{sound + "x", sound.substr(0, 16), sound.substr(0, 16 + 2048)};
  for (std::size_t at = 8; at < sound.size(); at += at < 64 ? 1 : 97) {
    variants.emplace_back(sound)[at] ^= 0x20;
    if (at >= 16) variants.push_back(sound.substr(0, at));
  }
  for (const std::string& variant : variants) {
    fs::remove_all(cache_dir);
    core::write_atomically(bundle, variant);
    const JsonNode report = command("import", bundle);
    ASSERT_GT(report["damaged"].integer(), 0);
    ASSERT_EQ(command("verify")["sound"].integer(), report["imported"].integer());
    ASSERT_THAT(cache_files(""), SizeIs(report["imported"].integer()));
  }
}

TEST_F(Upkeep, AnEmptyCacheReplacesNoBundle) {
  const std::string path = scratch.write("kernels.bundle", "an earlier bundle");
  EXPECT_THAT(refusal_of([&] { open().cache_command("export", path); }),
              HasSubstr("no sound entry"));
  EXPECT_EQ(contents_of(path), "an earlier bundle");
}

TEST_F(Upkeep, OtherFilesAreNoBundles) {
  scratch.write("notes", "these are not kernels");
  EXPECT_THAT(refusal_of([&] { command("import", scratch.path("notes")); }),
              HasSubstr("not a bundle"));
  EXPECT_THAT(refusal_of([&] { command("import", bundle); }), HasSubstr(bundle));
  const std::string later = scratch.write("later", "jitbndl\2" + std::string(8, '\0'));
  EXPECT_THAT(refusal_of([&] { command("import", later); }), HasSubstr(jitney_version()));
  ASSERT_EQ(mkfifo(bundle.c_str(), 0644), 0);
  EXPECT_THAT(refusal_of([&] { command("export", bundle); }), HasSubstr("not a plain file"));
}

}  // namespace
}  // namespace jitney::testing
