#include "tools/cli/child_processes.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <list>
#include <system_error>
#include <vector>

namespace jitney::cli {
namespace {

volatile std::sig_atomic_t received_signal = 0;

[[noreturn]] void fail_call(const char* what) {
  throw std::system_error(errno, std::generic_category(), what);
}

// Holds back the two signals except within wait(), so that none is lost just before it.
class Interruptions {
 public:
  Interruptions() {
    sigset_t stops;
    sigemptyset(&stops);
    for (const int signal : {SIGINT, SIGTERM}) {
      sigaddset(&stops, signal);
      std::signal(signal, [](int number) { received_signal = number; });
    }
    sigprocmask(SIG_BLOCK, &stops, &usual_mask_);
  }

  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;

  ~Interruptions() {
    sigprocmask(SIG_SETMASK, &usual_mask_, nullptr);
    for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, SIG_DFL);
  }

  void wait(std::vector<pollfd>& sockets) const {
    if (ppoll(sockets.data(), sockets.size(), nullptr, &usual_mask_) < 0 && errno != EINTR) {
      fail_call("poll");
    }
  }

 private:
  sigset_t usual_mask_;
};

// Reads an index from its socket, and answers with a line. It inherits the blocked signals, so it
// is the parent that decides when it ends.
class Child {
 public:
  explicit Child(const Task& task) {
    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) fail_call("socketpair");
    const pid_t parent = getpid();
    process_ = fork();
    if (process_ < 0) fail_call("fork");
    if (process_ == 0) {
      prctl(PR_SET_PDEATHSIG, SIGKILL);
      if (getppid() == parent) serve(ends[1], task);
      _exit(0);
    }
    close(ends[1]);
    socket_ = ends[0];
  }

  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  // Killing is safe at any moment: entries appear whole or not at all, and locks end with it.
  ~Child() {
    kill(process_, SIGKILL);
    waitpid(process_, nullptr, 0);
    close(socket_);
  }

  [[nodiscard]] int socket() const { return socket_; }
  [[nodiscard]] std::size_t index() const { return index_; }

  void start(std::size_t index) {
    index_ = index;
    send(socket_, &index, sizeof index, MSG_NOSIGNAL);  // if it has died, answer() finds out
  }

  [[nodiscard]] std::optional<std::string> answer() const {
    std::string line;
    std::array<char, 4096> block;
    while (!line.ends_with('\n')) {
      const ssize_t got = recv(socket_, block.data(), block.size(), 0);
      if (got <= 0) return std::nullopt;
      line.append(block.data(), got);
    }
    return line;
  }

 private:
  static void serve(int socket, const Task& task) noexcept {
    std::size_t index = 0;
    while (recv(socket, &index, sizeof index, MSG_WAITALL) == sizeof index) {
      if (dprintf(socket, "%s\n", task(index).c_str()) < 0) return;
    }
  }

  pid_t process_;
  int socket_;
  std::size_t index_ = 0;
};

}  // namespace

int run_in_processes(std::size_t count, std::size_t jobs, const Task& task, const TaskDone& done) {
  const Interruptions interruptions;
  std::list<Child> children;
  std::list<Child> idle;  // ended last, since waiting for one to go would hold up the others
  for (std::size_t next = 0; received_signal == 0 && (next < count || !children.empty());) {
    while (children.size() < jobs && next < count) children.emplace_back(task).start(next++);

    std::vector<pollfd> sockets;
    for (const Child& child : children) sockets.push_back({child.socket(), POLLIN, 0});
    interruptions.wait(sockets);

    auto following = children.begin();
    for (const pollfd& socket : sockets) {
      const auto child = following++;
      if (socket.revents == 0) continue;
      const std::optional<std::string> line = child->answer();
      done(child->index(), line);
      if (line && next < count) {
        child->start(next++);
      } else if (line) {
        idle.splice(idle.end(), children, child);
      } else {
        children.erase(child);
      }
    }
  }
  return received_signal;
}

}  // namespace jitney::cli
