#include "tests/support/cache_fixture.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <mutex>

#include "runtime/os/file.hpp"

namespace jitney::testing {

KernelOptions scale_kernel(int factor) {
  return {
      .code = kScaleCode, .entry = "scale<float, " + std::to_string(factor) + ">", .arch = "sm_90"};
}

JsonNode parsed(const std::string& json) {
  return JsonNode::parse(json, "result");
}

std::string status_of(const Runtime& runtime, const KernelOptions& options) {
  return parsed(Kernel(runtime, options).info())["status"].text();
}

std::string contents_of(const std::string& path) {
  return core::read_input(path, SIZE_MAX);
}

void wait_until(const std::function<bool()>& condition) {
  while (!condition()) usleep(1000);
}

FullDisk::FullDisk(rlim_t room) {
  std::signal(SIGXFSZ, SIG_IGN);
  getrlimit(RLIMIT_FSIZE, &before_);
  const rlimit limit{room, before_.rlim_max};
  setrlimit(RLIMIT_FSIZE, &limit);
}

FullDisk::~FullDisk() {
  setrlimit(RLIMIT_FSIZE, &before_);
}

Child::Child(const std::function<int()>& body) {
  std::fflush(nullptr);
  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ > 0) return;
  try {
    _exit(body());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "in a child: %s\n", error.what());
    _exit(99);
  }
}

Child::~Child() {
  if (pid_ == 0) return;
  send(SIGKILL);
  wait();
}

void Child::wait_until_stopped() const {
  siginfo_t change{};
  waitid(P_PID, pid_, &change, WSTOPPED | WEXITED | WNOWAIT);
  ASSERT_EQ(change.si_code, CLD_STOPPED);
}

void Child::send(int signal) const {
  ASSERT_GT(pid_, 0);
  kill(pid_, signal);
}

int Child::wait() {
  int status = 0;
  waitpid(std::exchange(pid_, 0), &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

CacheFixture::CacheFixture() {
  for (const char* variable :
       {"JITNEY_CACHE_DIR", "JITNEY_CACHE_LAYERS", "JITNEY_CACHE_MAX_SIZE", "JITNEY_RECORD",
        "JITNEY_STRICT", "JITNEY_LINEINFO", "JITNEY_LOCK_TIMEOUT_MS"}) {
    unsetenv(variable);
  }
}

Runtime CacheFixture::open(jitney_runtime_options options) {
  if (options.cache_dir == nullptr) options.cache_dir = cache_dir.c_str();
  options.log_user_data = &warnings;
  options.log = [](void* list, int32_t level, const char* message) {
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    if (level == JITNEY_LOG_WARNING)
      static_cast<std::vector<std::string>*>(list)->emplace_back(message);
  };
  return Runtime(options);
}

std::vector<std::string> CacheFixture::cache_files(const std::string& suffix) const {
  std::vector<std::string> paths;
  std::error_code missing;
  for (const auto& file : std::filesystem::recursive_directory_iterator(cache_dir, missing)) {
    if (file.is_regular_file() && file.path().string().ends_with(suffix))
      paths.push_back(file.path());
  }
  std::ranges::sort(paths);
  return paths;
}

}  // namespace jitney::testing
