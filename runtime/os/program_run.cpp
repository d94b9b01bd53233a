#include "runtime/os/program_run.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <optional>
#include <set>

#include "runtime/os/process.hpp"

namespace jitney::core {
namespace {

bool leads_a_group = false;  // set only in a fork's child, while it has one thread

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  for (std::size_t i = 0; i < texts.size(); ++i) pointers[i] = texts[i].data();
  return pointers;
}

// `streams` maps the program's descriptors to ours. A `group` of 0 is a new one.
pid_t spawn(std::vector<std::string> command, std::vector<std::string> variables,
            const std::map<int, int>& streams, std::optional<pid_t> group) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const auto& [theirs, ours] : streams)
    posix_spawn_file_actions_adddup2(&actions, ours, theirs);
  // Worker threads block all signals, and a program that ignored SIGCHLD could wait for no other.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  for (const int signal : {SIGCHLD, SIGTERM}) sigaddset(&signals, signal);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setpgroup(&attributes, group.value_or(0));
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF |
                                            (group && !leads_a_group ? POSIX_SPAWN_SETPGROUP : 0));
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, command[0].c_str(), &actions, &attributes,
                                 pointers_to(command).data(), pointers_to(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  errno = error;
  if (error != 0) fail_on_file("run", command[0]);
  return pid;
}

void end_program(pid_t pid) {
  kill(pid, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0));
}

struct Pipe {
  Pipe() {
    if (pipe2(ends.data(), O_CLOEXEC) != 0) fail_on_file("create", "a pipe");
  }
  Pipe(const Pipe&) = delete;
  Pipe& operator=(const Pipe&) = delete;
  ~Pipe() {
    for (const int end : ends) close(end);
  }

  std::array<int, 2> ends{};  // to read, and to write
};

}  // namespace

// A shell that leads the program's group, and reads a pipe that only this process can write. The
// kernel closes that pipe even if this process is killed, when none of its own code could run.
class ProgramRun::Keeper {
 public:
  explicit Keeper(const std::string& scratch)
      : pid_(spawn({"/bin/sh", "-c", kScript, "jitney", scratch}, {"PATH=/usr/bin:/bin"},
                   {{STDIN_FILENO, pipe_.ends[0]}}, 0)) {}
  Keeper(const Keeper&) = delete;
  Keeper& operator=(const Keeper&) = delete;
  ~Keeper() { end_program(pid_); }

  [[nodiscard]] pid_t group() const { return pid_; }
  /// Once the program is in the group.
  void heed_exit() { notice_.emplace(pipe_.ends[1]); }

 private:
  static constexpr const char* kScript =
      R"(exec >/dev/null 2>&1; read _; trap '' TERM; kill -TERM 0; rm -rf "$1"; kill -KILL 0)";

  Pipe pipe_;
  pid_t pid_;
  std::optional<ExitNotice> notice_;
};

ProgramRun::ProgramRun(std::vector<std::string> command, std::vector<std::string> variables,
                       const std::string& scratch)
    : out_(File::in_memory()), err_(File::in_memory()) {
  for (char** variable = environ; *variable != nullptr; ++variable) {
    variables.emplace_back(*variable);
  }
  std::set<std::string> names;
  std::erase_if(variables, [&](const std::string& variable) {
    return !names.insert(variable.substr(0, variable.find('='))).second;
  });

  if (!scratch.empty()) keeper_ = std::make_unique<Keeper>(scratch);
  pid_ = spawn(std::move(command), std::move(variables),
               {{STDOUT_FILENO, out_.descriptor()}, {STDERR_FILENO, err_.descriptor()}},
               keeper_ ? std::optional(keeper_->group()) : std::nullopt);
  if (keeper_) keeper_->heed_exit();
}

ProgramRun::~ProgramRun() {
  if (pid_ != 0) end_program(pid_);
}

ProgramRun::Result ProgramRun::wait() {
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid_, &status, 0));
  pid_ = 0;
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          .out = out_.read_at(0, out_.size()),
          .err = err_so_far()};
}

void lead_a_process_group() {
  leads_a_group = setpgid(0, 0) == 0;
}

}  // namespace jitney::core
