// Damaged entries, and disks that fail.
#include <sys/stat.h>
#include <unistd.h>

#include <filesystem>

#include "runtime/cache/entry.hpp"
#include "runtime/os/file.hpp"
#include "tests/cache/faults.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

namespace fs = std::filesystem;
using Damage = CacheTest;
using BadDisk = CacheTest;

std::string cubin_of(const Runtime& runtime, const KernelOptions& options) {
  const Kernel kernel(runtime, options);
  return {reinterpret_cast<const char*>(kernel.cubin().data()), kernel.cubin().size()};
}

// NOLINTNEXTLINE(bugprone-throwing-static-initialization)
const core::Entry kEntry{.key = {{1, 2}, {90, 'a'}, {3, 4}},
                         .nvrtc_version = 12040,
                         .created = 5,
                         .name = "k<1>",
                         .symbol = "_Z1k",
                         .log = "",
                         .cubin = "ELF"};

TEST(EntryFormat, StaysAsItWasReleased) {
  EXPECT_EQ(kEntry.key.file_name(),
            "00000000000000020000000000000001-sm_90a-00000000000000040000000000000003.entry");
  EXPECT_EQ(core::Digest::of(serialize(kEntry)).hex(), "93e85ceccaeeaaa8e25b3a1aba1d27f2");
  const std::optional<core::Entry> read = core::parse_entry(serialize(kEntry));
  ASSERT_TRUE(read);
  EXPECT_EQ(serialize(*read), serialize(kEntry));
}

TEST(EntryFormat, EveryFlippedBitAndEveryOtherLengthIsCaught) {
  const std::string bytes = serialize(kEntry);
  for (std::size_t bit = 0; bit < 8 * bytes.size(); ++bit) {
    std::string flipped = bytes;
    flipped[bit / 8] ^= 1 << bit % 8;
    EXPECT_FALSE(core::parse_entry(flipped)) << bit;
    EXPECT_FALSE(core::parse_entry(bytes.substr(0, bit / 8))) << bit;
  }
  EXPECT_FALSE(core::parse_entry(bytes + '\0'));
}

TEST(EntryFormat, AGoodChecksumExcusesNoValueThatIsNeverWritten) {
  EXPECT_FALSE(
      core::parse_entry(core::serialize({.key = kEntry.key, .nvrtc_version = -1, .cubin = "x"})));
  EXPECT_FALSE(core::parse_entry(core::serialize({.key = {.target = {90, 'A'}}, .cubin = "x"})));
  EXPECT_FALSE(core::parse_entry(core::serialize({.key = {.target = {90, '/'}}, .cubin = "x"})));
  EXPECT_FALSE(core::parse_entry(core::serialize({.key = kEntry.key, .cubin = ""})));
  EXPECT_TRUE(core::parse_entry(core::serialize({.key = kEntry.key, .cubin = "x"})));
}

TEST_F(Damage, AnEntryIsRebuiltWhateverHappenedToIt) {
  fresh_status(scale_kernel(5));
  const std::string other = contents_of(cache_files()[0]);
  fs::remove(cache_files()[0]);
  const std::string cubin = cubin_of(open(), scale_kernel());
  const std::string path = cache_files()[0];
  const std::string sound = contents_of(path);
  std::string flipped = sound;
  flipped[sound.size() - 100] ^= 4;

  for (const std::string& damaged : {std::string(), sound.substr(0, sound.size() / 2), sound + "x",
                                     std::string(sound.size(), '\0'), flipped, other}) {
    core::write_atomically(path, damaged);
    warnings.clear();
    const Runtime runtime = open();
    EXPECT_EQ(status_of(runtime, scale_kernel()), "compiled");
    EXPECT_EQ(cubin_of(runtime, scale_kernel()), cubin);
    EXPECT_THAT(warnings, ElementsAre(HasSubstr("damaged cache entry " + path)));
    EXPECT_EQ(fresh_status(scale_kernel()), "cached");
  }
}

TEST_F(Damage, APipeInAnEntrysPlaceBlocksNobody) {
  fresh_status(scale_kernel());
  const std::string path = cache_files()[0];
  fs::remove(path);
  ASSERT_EQ(mkfifo(path.c_str(), 0644), 0);
  EXPECT_EQ(fresh_status(scale_kernel()), "compiled");
  EXPECT_EQ(fresh_status(scale_kernel()), "cached");
}

