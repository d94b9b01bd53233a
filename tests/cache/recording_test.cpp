// The file that processes record their kernels in.
#include <filesystem>
#include <list>

#include "runtime/base/format.hpp"
#include "runtime/jit/recording_file.hpp"
#include "tests/cache/faults.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

using core::formatted;
using core::RecordingFile;

class Recordings : public CacheTest {
 protected:
  static std::string item(int number, std::size_t bytes = 0) {
    return formatted(R"({{"code":"{}","entry":"{}"}})", std::string(bytes, 'x'), number);
  }

  [[nodiscard]] std::vector<int> recorded() const {
    std::vector<int> numbers;
    for (const JsonNode& kernel : JsonNode::read(path)["kernels"].items()) {
      numbers.push_back(static_cast<int>(kernel["entry"].integer()));
    }
    return numbers;
  }

  std::string path = scratch.path("used.json");
};

bool flushes(RecordingFile& file) {
  try {
    file.flush();
    return true;
  } catch (const Error& error) {
    if (!std::string_view(error.what()).ends_with("locked for 5 s")) throw;
    return false;
  }
}

TEST_F(Recordings, TwelveProcessesLoseNoneAndRepeatNone) {
  std::list<Child> children;
  for (int child = 0; child < 12; ++child) {
    children.emplace_back([&] {
      RecordingFile file(path);
      for (int i = 0; i < 60; ++i) {
        try {
          file.add(item((50 * child + i) % 600, 8192));
        } catch (const Error&) {
          // On a busy machine the lock may time out. The item then waits for a later write.
          while (!flushes(file)) continue;
        }
      }
      return 0;
    });
  }
  for (Child& child : children) EXPECT_EQ(child.wait(), 0);
  const std::vector<int> numbers = recorded();
  EXPECT_THAT(numbers, SizeIs(600));
  EXPECT_THAT(std::set(numbers.begin(), numbers.end()), SizeIs(600));
}

TEST_F(Recordings, WhatAKilledWriterLeavesIsAManifestThatGoesOn) {
  RecordingFile file(path);
  file.add(item(1));
  const std::string whole = contents_of(path);
  const std::string line = '#' + item(2) + "]}\n";
  for (std::size_t written = 1; written <= line.size(); ++written) {
    scratch.write("used.json", whole + line.substr(0, written));
    EXPECT_THAT(recorded(), ElementsAre(1));
    file.add(item(3));
    EXPECT_THAT(recorded(), ElementsAre(1, 3));
  }
}

TEST_F(Recordings, AFileInAnotherFormStaysTheSameFileAsAMountNeeds) {
  scratch.write("used.json", "// mine\n{\"kernels\": [" + item(1) + ",]}\n");
  std::filesystem::create_hard_link(path, scratch.path("mounted.json"));
  RecordingFile(scratch.path("mounted.json")).add(item(2));
  EXPECT_THAT(recorded(), ElementsAre(1, 2));
}

TEST_F(Recordings, AFullDiskLosesNothing) {
  RecordingFile file(path);
  file.add(item(1));
  const std::string before = contents_of(path);
  {
    Faults faults;
    faults.write_error = ENOSPC;
    EXPECT_FAILS(JITNEY_ERROR_IO, "No space", file.add(item(2)));
  }
  EXPECT_EQ(contents_of(path), before);
  file.add(item(3));
  EXPECT_THAT(recorded(), ElementsAre(1, 2, 3));
}

TEST_F(Recordings, AFileThatBeganOnAFullDiskGoesOn) {
  RecordingFile file(path);
  {
    Faults faults;
    faults.write_error = ENOSPC;
    EXPECT_FAILS(JITNEY_ERROR_IO, "No space", file.add(item(1)));
  }
  file.flush();
  EXPECT_THAT(recorded(), ElementsAre(1));
}

TEST_F(Recordings, CatchUpWithNoFurtherKernel) {
  const auto miss_on_a_full_disk = [&](const Runtime& runtime, const char* entry) {
    const FullDisk full;
    error_of(JITNEY_ERROR_NOT_CACHED,
             [&] { status_of(runtime, {.code = "x", .entry = entry, .arch = "90"}); });
  };
  Child child([&]() -> int {
    const Runtime runtime = open({.record_path = path.c_str(), .strict = JITNEY_SWITCH_ON});
    miss_on_a_full_disk(runtime, "1");
    wait_until([&] { return contents_of(path).find("entry") != std::string::npos; });
    miss_on_a_full_disk(runtime, "2");
    std::exit(0);
  });
  EXPECT_EQ(child.wait(), 0);
  EXPECT_THAT(recorded(), ElementsAre(1, 2));
}

TEST_F(Recordings, ProcessesShareALongText) {
  constexpr std::size_t kBytes = 10'000;
  for (const int number : {1, 2, 1, 3, 2}) RecordingFile(path).add(item(number, kBytes));
  EXPECT_THAT(recorded(), ElementsAre(1, 2, 3));
  EXPECT_LT(contents_of(path).size(), 2 * kBytes);
}

TEST_F(Recordings, AFileThatIsEmptiedOrRemovedStartsAgain) {
  RecordingFile file(path);
  for (const int number : {1, 2}) file.add(item(number));
  std::filesystem::resize_file(path, 0);
  file.add(item(1));
  EXPECT_THAT(recorded(), ElementsAre(1));
  std::filesystem::remove(path);
  file.add(item(4));
  EXPECT_THAT(recorded(), ElementsAre(4));
}

}  // namespace
}  // namespace jitney::testing
