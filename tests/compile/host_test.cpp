// What compiling takes of the machine, and leaves of the process.
#include <clocale>
#include <csignal>

#include "runtime/compile/nvrtc.hpp"
#include "runtime/os/allowance.hpp"
#include "tests/support/cache_fixture.hpp"

namespace jitney::testing {
namespace {

using core::Allowance;

constexpr int64_t kGiB = int64_t{1} << 30;

class Host : public CacheTest {
 protected:
  void set(const std::string& file, const std::string& text) {
    scratch.write("sys/fs/cgroup/" + file, text + '\n');
  }

  [[nodiscard]] Allowance allowance() const { return Allowance::of_this_process(scratch.root()); }
};

TEST_F(Host, LimitsOfVersion2CountAtEveryLevel) {
  const int64_t cores = allowance().cores;
  scratch.write("proc/self/cgroup", "0::/pod/mine\n");
  scratch.write("proc/meminfo", "MemTotal:  99999999 kB\nMemAvailable:   8388608 kB\n");
  set("pod/mine/cpu.max", "max 100000");
  set("pod/mine/memory.max", "max");
  EXPECT_EQ(allowance().cores, cores);
  EXPECT_EQ(allowance().free_bytes, 8 * kGiB);

  set("pod/cpu.max", "50000 100000");
  set("pod/memory.max", std::to_string(4 * kGiB));
  set("pod/memory.stat", "anon 1000\nfile 99999\nshmem 24");
  EXPECT_EQ(allowance().cores, 1);
  EXPECT_EQ(allowance().free_bytes, 4 * kGiB - 1024);
}

TEST_F(Host, LimitsOfVersion1CountAlsoAtTheTop) {
  const int64_t cores = allowance().cores;
  scratch.write("proc/self/cgroup", "4:memory:/docker/abc\n2:cpu,cpuacct:/mine\n");
  set("cpu/mine/cpu.cfs_quota_us", "-1");
  set("cpu/mine/cpu.cfs_period_us", "100000");
  EXPECT_EQ(allowance().cores, cores);

  set("cpu/mine/cpu.cfs_quota_us", "100000");
  set("memory/memory.limit_in_bytes", std::to_string(kGiB));
  set("memory/memory.stat", "rss 1\ntotal_rss 1024");
  EXPECT_EQ(allowance().cores, 1);
  EXPECT_EQ(allowance().free_bytes, kGiB - 1024);
}

TEST_F(Host, CompilesFitBothTheCoresAndTheMemory) {
  EXPECT_EQ((Allowance{64, 3 * kGiB}.compiles()), 3);
  EXPECT_EQ((Allowance{4, 64 * kGiB}.compiles()), 4);
  EXPECT_EQ((Allowance{64, -1}.compiles()), 1);
}

// JITNEY_NVRTC chooses the release. Only those before 12.6.2 would change the locale.
TEST_F(Host, NvrtcLeavesTheLocaleAndTheSignalsAsTheyWere) {
  struct sigaction before{};
  struct sigaction mine{};
  mine.sa_sigaction = [](int, siginfo_t*, void*) {};
  mine.sa_flags = SA_SIGINFO;
  sigaction(SIGTERM, &mine, &before);
  const locale_t locale = uselocale(nullptr);

  const std::string path = parsed(open().diagnose())["nvrtc"]["path"].text();
  core::Nvrtc::open(path).warm_up({90});

  EXPECT_EQ(uselocale(nullptr), locale);
  sigaction(SIGTERM, &before, &mine);
  EXPECT_EQ(mine.sa_flags & (SA_SIGINFO | SA_RESTART), SA_SIGINFO);
}

}  // namespace
}  // namespace jitney::testing