TEST_F(BadDisk, LocksThatFailCostNothing) {
  Faults faults;
  faults.lock_error = ENOLCK;
  EXPECT_EQ(fresh_status(scale_kernel()), "compiled");
  EXPECT_EQ(fresh_status(scale_kernel()), "cached");
  EXPECT_THAT(cache_files(""), SizeIs(1));
}

TEST_F(BadDisk, AStaleReadIsAMiss) {
  fresh_status(scale_kernel());
  Faults faults;
  faults.entry_read_error = ESTALE;
  EXPECT_EQ(fresh_status(scale_kernel()), "compiled");
}

TEST_F(BadDisk, ALostRenameStillServesWhatWasCompiled) {
  Faults faults;
  faults.rename_error = ESTALE;
  EXPECT_TRUE(cubin_of(open(), scale_kernel()).starts_with("\177ELF"));
  EXPECT_THAT(cache_files(""), IsEmpty());
}

TEST_F(BadDisk, AFullDiskServesHitsAndRunsMissesFromMemoryWithOneWarning) {
  fresh_status(scale_kernel(1));
  Faults faults;
  faults.write_error = ENOSPC;
  const Runtime runtime = open();
  EXPECT_EQ(status_of(runtime, scale_kernel(1)), "cached");
  for (const int factor : {2, 3, 2}) status_of(runtime, scale_kernel(factor));
  EXPECT_EQ(parsed(runtime.statistics())["compiled"].integer(), 2);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("No space left on device")));
  EXPECT_THAT(cache_files(""), SizeIs(1));
}

TEST_F(BadDisk, APrewarmThatCannotStoreFails) {
  Faults faults;
  faults.write_error = ENOSPC;
  const JsonNode report = parsed(open().prewarm(R"({"kernels": {"op": "stage"}, "arch": 90})"));
  EXPECT_EQ(report["failed"].integer(), 1);
  EXPECT_THAT(report.dump(), HasSubstr("No space left on device"));
}

TEST_F(BadDisk, AReadOnlyCacheServesHitsAndRunsMissesFromMemoryWithOneWarning) {
  const auto allow = [&](fs::perms permissions) {
    for (const auto& file : fs::recursive_directory_iterator(scratch.root())) {
      fs::permissions(file, permissions);
    }
  };
  fresh_status(scale_kernel(1));
  fs::permissions(scratch.root(), fs::perms{0755});
  allow(fs::perms{0555});
  Child reader([&] {
    const Runtime runtime = open();
    status_of(runtime, scale_kernel(1));  // finds NVRTC while its folder can still be read
    constexpr uid_t kNobody = 65534;      // root may write anywhere
    if (getuid() == 0 && setuid(kNobody) != 0) return 77;
    return status_of(open({.strict = JITNEY_SWITCH_ON}), scale_kernel(1)) == "cached" &&
                   status_of(runtime, scale_kernel(2)) == "compiled" &&
                   status_of(runtime, scale_kernel(3)) == "compiled" && warnings.size() == 1
               ? 0
               : 1;
  });
  const int code = reader.wait();
  allow(fs::perms{0755});
  if (code == 77) GTEST_SKIP() << "root cannot become another user here";
  EXPECT_EQ(code, 0);
  EXPECT_THAT(cache_files(""), SizeIs(1));
}

TEST_F(BadDisk, WithNoHomeKernelsRunFromMemoryWithOneWarning) {
  Child homeless([&] {
    unsetenv("HOME");
    unsetenv("XDG_CACHE_HOME");
    const Runtime runtime = open({.cache_dir = ""});
    for (const int factor : {1, 2}) status_of(runtime, scale_kernel(factor));
    return warnings.size() == 1 && warnings[0].ends_with("set JITNEY_CACHE_DIR or HOME") ? 0 : 1;
  });
  EXPECT_EQ(homeless.wait(), 0);
}

TEST_F(BadDisk, NothingNewIsWritableByOthers) {
  const mode_t usual = umask(0);
  fresh_status(scale_kernel());
  umask(usual);
  for (const auto& file : fs::recursive_directory_iterator(scratch.root())) {
    EXPECT_EQ(file.status().permissions() & fs::perms{0022}, fs::perms::none) << file.path();
  }
}

}  // namespace
}  // namespace jitney::testing
