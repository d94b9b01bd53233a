#pragma once

#include <cstddef>
#include <string>

namespace jitney::cli {

/// Progress on stderr: a bar on a terminal, and a line for each step in a log.
class Progress {
 public:
  explicit Progress(std::size_t total);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  /// A terminal shows the text only until the next step, unless it is `lasting`.
  void step(const std::string& text, bool lasting);

 private:
  void draw_bar(const std::string& text) const;

  std::size_t total_;
  std::size_t done_ = 0;
  bool on_terminal_;
};

}  // namespace jitney::cli
