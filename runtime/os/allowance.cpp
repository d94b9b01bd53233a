#include "runtime/os/allowance.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <initializer_list>

#include "runtime/base/arithmetic.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/os/file.hpp"

namespace jitney::core {
namespace {

using Texts = std::vector<std::string>;

constexpr int64_t kBytesOfACompile = int64_t{1} << 30;  // room for one that includes CUTLASS
constexpr std::size_t kMaxFileBytes = 1 << 20;

std::string text_of(const std::string& path) {
  try {
    return is_file(path) ? read_input(path, kMaxFileBytes) : "";
  } catch (const Error&) {
    return "";
  }
}

// Nothing for "max" or -1, which mean no limit.
std::optional<int64_t> number_in(const std::string& path, std::size_t position = 0) {
  const Texts words = split(text_of(path), " \n");
  const int64_t number = position < words.size() ? parse_integer(words[position]).value_or(0) : 0;
  return number > 0 ? std::optional(number) : std::nullopt;
}

// In a file with a name and a number on each line.
int64_t sum_in(const std::string& path, std::initializer_list<std::string_view> names) {
  int64_t sum = 0;
  for (const std::string& line : split(text_of(path), "\n")) {
    const Texts words = split(line, " ");
    if (words.size() > 1 && std::ranges::count(names, words[0]) > 0)
      sum += parse_integer(words[1]).value_or(0);
  }
  return sum;
}

// The process's group and all above it, since each may have a limit. A container often sees its own
// group at the top, whatever its path is said to be. Version 2 names no controller.
Texts group_folders(const std::string& root, const std::string& controller) {
  const std::string top = formatted("{}/sys/fs/cgroup/{}", root, controller);
  Texts folders{top};
  for (const std::string& line : split(text_of(root + "/proc/self/cgroup"), "\n")) {
    const std::size_t start = line.find(':') + 1;  // "4:cpu,cpuacct:/pods/mine"
    const std::size_t end = line.find(':', start);
    const Texts controllers = split(line.substr(start, end - start), ",");
    if (controller.empty() ? !controllers.empty()
                           : std::ranges::count(controllers, controller) == 0)
      continue;
    for (const std::string& name : split(line.substr(end + 1), "/"))
      folders.push_back(absolute_path(name, folders.back()));
  }
  return folders;
}

int64_t usable_cores(const std::string& root) {
  cpu_set_t allowed;
  int64_t cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0
                      ? CPU_COUNT(&allowed)
                      : sysconf(_SC_NPROCESSORS_ONLN);
  const auto limit = [&](std::optional<int64_t> quota, std::optional<int64_t> period) {
    if (quota && period) cores = std::min(cores, ceil_div(*quota, *period));
  };
  for (const std::string& group : group_folders(root, ""))
    limit(number_in(group + "/cpu.max"), number_in(group + "/cpu.max", 1));
  for (const std::string& group : group_folders(root, "cpu"))
    limit(number_in(group + "/cpu.cfs_quota_us"), number_in(group + "/cpu.cfs_period_us"));
  return cores;
}

int64_t free_memory(const std::string& root) {
  const int64_t kibibytes = sum_in(root + "/proc/meminfo", {"MemAvailable:"});
  int64_t bytes = kibibytes > 0 ? kibibytes << 10 : INT64_MAX;
  // Cached files count as free, since the kernel drops them before it kills anything.
  const auto limit = [&](const std::string& group, const char* file,
                         std::initializer_list<std::string_view> in_use) {
    if (const std::optional<int64_t> most = number_in(absolute_path(file, group)))
      bytes = std::min(bytes, *most - sum_in(group + "/memory.stat", in_use));
  };
  for (const std::string& group : group_folders(root, "")) {
    for (const char* file : {"memory.max", "memory.high"}) limit(group, file, {"anon", "shmem"});
  }
  for (const std::string& group : group_folders(root, "memory"))
    limit(group, "memory.limit_in_bytes", {"total_rss", "total_shmem"});
  return bytes;
}

}  // namespace

Allowance Allowance::of_this_process(const std::string& root) {
  return {usable_cores(root), free_memory(root)};
}

int Allowance::compiles() const {
  return static_cast<int>(std::max<int64_t>(std::min(cores, free_bytes / kBytesOfACompile), 1));
}

}  // namespace jitney::core
