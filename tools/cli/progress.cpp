#include "tools/cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdio>

#include "runtime/base/format.hpp"
#include "runtime/base/text.hpp"

namespace jitney::cli {
namespace {

constexpr const char* kClearLine = "\r\x1b[K";
constexpr std::size_t kBarWidth = 24;

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Progress::Progress(std::size_t total)
    : total_(total),
      on_terminal_(total > 0 && isatty(STDERR_FILENO) != 0 && core::environment("TERM") != "dumb") {
  if (on_terminal_) draw_bar("");
}

Progress::~Progress() {
  if (on_terminal_) std::fputs(kClearLine, stderr);
}

void Progress::step(const std::string& text, bool lasting) {
  ++done_;
  if (lasting || !on_terminal_) {
    std::fprintf(stderr, "%s[%zu/%zu] %s\n", on_terminal_ ? kClearLine : "", done_, total_,
                 text.c_str());
  }
  if (on_terminal_) draw_bar(lasting ? "" : text);
}

// A line that wraps could not be cleared.
void Progress::draw_bar(const std::string& text) const {
  const std::string line =
      core::formatted("[{:{}}] {}/{} {}", std::string(kBarWidth * done_ / total_, '#'), kBarWidth,
                      done_, total_, text);
  std::fprintf(stderr, "%s%s", kClearLine, line.substr(0, terminal_width() - 1).c_str());
}

}  // namespace jitney::cli
